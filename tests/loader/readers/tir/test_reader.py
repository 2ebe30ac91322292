"""The TIR reader on valid and malformed TVMScript, JSON and pass logs."""

import base64
import json
import random
import re
import sys
from contextlib import suppress
from itertools import pairwise

import pytest

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.inputs import discover_inputs
from explorer.loader.readers.registry import ReaderContext
from explorer.loader.readers.tir import reader
from explorer.loader.readers.tir.dumps import assign_side_ids
from tests.support.paths import ROOT
from tests.support.tir_scripts import EXAMPLES, FIXTURES, make_ir_module, make_prim_func

MATMUL_SCRIPT = (FIXTURES / "dyn_matmul_relu.v27.py").read_text()
MATMUL_JSON = (FIXTURES / "dyn_matmul_relu.v27.json").read_text()
PASS_LOG = (EXAMPLES / "lowering.log").read_text()
STRUCTURAL_PROPERTIES = ("shape", "dtype", "attr_value", "attr_kind", "attr_name", "extent", "callee", "enclosed")
MUTANT_COUNT = 40


def build_subgraphs(text, file_name="input"):
    """Return, for each module in `text`, the subgraphs of its functions by name."""
    file = InputFile(file_name, file_name, text.encode())
    parsed_input = reader.read_file(file, ReaderContext(lambda *warning: None))
    return [
        {unit.name: unit.build(lambda subgraph: None) for unit in snapshot.units} for snapshot in parsed_input.snapshots
    ]


def extract_structure(text):
    """Return the nodes and edges of every function in `text`, without names and line numbers."""
    return [
        (
            [(template.labels, dict(template.properties)) for template in subgraph.templates],
            [{key: properties.get(key) for key in STRUCTURAL_PROPERTIES} for properties in subgraph.properties],
            *(subgraph.parents, subgraph.flows, subgraph.edges, subgraph.references),
        )
        for subgraphs_by_name in build_subgraphs(text)
        for _, subgraph in sorted(subgraphs_by_name.items())
    ]


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.name)
def test_script_and_json_produce_same_graph(path):
    assert extract_structure(path.read_text()) == extract_structure(path.with_suffix(".py").read_text())


@pytest.mark.parametrize("version", ["v25", "v26"])
def test_tvm_versions_produce_same_graph(version):
    text = (FIXTURES / f"dyn_matmul_relu.{version}.py").read_text()
    assert extract_structure(text) == extract_structure(MATMUL_SCRIPT)


def encode_workload(json_text):
    payload = len(json_text).to_bytes(8, "little") + json_text.encode()
    return json.dumps(["123", base64.b64encode(payload).decode()]) + "\n"


def add_line_numbers(text):
    return "".join(f"{number:2} {line}\n" for number, line in enumerate(text.split("\n"), 1))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + MATMUL_SCRIPT.replace("\n", "\r\n"), id="bom-and-crlf"),
        pytest.param(f"[12:00:01] warning: it's slow\n  warn(x)\n{MATMUL_SCRIPT}\nDone in 3 s.\n", id="log-output"),
        pytest.param(add_line_numbers(MATMUL_SCRIPT), id="line-numbers"),
        pytest.param(
            MATMUL_SCRIPT.replace('n = TypeVar("n")', "").replace("def main(", "def main[n]("), id="type-parameters"
        ),
        pytest.param(MATMUL_SCRIPT.replace("def main(", "def my.func-1("), id="invalid-identifier"),
        pytest.param(re.sub(r"\bA\b", "in", MATMUL_SCRIPT), id="keyword-as-name"),
        pytest.param("from tvm.script import tirx as X\n" + MATMUL_SCRIPT.replace("T.", "X."), id="import-alias"),
        pytest.param("K = 2**6\nWIDE = K * 2\n" + MATMUL_SCRIPT.replace("128", "WIDE"), id="constants"),
        pytest.param(encode_workload(MATMUL_JSON), id="metaschedule-workload"),
    ],
)
def test_equivalent_input_produces_same_graph(text):
    assert extract_structure(text) == extract_structure(MATMUL_SCRIPT)


