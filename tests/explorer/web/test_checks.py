"""The Checks view: the audit's findings, and the rendering of analysis reports."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.explorer.web.support import MARKUP
from tests.support.paths import ROOT


@pytest.mark.parametrize(
    ("program", "check", "link_text", "expected_row_text"),
    [
        ("kernel", "audit", "line 10", "memref.alloc"),
        ("kernel", "dispatchability", "main", "func.func @main"),
        ("script", "entry", "line 3", "T.prim_func"),
        ("script", "anchor", "main", "with T.block"),
        ("script", "flops", "main", "T.prim_func"),
        ("json", "entry", "@main", "main"),
        ("faulty", "process-atomic", "#10030", "#10030"),
        ("faulty", "audit", "#10030", "#10030"),
    ],
)
def test_result_link_selects_node(web_ui, program, check, link_text, expected_row_text):
    web_ui.open_program(program, view="checks", check=check)
    web_ui.view.locator(".report").get_by_role("button", name=link_text).first.click()
    expect(web_ui.selected_row).to_contain_text(expected_row_text)


def test_report_table_aligns_numeric_columns_and_escapes_markup(web_ui):
    web_ui.open_program("script", view="checks", check="anchor")
    expect(web_ui.view.locator("th.numeric")).to_have_text(["line", "block alone"])
    expect(web_ui.view.locator("td").last).to_have_css("text-align", "right")
    expect(web_ui.view.locator("td").nth(1)).to_have_text(MARKUP)


def test_report_line_reference_selects_line(web_ui, graph):
    graph.load(ROOT / "examples/analyses/layers.mlir", "web-layers")
    web_ui.open_program("layers", view="checks", check="dispatchability")
    web_ui.locate_button("line 6").first.click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("6")


def test_report_link_opens_its_dump_and_keeps_report(web_ui, graph, tmp_path):
    # Only the dump before SplitK has findings, and the web UI initially shows the last dump.
    dump_directory = tmp_path / "dumps"
    shutil.copytree(ROOT / "examples/tile/splitk", dump_directory, ignore=shutil.ignore_patterns("Before_014_*"))
    shutil.copytree(ROOT / "examples/tile/no_memory_types", dump_directory, dirs_exist_ok=True)
    graph.load(dump_directory, "web-faulty-passes")
    web_ui.open_program("faulty-passes", view="checks", check="process-atomic")
    expect(web_ui.page.locator("#module")).not_to_contain_text("before SplitK")
    web_ui.locate_button("#10030").first.click()
    expect(web_ui.selected_row).to_contain_text("#10030")
    expect(web_ui.page.locator("#module")).to_contain_text("before SplitK")
    expect(web_ui.view.locator(".report h2")).to_contain_text(["Pre-check", "Post-check"])


def test_report_of_split_file_shows_diagnostic_and_links_each_chunk(web_ui, graph, write_file):
    text = """
        func.func @main() {
          return
        }
        // -----
        func.func @main() {
          func.call @helper() : () -> ()
          return
        }
        func.func @helper() {
          func.call @main() : () -> ()
          return
        }
    """
    graph.load(write_file(text, "chunks.mlir"), "web-chunks")
    web_ui.open_program("chunks", view="checks", check="dispatchability")
    expect(web_ui.view.locator(".diagnostic")).to_contain_text("error Module 1:")
    web_ui.locate_button("main").first.click()
    expect(web_ui.locate_line_numbers(".selected")).to_have_text("1")
