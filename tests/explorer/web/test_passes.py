"""The Passes view and the module stepper."""

from playwright.sync_api import expect


def test_clicking_pass_opens_diff(web_ui):
    web_ui.open_program("passes")
    dumps = web_ui.view.locator(".dumps .item")
    expect(dumps.locator(".index")).to_have_text(["0", "2", "4", "5", "6", "9", "10", "12"])
    dumps.filter(has_text="ConvertLinalgToLoopsPass").last.click()
    expect(web_ui.view.locator(".diff .row.removed", has_text="linalg.matmul")).to_be_attached()
    web_ui.view.locator(".diff .row.added", has_text="arith.mulf").get_by_role("button").click()
    expect(web_ui.selected_row).to_contain_text("arith.mulf")
    web_ui.view.locator(".diff .row.removed", has_text="linalg.matmul").get_by_role("button").click()
    expect(web_ui.selected_row).to_contain_text("linalg.matmul")
    expect(web_ui.page.locator("#module")).to_contain_text("dump 5")


def test_plot_counts_ops_and_query_matches(web_ui):
    web_ui.open_program("passes")
    web_ui.view.get_by_label("What to count").fill("scf.for")
    web_ui.press_key("Enter")
    expected_summary = "First added by ConvertLinalgToLoopsPass. Finally removed by SCFToControlFlowPass."
    expect(web_ui.view.locator(".chart .note")).to_have_text(expected_summary)
    expect(web_ui.view.locator(".plot .axis")).to_have_text("70")
    web_ui.view.locator(".plot svg").click(position={"x": 5, "y": 40})
    expect(web_ui.page.locator("#module")).to_have_text("dump 5 after ConvertLinalgToLoopsPass")
    web_ui.page.get_by_role("tab", name="Query").click()
    web_ui.type_query("MATCH (op:Op {name: 'linalg.matmul'})\nRETURN op")
    web_ui.locate_button("Plot across passes").click()
    expect(web_ui.view.locator(".chart .note")).to_contain_text("Finally removed by ConvertLinalgToLoopsPass")


def test_stepper_skips_unchanged_dumps(web_ui):
    web_ui.open_program("passes", at=6)
    web_ui.press_key("]")
    expect(web_ui.page.locator("#module")).to_have_text("dump 9 after Canonicalizer")


def test_unchanged_function_uses_lines_of_current_dump(web_ui):
    """The function starts at line 261 in dump 11, and at line 219 in dump 10, whose lines are the stored ones."""
    web_ui.open_program("passes", at=11)
    web_ui.click_identifier("%arg0", "memref.load %arg0")
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("261")


def test_tile_diff_link_selects_op(web_ui):
    web_ui.open_program("tile-passes", view="passes", at=4)
    expect(web_ui.page.locator("#module")).to_contain_text("after SplitK")
    web_ui.view.locator(".diff .row.removed", has_text="REDUCE_ACC").get_by_role("button").click()
    expect(web_ui.selected_row).to_contain_text("REDUCE_ACC")
