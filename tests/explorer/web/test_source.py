"""The source pane: selection, details, the outline and navigation."""

import pytest
from playwright.sync_api import expect

from tests.explorer.web.support import MARKUP


@pytest.mark.parametrize(
    ("program", "identifier", "row_text", "definition_line", "use_lines"),
    [
        pytest.param("kernel", "%c1", "arith.addi", "8", ["9", "13"], id="op-result"),
        pytest.param("kernel", "%acc", "func.call", "9", ["12"], id="loop-argument"),
        pytest.param("kernel", "%r#1", "return %r", "9", ["16"], id="one-of-several-results"),
        pytest.param("kernel", f'@"{MARKUP}"', "func.call", "1", ["12"], id="function"),
        pytest.param("branches", "^bb1", "cf.br ^bb1", "11", ["10", "25"], id="block"),
        pytest.param("branches", "^bb2", "^bb2:", "14", ["13"], id="block-without-arguments"),
        pytest.param("script", "vk", "S[vi] + A", "8", ["12"], id="tir-variable"),
        pytest.param("script", "S", "S[vi] + A", "4", ["11", "12"], id="tir-buffer-with-stores"),
        pytest.param("script", "vk", "T.reads", "8", ["9", "12"], id="mention-without-use"),
    ],
)
def test_click_marks_definition_and_uses(web_ui, program, identifier, row_text, definition_line, use_lines):
    web_ui.open_program(program)
    web_ui.click_identifier(identifier, row_text)
    expect(web_ui.locate_line_numbers(":has(.definition)")).to_have_text([definition_line])
    expect(web_ui.locate_line_numbers(":has(.use)")).to_have_text(use_lines)


def test_click_in_listing_selects_definition(web_ui):
    web_ui.open_program("tiles")
    web_ui.click_identifier("%70", "A_MUL_B %70")
    expect(web_ui.selected_row).to_contain_text("%70 = VIEW")
    expect(web_ui.details).to_contain_text("L0A")
    web_ui.open_program("json")
    web_ui.click_identifier("v_k", "+ A[")
    expect(web_ui.selected_row).to_contain_text("v_k = T.axis.reduce")


@pytest.mark.parametrize(("program", "selector"), [("kernel", "2"), ("script", "@main"), ("tiles", "#10012")])
def test_details_escape_markup_in_attribute(web_ui, program, selector):
    web_ui.open_program(program)
    web_ui.page.fill("#search", selector)
    web_ui.press_key("Enter")
    expect(web_ui.details.locator(".property", has_text="note")).to_have_text(f"note {MARKUP}")


def test_source_location_link_marks_all_its_ops(web_ui):
    web_ui.open_program("kernel")
    web_ui.click_identifier("%twice", "arith.subf")
    expect(web_ui.details.locator(".t-type")).to_have_text("f32")
    web_ui.details.get_by_text("kernel.py:7:3").click()
    expect(web_ui.locate_line_numbers(".marked")).to_have_text(["2", "3"])


def test_outline_filters_and_selects_functions(web_ui):
    web_ui.open_program("kernel")
    expect(web_ui.page.locator("#outline .name")).to_have_text([f"@{MARKUP}", "@main"])
    web_ui.page.fill("#outline input", "mai")
    web_ui.press_key("Enter")
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("6")


def test_outline_starts_hidden_for_single_function(web_ui):
    web_ui.open_program("long")
    expect(web_ui.page.locator("#outline")).to_be_hidden()
    web_ui.press_key("o")
    expect(web_ui.page.locator("#outline .name")).to_have_text(["@long"])


def test_keyboard_navigates_definitions_and_uses(web_ui):
    web_ui.open_program("kernel")
    web_ui.press_key("/")
    web_ui.page.keyboard.type("12\n")
    expect(web_ui.details_title).to_have_text("%next func.call")
    for key, title in [("j", "%count arith.addi"), ("h", "%c1 arith.constant")]:
        web_ui.press_key(key)
        expect(web_ui.details_title).to_have_text(title)
    for key, line in [("d", "8"), ("n", "9"), ("n", "13")]:
        web_ui.press_key(key)
        expect(web_ui.locate_line_numbers(".cursor")).to_have_text(line)


def test_source_fetches_visible_rows_and_search_covers_all(web_ui):
    sent_requests = []
    web_ui.page.on("request", lambda request: sent_requests.append(request))
    web_ui.open_program("long")
    web_ui.page.fill("#search", "negf %2900 ")
    web_ui.press_key("Enter")
    expect(web_ui.locate_line_numbers(".search-match")).to_have_text("2902")
    assert web_ui.locate_line_numbers("").count() < 60
    row_counts = [request.post_data_json["row_count"] for request in sent_requests if request.url.endswith("/rows")]
    assert 0 < sum(row_counts) <= 1000


def test_view_is_restored_by_reload_and_back_button(web_ui):
    web_ui.open_program("kernel")
    web_ui.click_identifier("%count", "arith.addi")
    web_ui.press_key("f")
    expect(web_ui.locate_node("%r#1")).to_be_attached()
    web_ui.page.reload()
    expect(web_ui.locate_button("What it feeds")).to_have_attribute("aria-pressed", "true")
    expect(web_ui.details_title).to_have_text("%count arith.addi")
    web_ui.page.go_back()
    expect(web_ui.page.get_by_role("tab", selected=True)).to_have_text("Neighbours")


def test_theme_defaults_to_system_and_persists_toggle(web_ui):
    body = web_ui.page.locator("body")
    web_ui.page.emulate_media(color_scheme="dark")
    web_ui.open_program("kernel")
    expect(body).not_to_have_css("background-color", "rgb(255, 255, 255)")
    web_ui.press_key("t")
    web_ui.page.reload()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_welcome_screen_shows_instructions_and_programs(web_ui):
    web_ui.page.route("**/api/programs", lambda route: route.fulfill(json=[]), times=1)
    web_ui.page.goto(web_ui.base_url)
    expect(web_ui.page.locator("#welcome")).to_contain_text("Nothing is loaded yet")
    expect(web_ui.page.locator("#welcome")).to_contain_text("explorer load")
    web_ui.page.reload()
    web_ui.page.get_by_role("link", name="web-kernel", exact=True).click()
    expect(web_ui.page.locator("#source")).to_contain_text("scf.for")


def test_reloaded_program_appears_on_window_focus(web_ui, graph, write_file):
    graph.load(write_file("func.func private @old()", "changing.mlir"), "web-changing")
    web_ui.open_program("changing")
    graph.load(write_file("func.func private @new()", "changing.mlir"), "web-changing")
    web_ui.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(web_ui.page.locator("#source")).to_contain_text("@new")


def test_highlighter_uses_default_grammar_for_unknown_ir(web_ui):
    web_ui.open_program("kernel")
    script = """async (line) => {
      const { highlightLine } = await import("./static/highlight.js");
      return highlightLine(line, "new-ir").filter((child) => child.dataset?.identifier).map((span) => span.textContent);
    }"""
    assert web_ui.page.evaluate(script, '%sum.1 = add(lhs, 2), name="x"') == ["%sum.1", "add", "lhs", "name"]
