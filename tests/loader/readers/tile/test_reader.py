"""Loading of a single dump. Expected values are taken from the JSON."""

import gzip
import json
import random
from copy import deepcopy

import pytest

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.readers.registry import ReaderContext
from explorer.loader.readers.tile import reader
from tests.support.tile_dumps import FIXTURES, KERNEL, SPLITK, DumpEditor

BEFORE_SPLITK = FIXTURES / "before_splitk.json"
EDGE_VALUES = [None, -1, 0, 2**63, 2**70, 1.5, "", "\0'\"", [], [[]], [1, "a"], {}, {"": [None]}, {"\0": 2**70}, True]


@pytest.fixture
def run_query(cli):
    """Return a function that runs Cypher on a dump and returns the rows as lists."""

    def fetch_rows(path, cypher):
        result = cli("query", cypher, "--in", path, "--format", "json")
        assert result.status == 0, result.err
        return [list(row.values()) for row in result.json]

    return fetch_rows


def test_op_has_operands_and_attributes(run_query):
    assert run_query(
        BEFORE_SPLITK,
        "MATCH (input)-[use:FLOWS_TO]->(op:Op {magic: 10037})-[:FLOWS_TO]->(output) RETURN input.magic, use.operand, "
        "output.magic, op.name, op.loc, op.line, op.attr_to_space, op.attr_offset, op.attr_valid_shape, op.subgraph",
    ) == [[19, 0, 71, "VIEW", "kernels.py:29", None, "L1", [128, 0], ["128", "64"], None]]


def test_tensor_is_view_of_raw_tensor(run_query):
    assert run_query(
        BEFORE_SPLITK,
        "MATCH (t:Tensor {magic: 16})-[:VIEW_OF]->(raw:Buffer) "
        "RETURN t.type, t.bytes, t.space, t.space_tobe, t.incast, t.outcast, t.offset, raw.raw_magic, raw.symbol",
    ) == [["64x256xINT8", 16384, "DEVICE_DDR", "DEVICE_DDR", True, False, [0, 0], 21, "a"]]


def test_subgraphs_have_feeds_edges(run_query):
    [path] = SPLITK.glob("Pass_15*/After*")
    cypher = "MATCH (a:Subgraph)-[:FEEDS]->(b) RETURN a.index, b.index ORDER BY b.index"
    assert run_query(path, cypher) == [[0, 1], [0, 2]]


def test_sync_ops_have_pipe_and_event_ids(run_query):
    [path] = SPLITK.glob("Pass_34*/After*LEAF*_00_*")
    assert run_query(
        path,
        "MATCH (op:Op) RETURN op.name, op.attr_sync_pipe_id, op.attr_sync_trig_pipe, op.attr_sync_event_id "
        "ORDER BY op.order",
    ) == [["VEC_DUP", None, None, None], ["SYNC_SRC", 1, 5, 0], ["SYNC_DST", 1, 5, 0], ["COPY_OUT", None, None, None]]


def test_reader_accepts_keys_of_unreleased_versions(run_query, tmp_path):
    dump = DumpEditor().edit_op(
        10034, itokens=["t0"], otokens=[], mixSubgraphCore=1, backtrace=None, future={"key": [1]}
    )
    path = dump.edit_tensor(21, subgraph_boundary=None).write_json(tmp_path / "head.json")
    cypher = "MATCH (op:Op {magic: 10034})-->(t:Tensor) RETURN op.in_tokens, op.core, t.boundary"
    assert run_query(path, cypher) == [[["t0"], 1, None]]


def test_loop_has_symbolic_bounds_and_path_conditions(run_query):
    assert run_query(
        FIXTURES / "dynamic_loop.json.xz",
        "MATCH (loop:Loop {variable: 'i'})-->(:Block)-->(op {magic: 10000}) RETURN loop.upper, op.attr_condition",
    ) == [[["(RUNTIME_GetInputShapeDim(ARG_x, 0) + 31) / 32"], "!(RUNTIME_IsLoopBegin(i, 0))"]]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"\xef\xbb\xbf" + BEFORE_SPLITK.read_bytes().replace(b"\n", b"\r\n"), id="BOM and CRLF"),
        pytest.param(BEFORE_SPLITK.read_text().encode("utf-16"), id="UTF-16"),
        pytest.param(gzip.compress(BEFORE_SPLITK.read_bytes()), id="gzip"),
        pytest.param(
            json.dumps(
                json.loads(BEFORE_SPLITK.read_text(), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
            ).encode(),
            id="single line with reversed keys",
        ),
    ],
)
def test_graph_is_independent_of_file_encoding(graph, load_text, content):
    assert load_text(content, "graph.txt").show() == graph.load(BEFORE_SPLITK).show()


