"""Structural diffs of MLIR, TIR and tile graphs."""

import random
import re

import pytest

from tests.support.paths import EXAMPLES
from tests.support.tile_dumps import DumpEditor, get_dump_path
from tests.support.tir_scripts import FIXTURES

BASE_PROGRAM = """
#map = affine_map<(d) -> (d)>
func.func @f(%a: f32, %b: f32, %c: i1) -> f32 {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %0 = arith.addf %a, %one : f32
  %1 = arith.addf %b, %two : f32 loc("k.py":1:1)
  %2 = x.op %0, %1 fast {m = #map} : f32
  cf.cond_br %c, ^yes, ^no
^yes:
  return %2 : f32
^no:
  return %a : f32
}
"""
CONSTANT_ONE, CONSTANT_TWO = "  %one = arith.constant 1.0 : f32\n", "  %two = arith.constant 2.0 : f32\n"
FIRST_ADD, SECOND_ADD = BASE_PROGRAM.splitlines(keepends=True)[5:7]


def list_op_changes(before, after):
    return [(op.change, op.line) for unit in before.diff(after).units for op in unit.ops]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param(CONSTANT_ONE + CONSTANT_TWO, CONSTANT_TWO + CONSTANT_ONE, [], id="the order of constants"),
        pytest.param('"k.py":1:1', '"other.py":9:9', [], id="a location"),
        pytest.param("#map", "#renamed", [], id="an alias's name"),
        pytest.param("m = #map", "m = affine_map<(d) -> (d)>", [], id="an expanded alias"),
        pytest.param("^yes", "^bb7", [], id="a block's name"),
        pytest.param("%0, %1", "%0,   %1", [], id="spacing"),
        pytest.param("addf %a, %one", "addf %b, %one", [("changed", 5)], id="one operand"),
        pytest.param("%0, %1 fast", "%1, %0 fast", [("changed", 7)], id="swapped operands"),
        pytest.param("%b, %two", "%b, %one", [("changed", 6)], id="another constant"),
        pytest.param("2.0", "3.0", [("changed", 4)], id="a constant's value"),
        pytest.param("fast", "slow", [("changed", 7)], id="a keyword that no attribute holds"),
        pytest.param("(d) -> (d)", "(d) -> (d + 1)", [("changed", 7)], id="an alias's definition"),
        pytest.param("^yes, ^no", "^no, ^yes", [("changed", 8)], id="a branch's targets"),
        pytest.param(
            FIRST_ADD,
            FIRST_ADD + "  %new = arith.addf %b, %one : f32\n",
            [("added", 6)],
            id="an op that resembles its neighbors",
        ),
        pytest.param("  return %a", "  x.note\n  return %a", [("added", 12)], id="an op in a later block"),
        pytest.param("addf %a, %one", "mulf %a, %one", [("removed", 5), ("added", 5), ("changed", 7)], id="another op"),
    ],
)
def test_diff_reports_only_edited_ops(load_text, old, new, expected):
    assert old in BASE_PROGRAM
    assert list_op_changes(load_text(BASE_PROGRAM), load_text(BASE_PROGRAM.replace(old, new))) == expected


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        pytest.param("affine.store %a, %m[%i + %j, CHANGE] : memref<4x4xf32>\n}", "%i", "%j", id="a repeated index"),
        pytest.param(
            "%0 = arith.constant dense_resource<w> : tensor<1xi8>\nx.use %0\n}\n"
            '{-#\n  dialect_resources: {\n    builtin: {\n      w: "0x01000000CHANGE"\n    }\n  }\n#-}',
            "01",
            "02",
            id="the contents of a resource",
        ),
    ],
)
def test_diff_detects_repeated_operand_and_resource_edits(load_text, text, old, new):
    header = "func.func @f(%a: f32, %m: memref<4x4xf32>, %i: index, %j: index) {\n"
    assert list_op_changes(
        *(load_text(header + text.replace("CHANGE", replacement)) for replacement in (old, new))
    ) == [("changed", 2)]


def test_diff_reports_moved_op(load_text):
    assert [
        change
        for change, _ in list_op_changes(
            load_text(BASE_PROGRAM), load_text(BASE_PROGRAM.replace(FIRST_ADD + SECOND_ADD, SECOND_ADD + FIRST_ADD))
        )
    ] == ["moved"]


@pytest.mark.parametrize("name", ["attention.ttgir", "matmul.cf.mlir", "longest.ttir"])
def test_diff_ignores_renaming_and_detects_operand_edit(load_text, name):
    text, rng = (EXAMPLES / name).read_text(), random.Random(name)
    original = load_text(text)
    assert not original.diff(load_text(re.sub(r"%([\w-]+)", r"%renamed_\1", text)))
    lines = text.splitlines()
    binary_op_indices = [
        index for index, line in enumerate(lines) if re.search(r"= arith\.(add|mul|div)\w+ (%\S+), (?!\2 )%", line)
    ]
    for index in rng.sample(binary_op_indices, 3):
        edited_line = re.sub(r"(arith\.\w+) (%\S+), %\S+", r"\1 \2, \2", lines[index])
        edited_program = load_text("\n".join([*lines[:index], edited_line, *lines[index + 1 :]]))
        assert list_op_changes(original, edited_program) == [("changed", index + 1)]


def test_diff_reports_functions_counts_and_module_attributes(cli, load_text):
    before = load_text("module attributes {x.v = 1} {\nfunc.func private @old()\nfunc.func @same() {\nreturn\n}\n}")
    after = load_text("module attributes {x.v = 2} {\nfunc.func @same() {\nreturn\n}\nfunc.func @new() {\nreturn\n}\n}")
    result = cli("diff", before.name, after.name, "--exit-code", "--format", "json")
    assert result.status == 1
    assert [(row["kind"], row["change"], row.get("function", row["name"])) for row in result.json] == [
        ("function", "added", "new"),
        ("function", "removed", "old"),
        ("count", "changed", "func.return"),
        ("attribute", "changed", "x.v"),
    ]


