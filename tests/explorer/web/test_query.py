"""The Query view: the Cypher editor, and query results."""

from playwright.sync_api import expect

from tests.explorer.web.support import MARKUP


def test_result_table_and_graph_link_to_source(web_ui):
    web_ui.open_program("kernel", view="query")
    web_ui.run_query("MATCH (a:Op {name: 'arith.addf'})-[:FLOWS_TO]->(b) RETURN b, a.attr_note, 9007199254740993, a")
    cells = web_ui.view.locator("td")
    expect(cells.nth(1)).to_have_text(MARKUP)
    expect(cells.nth(2)).to_have_text("9007199254740993")
    web_ui.locate_button("3").click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("3")
    web_ui.locate_button("Graph").click()
    web_ui.locate_node("%twice = arith.addf").click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("2")


def test_result_link_opens_dump_of_node(web_ui):
    web_ui.open_program("passes", view="query", within="passes")
    web_ui.run_query("MATCH (op:Op {name: 'linalg.matmul'}) RETURN op ORDER BY op.line")
    web_ui.view.locator("td button").first.click()
    expect(web_ui.page.locator("#module")).to_contain_text("dump 2")
    expect(web_ui.selected_row).to_contain_text("linalg.matmul")


def test_oversized_result_graph_offers_table(web_ui):
    web_ui.open_program("long", view="query", q="MATCH (op:Op) RETURN op", **{"as": "graph"})
    expect(web_ui.view).to_contain_text("Too large to draw: 3,001 nodes")
    web_ui.locate_button("Show the table").click()
    expect(web_ui.view.locator("td").first).to_contain_text("arith.negf")


def test_editor_completes_labels_edge_types_properties_and_op_names(web_ui):
    web_ui.open_program("kernel", view="query")
    expect(web_ui.view.get_by_label("Recipes")).to_be_visible()
    web_ui.type_query("MATCH ")
    completions_by_input = {
        "(f:Func": "Function",
        ")-[:CONT": "CONTAINS",
        "*]->(o {name: 'arith.su": "arith.subf",
        "'}) RETURN o.attr_not": "attr_note",
    }
    for typed_text, expected_completion in completions_by_input.items():
        web_ui.page.keyboard.type(typed_text)
        # CodeMirror updates the hints in the animation frame after a keystroke.
        web_ui.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(web_ui.page.locator(".CodeMirror-hint-active")).to_have_text(expected_completion)
        web_ui.press_key("Enter")
    expected_query = "MATCH (f:Function)-[:CONTAINS*]->(o {name: 'arith.subf'}) RETURN o.attr_note"
    expect(web_ui.view.locator(".CodeMirror-line")).to_have_text(expected_query)
    expect(web_ui.view.locator(".cm-keyword").first).to_have_text("MATCH")


def test_editor_marks_error_position(web_ui):
    web_ui.open_program("kernel", view="query")
    web_ui.run_query("MATCH (op:Op)\nRETURN op, oops")
    expect(web_ui.view.locator(".query-error")).to_have_text("oops")
    expect(web_ui.view.get_by_role("alert")).to_contain_text("not defined")


def test_cancel_button_stops_query(web_ui, graph):
    web_ui.open_program("kernel", view="query")
    web_ui.run_query("UNWIND range(1, 1000000) AS web UNWIND range(1, 1000000) AS b RETURN sum(web % b)")
    expect(web_ui.locate_button("Cancel")).to_be_visible()
    web_ui.locate_button("Cancel").click()
    expect(web_ui.view.get_by_role("alert")).to_have_text("The query was cancelled.")


def test_recipe_runs_and_history_persists_across_reload(web_ui):
    web_ui.open_program("kernel", view="query")
    web_ui.view.get_by_label("Recipes").select_option(label="Functions and their sizes")
    expect(web_ui.view.locator("tbody tr")).to_contain_text(["@main", MARKUP])
    web_ui.open_program("script", view="query")
    web_ui.page.reload()
    web_ui.view.get_by_label("History").select_option(index=1)
    expect(web_ui.view.locator(".CodeMirror-code")).to_contain_text("MATCH (function:Function)")


def test_saved_rule_runs_in_audit(web_ui, programs, tmp_path):
    web_ui.open_program("kernel", view="query")
    web_ui.type_query("MATCH (op:Op {name: 'arith.subf'}) RETURN op")
    web_ui.locate_button("Save as rule").click()
    web_ui.page.get_by_label("Title").fill("No subtraction")
    with web_ui.page.expect_download() as download:
        web_ui.press_key("Enter")
    download.value.save_as(tmp_path / "rule.cypher")
    [finding] = programs["kernel"].audit(tmp_path / "rule.cypher")
    assert (finding.rule, finding.message, finding.line) == ("team/my-rule", "No subtraction", 3)