def test_older_release_dump_has_same_op_counts(graph):
    assert graph.load(FIXTURES / "before_splitk_v0.1.2.json.xz").stats() == graph.load(BEFORE_SPLITK).stats()


def truncate_dump(last_text):
    text = BEFORE_SPLITK.read_text()
    return text[: text.index(last_text) + len(last_text)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            DumpEditor().edit_op(10030, ioperands=[70, 999]).to_json(),
            "op 10030 (A_MUL_B) reads tensor 999, which is not defined",
        ),
        (DumpEditor().edit_op(10030, ooperands=[999]).to_json(), "op 10030 (A_MUL_B) writes tensor 999"),
        (DumpEditor().edit_op(10037, opmagic=10012).to_json(), "op 10012 is defined twice, as VEC_DUP and as VIEW"),
        (
            DumpEditor().edit_tensor(71, magic=57).to_json(),
            "tensor 57, an operand of op 10012 (VEC_DUP), is defined twice",
        ),
        (DumpEditor().edit_tensor(57, rawtensor=999).to_json(), "op 10012 (VEC_DUP), is a view of raw tensor 999"),
        (DumpEditor().edit_header(outcasts=[[999, []]]).to_json(), "the outcast 999 is not a defined tensor"),
        (DumpEditor().edit_op(10030, ioperands="70").to_json(), "op 10030 is not in PyPTO's dump format"),
        (DumpEditor().edit_tensor(57, shape=[2**63]).to_json(), "tensor 57 is not in PyPTO's dump format"),
        (DumpEditor().edit_header(incasts=[16, 19]).to_json(), "PyPTO 0.1.2 and later"),
        (truncate_dump('"opmagic": 10039,'), "the dump is truncated. The last op before the error is 10039."),
        (truncate_dump('"entryhash"'), "the dump is truncated."),
        (
            BEFORE_SPLITK.read_text().replace('"opmagic": 10039,', '"opmagic": 10039,,'),
            "last op before the error is 10039",
        ),
        ('{"entryhash": "0", "functions": []}', "has no functions"),
        ('{"entryhash": ' + "[" * 10**6, "nested too deeply"),
    ],
    ids=lambda value: value if len(value) < 80 else "",
)
def test_invalid_dump_reports_error(cli, write_file, text, message):
    result = cli("load", write_file(text.encode(), "invalid.json"))
    assert result.status == 2
    assert "invalid.json" in result.err
    assert message in result.err


def test_unknown_attr_layout_is_reported_and_preserved(cli, run_query, tmp_path):
    path = DumpEditor().edit_op(10037, attr=[1, "x"]).write_json(tmp_path / "unknown_layout.json")
    result = cli("load", path)
    assert result.status == 0
    assert "unknown_layout.json: warning: op 10037 (VIEW) has an unknown `attr` layout" in result.err
    cypher = "MATCH (op:Op {unreadable: true}) RETURN op.attr_raw, op.attr_offset"
    assert run_query(path, cypher) == [['[1, "x"]', None]]


@pytest.mark.parametrize(
    "text", ['{"functions": [{"name": "main"}]}', '{"root": 1, "nodes": []}', "[]", "", '// "entryhash"\nmodule {}']
)
def test_reader_rejects_other_formats(text):
    file = InputFile("other.json", "other.json", text.encode())
    assert not reader.detect_file(file)
    assert not reader.detect_file(file, is_scan=True)


def mutate_document(document, rng):
    """Replace one to three random values in the first function, and return the JSON."""
    for _ in range(rng.randint(1, 3)):
        container = document["functions"][0]
        key = rng.choice([*container, *["operations", "tensors", "rawtensors"] * 10])
        while isinstance(container, list) or key in container:
            child = container[key]
            if not (child and isinstance(child, list | dict) and rng.random() < 0.85):
                break
            container, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
        container[key] = deepcopy(rng.choice(EDGE_VALUES))
    return json.dumps(document).encode()


@pytest.mark.parametrize("pattern", ["Pass_15*/After*", "Pass_27*/*ROOT*", "Pass_34*/After*LEAF*_01_*"])
def test_mutated_dump_loads_or_raises_input_error(load_text, pattern):
    rng, loaded_count = random.Random(0), 0
    for _ in range(25):
        try:
            program = load_text(mutate_document(DumpEditor.from_splitk_example(pattern).document, rng), "mutated.json")
        except InputError:
            continue
        loaded_count += 1
        assert KERNEL in program.show()[0].text
        assert program.analyze("process-atomic", check="pre")[0].check == "pre"
    assert 0 < loaded_count < 25


def test_truncation_is_detected_at_any_offset():
    data = BEFORE_SPLITK.read_bytes().rstrip()
    for size in random.Random(0).sample(range(1, len(data)), 200):
        with pytest.raises(InputError, match="truncated"):
            reader.read_file(InputFile("dump.json", "dump.json", data[:size]), ReaderContext(print))