def test_diff_at_pass_reports_its_changes(cli):
    rows = cli("diff", EXAMPLES / "passes.log", "--at", "ConvertLinalgToLoopsPass#1", "--format", "json").json
    assert [row["function"] for row in rows if row["kind"] == "function"] == ["bias_relu"]
    assert {row["name"]: row["after"] - row["before"] for row in rows if row["kind"] == "count"}["scf.for"] == 2
    assert cli("diff", EXAMPLES / "passes.log", "--at", 6, "--at", 8, "--format", "json").json == []


TIR_SCRIPT = """@T.prim_func
def main(A: T.Buffer((8, 8)), B: T.Buffer((8, 8)), d: T.handle):
    n, m = T.int32(), T.int32()
    D = T.match_buffer(d, (n, m), strides=(m, 1))
    X = T.alloc_buffer((8, 8))
    Y = T.alloc_buffer((8, 8))
    Z = T.alloc_buffer((n, 8))
    for i in range(n):
        with T.block("b"):
            v = T.axis.spatial(n, i)
            T.reads(A[v, 0:8])
            T.writes(X[v, 0])
            X[v, 0] = A[v, 1]
    W = T.decl_buffer((8,), data=B.data, elem_offset=8)
    W[0] = X[0, 1]
"""


@pytest.mark.parametrize(
    ("old", "new", "expected_lines"),
    [
        pytest.param(r"\b([AXnmvi])\b", r"\1_renamed", [], id="names"),
        pytest.param("0:8", "T.int64(0) : T.int64(8)", [], id="the syntax of a region"),
        pytest.param(r"T.reads.*", "pass", [], id="an inferred region"),
        pytest.param("0:8", "0:4", [9], id="the extent of what a block reads"),
        pytest.param(r"writes\(X", "writes(Y", [9], id="the buffer that a block writes"),
        pytest.param(r"= X\[0", "= Y[0", [15], id="a load from a buffer of the same type"),
        pytest.param(r"= A\[", "= B[", [13], id="a load from another parameter"),
        pytest.param(r"range\(n", "range(m", [8], id="another size"),
        pytest.param(r"spatial\(n", "spatial(m", [10], id="an axis's dynamic extent"),
        pytest.param(r"\(n, 8", "(m, 8", [7], id="an allocation's dynamic size"),
        pytest.param(r"\(m, 1", "(1, n", [1], id="strides"),
        pytest.param("offset=8", "offset=16", [14], id="a view's offset"),
    ],
)
def test_tir_diff_reports_only_edited_ops(load_text, old, new, expected_lines):
    edited = re.sub(old, new, TIR_SCRIPT)
    assert edited != TIR_SCRIPT
    assert list_op_changes(load_text(TIR_SCRIPT, "a.py"), load_text(edited, "b.py")) == [
        ("changed", line) for line in expected_lines
    ]


def test_diff_reports_changed_read_region(load_text):
    [unit] = load_text(TIR_SCRIPT, "a.py").diff(load_text(TIR_SCRIPT.replace("0:8", "0:4"), "b.py")).units
    assert [op.after for op in unit.ops] == ['with T.block("b"):  // reads: [A[v, 0:4]]']


@pytest.mark.parametrize("json_path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.name)
def test_tir_script_and_json_have_empty_diff(graph, json_path):
    assert list_op_changes(graph.load(json_path), graph.load(json_path.with_suffix(".py"))) == []


@pytest.mark.parametrize(
    ("edited", "magic", "detail"),
    [
        pytest.param(DumpEditor().edit_op(10030, subgraphid=3), 10030, "subgraph: 3", id="an op's subgraph"),
        pytest.param(
            DumpEditor().edit_tensor(74, mem_range=[0, 64]), 10030, "mem_range of output 0: [0, 64]", id="an address"
        ),
        pytest.param(
            DumpEditor().edit_tensor(74, validshape=[8, 8]),
            10030,
            "valid_shape of output 0: [8, 8]",
            id="a valid shape",
        ),
    ],
)
def test_tile_diff_reports_detail_on_op(graph, tmp_path, edited, magic, detail):
    [unit] = (
        graph.load(DumpEditor().write_json(tmp_path / "a.json"))
        .diff(graph.load(edited.write_json(tmp_path / "b.json")))
        .units
    )
    assert [(op.after.split()[0], op.after.rpartition("// ")[2]) for op in unit.ops] == [(f"#{magic}", detail)]


def test_tile_diff_reports_swapped_operands(graph, tmp_path):
    swapped = DumpEditor().edit_op(10030, ioperands=[72, 70, 95])
    [unit] = (
        graph.load(DumpEditor().write_json(tmp_path / "a.json"))
        .diff(graph.load(swapped.write_json(tmp_path / "b.json")))
        .units
    )
    assert [(op.change, op.after.split()[0]) for op in unit.ops] == [("changed", "#10030")]


def test_tile_diff_reports_reordered_ops_as_moved(graph, tmp_path):
    DumpEditor().write_json(get_dump_path(tmp_path))
    reordered = DumpEditor()
    reordered.function["operations"].reverse()
    reordered.write_json(get_dump_path(tmp_path, "After"))
    [unit] = graph.load(tmp_path).changes(at="SplitK").units
    assert {op.change for op in unit.ops} == {"moved"}