def test_reassigned_constant_is_unresolved_and_script_is_not_executed(load_text, tmp_path):
    marker_path = tmp_path / "executed"
    prologue = f"N = 4\nif open({str(marker_path)!r}, 'w'):\n    N = 8\n"
    [result] = load_text(prologue + make_prim_func("for i in range(N):\n    A[i] = A[i] + 1.0"), "f.py").analyze(
        "flops"
    )
    assert result.module_flops is None
    assert "`N`" in result.error
    assert not marker_path.exists()


def redirect_reference(kind, field, target):
    """Return `MATMUL_JSON` with `field` of the last `kind` node set to `target`, which is a kind or a node index."""
    document = json.loads(MATMUL_JSON)
    indices_by_kind = {node["type"].rpartition(".")[2]: index for index, node in enumerate(document["nodes"])}
    document["nodes"][indices_by_kind[kind]]["data"][field] = indices_by_kind.get(target, target)
    return json.dumps(document)


def create_exponential_dag():
    """Return `MATMUL_JSON` with 60 more nodes, each of which doubles the expression tree of a stored value."""
    document = json.loads(MATMUL_JSON)
    nodes = document["nodes"]
    store = next(node["data"] for node in nodes if node["type"].endswith("BufferStore"))
    for _ in range(60):
        nodes.append({"type": "prim.Add", "data": {"a": store["value"], "b": store["value"]}})
        store["value"] = len(nodes) - 1
    return json.dumps(document)


@pytest.mark.parametrize(
    ("file_name", "text", "expected_message"),
    [
        pytest.param("a.py", "import os\nprint(os.name)\n", "Python with no TIR", id="no-tir"),
        pytest.param("a.py", make_prim_func("A[0] = = 1"), "a.py:3: error: not valid TVMScript", id="syntax-error"),
        pytest.param("a.py", MATMUL_SCRIPT[:-8], "not valid TVMScript", id="truncated-script"),
        pytest.param(
            "a.py", make_prim_func("A[0] = A[0]" + " + A[1]" * 30_000), "nested over 2,000 deep", id="deep-script"
        ),
        pytest.param("a.json", '{"name": "left-pad", "nodes": []}', "unsupported JSON document", id="non-tvm-json"),
        pytest.param("a.json", "[" * 100_000, "unsupported JSON document", id="deep-json"),
        pytest.param("a.json", MATMUL_JSON[:900], "truncated or malformed JSON", id="truncated-json"),
        pytest.param("a.json", redirect_reference("Add", "a", "Add"), "form a cycle", id="cyclic-expression"),
        pytest.param("a.json", redirect_reference("For", "body", "For"), "form a cycle", id="cyclic-loop"),
        pytest.param(
            "a.json", redirect_reference("SBlock", "body", "SBlockRealize"), "form a cycle", id="cyclic-block"
        ),
        pytest.param("a.json", redirect_reference("Add", "a", 10**6), "there is no node 1000000", id="dangling-index"),
        pytest.param("a.json", create_exponential_dag(), "over 500,000 nodes", id="exponential-dag"),
    ],
)
def test_invalid_input_exits_with_diagnostic(cli, write_file, file_name, text, expected_message):
    outcome = cli("load", write_file(text, file_name))
    assert (outcome.status, expected_message in outcome.err) == (2, True), outcome.err


def mutate_tokens(text, rng):
    """Return `text` with one to three tokens replaced by another token of the same class or by a boundary value."""
    tokens = re.split(r"(\w+|\W)", text)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(tokens) // 2) * 2 + 1
        candidates = [token for token in rng.choices(tokens, k=40) if token.isalnum() == tokens[index].isalnum()]
        tokens[index] = rng.choice([*candidates, "", "None", "0", "-1", "1e999", '""', "()", "9" * 30])
    return "".join(tokens)


