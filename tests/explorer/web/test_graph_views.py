"""The graph views: slices, neighborhoods, control flow, calls and tiles."""

import re

import pytest
from playwright.sync_api import expect

from tests.explorer.web.support import MARKUP


def test_slice_marks_source_and_shares_selection_with_graph(web_ui):
    web_ui.open_program("kernel")
    web_ui.click_identifier("%r#1", "return %r")
    web_ui.press_key("s")
    # The result depends on the loop's bounds, but not on the other loop-carried value.
    expect(web_ui.locate_line_numbers(".marked")).to_have_text(["6", "7", "8", "9", "13"])
    expect(web_ui.locate_node("%acc")).to_have_count(0)
    expect(web_ui.view.locator("text.group")).to_have_text(re.compile("^scf.for"))
    web_ui.locate_node("%count = arith.addi").click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("13")
    web_ui.click_identifier("%c1", "arith.addi")
    expect(web_ui.view.locator(".node.selected > .title")).to_have_text("%c1 = arith.constant")


def test_slice_enters_callee(web_ui):
    web_ui.open_program("kernel")
    web_ui.click_identifier("%next", "func.call")
    web_ui.press_key("s")
    expect(web_ui.locate_node("%twice = arith.addf")).to_be_attached()
    expect(web_ui.view.locator(".edge.call")).to_have_count(1)


def test_slice_follows_aliasing_unless_assumed_away(web_ui):
    web_ui.open_program("alias")
    web_ui.click_identifier("%y", "memref.load")
    web_ui.press_key("s")
    expect(web_ui.view.locator(".edge.memory")).not_to_have_count(0)
    expect(web_ui.view).to_contain_text("Only possibly in the slice")
    web_ui.view.get_by_label("Aliasing").select_option(label="Assume noalias")
    expect(web_ui.locate_node("memref.store")).to_have_count(0)


def test_tir_slice_contracts_variable_uses(web_ui):
    web_ui.open_program("script")
    web_ui.click_identifier("S", "S[vi] + A")
    web_ui.press_key("s")
    expect(web_ui.locate_node("tir.load A")).to_be_attached()
    expect(web_ui.locate_node("vk = tir.axis")).to_be_attached()
    expect(web_ui.locate_node("tir.var vk")).to_have_count(0)


def test_oversized_slice_offers_table(web_ui):
    web_ui.open_program("long")
    web_ui.click_identifier("%1", "%1 =")
    web_ui.press_key("f")
    expect(web_ui.view).to_contain_text("Too large to draw: 3,001 nodes")
    web_ui.locate_button("Show the table").click()
    web_ui.locate_button("5").click()
    expect(web_ui.details_title).to_have_text("%4 arith.negf")
    web_ui.locate_button("Graph").click()
    web_ui.view.get_by_label("Distance").select_option("3")
    expect(web_ui.node_titles).to_have_count(4)


def test_neighborhood_expands_on_badge_click(web_ui):
    web_ui.open_program("long")
    web_ui.click_identifier("%10", "%10 =")
    expect(web_ui.node_titles).to_have_text([f"%{index} = arith.negf" for index in range(8, 13)])
    web_ui.locate_node("%12 = arith.negf").locator(".badge").click()
    expect(web_ui.node_titles).to_have_text([f"%{index} = arith.negf" for index in range(8, 14)])
    web_ui.click_identifier("%20", "%20 =")
    expect(web_ui.node_titles).to_have_text([f"%{index} = arith.negf" for index in range(18, 23)])


def test_cfg_groups_loops(web_ui):
    web_ui.open_program("branches", view="blocks")
    # Two loops fill the result, three multiply, and two add the bias.
    expect(web_ui.node_titles).to_have_count(22)
    expect(web_ui.view.locator("rect.group.loop")).to_have_count(7)
    expect(web_ui.view.locator(".viewport .edge.back")).to_have_count(7)
    web_ui.locate_node("^bb3").click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("16")
    web_ui.open_program("script", view="blocks")
    expect(web_ui.view.locator("rect.group.loop")).to_have_count(2)
    expect(web_ui.locate_node("init")).to_be_attached()


def test_call_graph_shows_functions_and_calls(web_ui):
    web_ui.open_program("kernel", view="calls")
    expect(web_ui.node_titles).to_have_text([f"@{MARKUP}", "@main"])
    expect(web_ui.view.locator(".edge.call")).to_have_count(1)
    web_ui.locate_node("@main").click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("6")


def test_tile_graph_colors_tensors_by_memory_space(web_ui):
    web_ui.open_program("tiles")
    expect(web_ui.view.locator(".toolbar")).to_contain_text(MARKUP)
    expect(web_ui.view.locator(".legend .chip")).to_contain_text(["L1", "L0A", "L0B", "L0C"])

    def get_fill_color(tensor):
        return web_ui.locate_node(tensor).locator("rect").evaluate("rect => getComputedStyle(rect).fill")

    # %70 and %60 are left operands of a multiplication, and %72 is a right operand.
    assert get_fill_color("%70") == get_fill_color("%60") != get_fill_color("%72")
    web_ui.locate_node("%70").dispatch_event("click")
    expect(web_ui.selected_row).to_contain_text("%70 = VIEW")


def test_block_slice_shows_empty_state(web_ui):
    web_ui.open_program("branches")
    web_ui.click_identifier("^bb2", "^bb2:")
    web_ui.press_key("s")
    expect(web_ui.view).to_contain_text("This has no slice.")


@pytest.mark.parametrize(
    ("program", "expected_tabs", "default_tab"),
    [
        ("script", ["Neighbours", "Slice", "Control flow", "Calls", "Query", "Checks"], "Neighbours"),
        ("passes", ["Neighbours", "Slice", "Control flow", "Calls", "Passes", "Query", "Checks"], "Passes"),
        ("tile-passes", ["Tiles", "Neighbours", "Slice", "Calls", "Passes", "Query", "Checks"], "Tiles"),
    ],
)
def test_tabs_match_program_capabilities(web_ui, program, expected_tabs, default_tab):
    web_ui.open_program(program)
    expect(web_ui.page.get_by_role("tab")).to_have_text(expected_tabs)
    expect(web_ui.page.get_by_role("tab", selected=True)).to_have_text(default_tab)
