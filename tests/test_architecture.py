"""Conventions that import-linter does not check: import cycles, IR-independent code and function names."""

import ast
import re

import grimp
import networkx
import pytest

from explorer.core.ir import IRS
from tests.support.paths import ROOT

SOURCE_FILES = sorted(path for package in ("explorer", "loader", "queries") for path in (ROOT / package).rglob("*.py"))
IR_SPECIFIC_PATHS = ("explorer/core/ir.py", "loader/readers/", "queries/ir/")
PREPOSITIONS = {"of", "in", "at", "for", "from", "to", "on", "by", "with", "under", "between", "after", "before"}
# The documented API, the entry point, and overrides of library methods.
EXEMPT_NAMES = {
    *("connect", "rules", "load", "programs", "program", "place", "remove", "query", "cancel", "audit", "close"),
    *("py2neo", "subgraph", "modules", "stats", "show", "slice", "path", "loops", "calls", "reachability", "history"),
    *("diff", "changes", "analyze", "apply", "report", "get", "main"),
}


def find_ir_comparisons(source):
    """Return the lines on which `source` compares something called `ir` with the name of an IR."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare)
        and re.search(r"\bir\b", ast.unparse(node))
        and any(isinstance(child, ast.Constant) and child.value in IRS for child in ast.walk(node))
    ]


def find_vague_function_names(source):
    """Return the functions, other than properties and special methods, that are one word or end in a preposition."""
    return [
        node.name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef)
        and not node.name.startswith("__")
        and not any("property" in ast.unparse(decorator) for decorator in node.decorator_list)
        and (len(words := node.name.strip("_").split("_")) == 1 or words[-1] in PREPOSITIONS)
    ]


def test_no_module_is_on_import_cycle():
    graph = grimp.build_graph("explorer", cache_dir=None)
    imports = networkx.DiGraph(
        (importer, imported)
        for importer in graph.modules
        for imported in graph.find_modules_directly_imported_by(importer)
    )
    assert {"explorer.loader.load", "explorer.queries.programs.scope"} <= set(imports)
    assert [component for component in networkx.strongly_connected_components(imports) if len(component) > 1] == []


def test_generic_python_compares_no_ir_name():
    comparisons = {
        name: lines
        for path in SOURCE_FILES
        if not (name := path.relative_to(ROOT).as_posix()).startswith(IR_SPECIFIC_PATHS)
        and (lines := find_ir_comparisons(path.read_text(encoding="utf-8")))
    }
    assert comparisons == {}


def test_web_ui_compares_no_ir_name():
    comparison = re.compile(rf"""[!=]==?\s*["']({"|".join(IRS)})["']""")
    scripts = list((ROOT / "explorer/web/static").rglob("*.js"))
    assert scripts
    assert [path.name for path in scripts if comparison.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("source", ['scope.program.ir == "tile"', 'ir in ("mlir", "tir")'])
def test_ir_comparison_is_detected(source):
    assert find_ir_comparisons(source) == [1]


def test_function_names_have_verb_and_noun():
    names = {name for path in SOURCE_FILES for name in find_vague_function_names(path.read_text(encoding="utf-8"))}
    assert names - EXEMPT_NAMES == set()


def test_vague_function_name_is_detected():
    source = "def status(): ...\ndef _slice_of(): ...\ndef get_status(): ...\n@property\ndef name(): ..."
    assert find_vague_function_names(source) == ["status", "_slice_of"]