@pytest.mark.parametrize("path", sorted([*FIXTURES.glob("*.v*"), *EXAMPLES.iterdir()]), ids=lambda path: path.name)
def test_mutated_file_is_read_or_raises_input_error(path):
    rng = random.Random(path.name)
    text = re.sub(r"(?<=[,{\[])\s*\n\s+", "", path.read_text())
    accepted_count = 0
    for _ in range(MUTANT_COUNT):
        with suppress(InputError):
            accepted_count += bool(build_subgraphs(mutate_tokens(text, rng), path.name))
    assert 0 < accepted_count < MUTANT_COUNT


def test_deep_expression_is_counted_and_recursion_limit_is_restored(load_text):
    recursion_limit = sys.getrecursionlimit()
    [result] = load_text(make_prim_func("A[0] = A[0]" + " + A[1]" * 900), "f.py").analyze("flops")
    assert (result.module_flops, result.true_module_flops) == (900, 900)
    assert sys.getrecursionlimit() == recursion_limit


def test_pass_log_loads_as_pipeline(load_text):
    snapshots = load_text("starting the build\n" + PASS_LOG + "\nIt's done.\n", "build.log").modules()
    assert [(snapshot.pass_, snapshot.when, snapshot.line) for snapshot in snapshots[:2]] == [
        ("s_tir.LowerInitBlock", "after", 2),
        ("s_tir.PlanAndUpdateBufferAllocationLocation", "after", 30),
    ]
    dumps = [dump.strip() for dump in re.split("After Running Pass.*", PASS_LOG)]
    assert [snapshot.changed for snapshot in snapshots] == [before != after for before, after in pairwise(dumps)]


def test_input_discovery_groups_only_dump_directories_and_skips_non_ir_files(write_file, tmp_path):
    for name in ("dumps/000_A.py", "dumps/001_B.py", "model.py"):
        write_file(MATMUL_SCRIPT, name)
    for name in ("01_intro.py", "02_more.py"):
        write_file(make_ir_module(make_prim_func("A[0] = 1.0")), f"lessons/{name}")
    write_file("print(1)\n", "setup.py")
    write_file('{"nodes": []}', "settings.json")
    input_names = [program_input.path.name for program_input in discover_inputs(tmp_path)]
    assert input_names == ["dumps", "01_intro.py", "02_more.py", "model.py"]


# Each string is one dump, and each of its letters is the name of a function.
@pytest.mark.parametrize(
    ("dumps", "expected_sides"),
    [
        pytest.param(["ab", "", "ab", "x", "x", "a"], [0, 1, 0, 2, 2, 0], id="empty-module-and-folded-constant"),
        pytest.param(["hd", "h", "d", "h", "d"], [0, 0, 1, 0, 1], id="device-module"),
        pytest.param(["a", "b", "b"], [0, 0, 0], id="renamed-function"),
    ],
)
def test_side_compilations_are_numbered_by_function_names(dumps, expected_sides):
    assert assign_side_ids([set(function_names) for function_names in dumps]) == expected_sides


def test_write_through_view_targets_base_buffer_and_is_not_a_read(load_text):
    program = load_text(
        make_prim_func("""
            V = T.decl_buffer((8, 8), data=A.data)
            V[0, 0] = A[1]
            if P[0] > 0:
                V[0, 1] = 2.0
            T.call_extern("int32", "fill", H.access_ptr("w"), P.access_ptr("r"))
            T.call_extern("int32", "anything", P.data)
        """),
        "f.py",
    )
    writes = program.query("MATCH (o)-[w:WRITES|MAY_WRITE]->(b) RETURN o.line, type(w), b.name ORDER BY o.line")
    assert [list(row.values()) for row in writes.rows] == [
        [4, "WRITES", "A"],
        [6, "WRITES", "A"],
        [7, "WRITES", "H"],
        [8, "MAY_WRITE", "P"],
    ]
    source_buffers = program.query("MATCH (b:Buffer)-[:FLOWS_TO*]->(o:Op {line: 6}) RETURN DISTINCT b.name")
    assert [list(row.values()) for row in source_buffers.rows] == [["P"]]


def test_view_is_named_after_assignment_target(graph):
    program = graph.load(ROOT / "examples/tir/lowering.log")
    assert [line.text.strip() for line in program.show("%A_1", context=0)] == ["A_1 = A.view(4096)"]
