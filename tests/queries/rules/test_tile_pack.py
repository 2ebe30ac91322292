"""Tests each tile rule on a violating graph and on a similar valid one, in a dump from the rule's stage."""

import json

import pytest

from explorer.queries.rules.catalog import load_pack_rules
from tests.support.tile_dumps import DDR, L0C, L1, NO_MEMORY_TYPES, SPLITK, UB, get_dump_path

RULES = {rule.id.removeprefix("tile/"): rule for rule in load_pack_rules("tile")}
FP16, FP32 = 6, 7
INCAST, OUTCAST = 1, 9


def make_op(opcode, inputs=(INCAST,), outputs=(OUTCAST,), subgraph=0, **fields):
    return {"opcode": opcode, "ioperands": inputs, "ooperands": outputs, "subgraphid": subgraph, **fields}


def make_op_chain(first, second, subgraphs=(0, 0), **fields):
    return [make_op(first, outputs=[2], subgraph=subgraphs[0], **fields), make_op(second, [2], subgraph=subgraphs[1])]


def make_view_attr(*offset, space=UB, scalars=False):
    """Return the `attr` of a view or an assemble."""
    dynamic = [len(offset), *([0, index] for index in offset), 2, [0, 8], [0, 8]] if scalars else [0, 0]
    return [space, len(offset), *offset, *dynamic]


def make_mem_type(space, tobe=None):
    return {"mem_type": {"asis": space, "tobe": space if tobe is None else tobe}}


def make_sync_op(opcode, event=0):
    return make_op(opcode, [], [], sync_queue={"pipe_id": 1, "trig_pipe": 2, "event_id": event})


def make_dump(ops, tensors=None, **header):
    """Return a dump as JSON. Each tensor is 8x8 FP32 in UB with its own raw tensor, unless `tensors` overrides that."""
    magics = sorted({INCAST, OUTCAST, *(magic for op in ops for magic in [*op["ioperands"], *op["ooperands"]])})
    defaults = {
        "shape": [8, 8],
        "offset": [0, 0],
        "dynvalidshape": [[0, 8], [0, 8]],
        "mem_range": [0, 256],
        **make_mem_type(UB),
    }
    records = [{"magic": magic, "rawtensor": magic, **defaults, **(tensors or {}).get(magic, {})} for magic in magics]
    raw_tensors = [
        {
            "rawmagic": record["magic"],
            "rawshape": record.get("rawshape", [8, 8]),
            "datatype": record.get("datatype", FP32),
        }
        for record in records
    ]
    function = {
        "funcmagic": 5,
        "func_magicname": "kernel_5",
        "rawname": "kernel",
        "hash": "1",
        "graphtype": 1,
        "functype": 4,
        "incasts": [[INCAST, [0]]],
        "outcasts": [[OUTCAST, [1]]],
        "_total_subgraph_count": 1,
        "operations": [{"opmagic": 10000 + n, **op} for n, op in enumerate(ops)],
        "tensors": records,
        "rawtensors": raw_tensors,
    }
    return json.dumps({"version": "2.0", "entryhash": "1", "functions": [function | header]})


def make_assemble_pair_dump(second, **fields):
    return make_dump(
        [make_op("ASSEMBLE", attr=make_view_attr(0, 0)), make_op("ASSEMBLE", attr=make_view_attr(*second), **fields)]
    )


def make_shared_view_dump(reader_count):
    return make_dump([make_op("VIEW", outputs=[2], attr=make_view_attr(0, 0)), *[make_op("EXP", [2])] * reader_count])


def make_feedback_dump(feedback_magic):
    return make_dump(
        [
            make_op("ADD", [INCAST, feedback_magic], [2]),
            make_op("EXP", [2], [3], subgraph=1),
            make_op("EXP", [3], subgraph=1),
        ],
        **TWO_SUBGRAPHS,
    )


EXP, TWO_SUBGRAPHS, LEAF = [make_op("EXP")], {"_total_subgraph_count": 2}, {"graphtype": 3}
CASES = {
    "dangling-tensor": (make_dump([make_op("EXP", [2])]), make_dump(make_op_chain("EXP", "EXP"))),
    "reshape-chain": (make_dump(make_op_chain("RESHAPE", "RESHAPE")), make_dump(make_op_chain("RESHAPE", "EXP"))),
    "cast-operands": (make_dump([make_op("CAST", [INCAST, INCAST])]), make_dump([make_op("CAST")])),
    "in-place-conflict": (
        make_dump([make_op("INDEX_OUTCAST", [2, 3, INCAST]), *EXP]),
        make_dump([make_op("INDEX_OUTCAST", [INCAST, 3, 2]), *EXP]),
    ),
    "boundary-offsets": (
        make_dump([make_op("VIEW", attr=make_view_attr(0, 0))]),
        make_dump([make_op("VIEW", attr=make_view_attr(0, 0, scalars=True))]),
    ),
    "op-cycle": (make_feedback_dump(3), make_feedback_dump(INCAST)),
    "subgraph-cycle": (make_feedback_dump(3), make_feedback_dump(INCAST)),
    "incomplete": (make_dump(EXP, outcasts=[]), make_dump(EXP, outcasts=[], incasts=[])),
    "raw-shape": (
        make_dump(make_op_chain("EXP", "EXP"), {2: {"shape": [4, 8]}}),
        make_dump(EXP, {INCAST: {"shape": [4, 8]}}),
    ),
    "gather-chain": (
        make_dump(make_op_chain("GATHER_IN_L1", "GATHER_IN_L1")),
        make_dump(make_op_chain("GATHER_IN_L1", "EXP")),
    ),
    "not-duplicated": (make_shared_view_dump(2), make_shared_view_dump(3)),
    "matmul-input": (make_dump(make_op_chain("EXP", "A_MUL_B")), make_dump(make_op_chain("L1_TO_L0A", "A_MUL_B"))),
    "no-memory": (make_dump(EXP, {OUTCAST: {"mem_type": None}}), make_dump(EXP)),
    "discontinuous-input": (
        make_dump([make_op("ASSEMBLE", attr=make_view_attr(0, 0))], {INCAST: {"shape": [4, 8]}}),
        make_dump([make_op("ASSEMBLE", attr=make_view_attr(0, 0))]),
    ),
    "lost-result": (make_dump([make_op("ASSEMBLE")]), make_dump([make_op("ASSEMBLE")], {OUTCAST: make_mem_type(DDR)})),
    "redundant-op": (
        make_dump([make_op("REGISTER_COPY")]),
        make_dump([make_op("REGISTER_COPY")], {OUTCAST: make_mem_type(L1)}),
    ),
    "subgraph-id": (make_dump([make_op("EXP", subgraph=1)]), make_dump([*EXP, make_op("NOP", [], [], subgraph=-1)])),
    "empty-subgraph": (
        make_dump(EXP, **TWO_SUBGRAPHS),
        make_dump(make_op_chain("EXP", "EXP", (0, 1)), **TWO_SUBGRAPHS),
    ),
    "stranded-move": (
        make_dump(make_op_chain("EXP", "ASSEMBLE", (0, 1)), **TWO_SUBGRAPHS),
        make_dump(make_op_chain("EXP", "ASSEMBLE")),
    ),
    "mixed-cores": (
        make_dump(make_op_chain("EXP", "EXP"), {2: make_mem_type(L1)}),
        make_dump(make_op_chain("EXP", "EXP", (0, 1)), {2: make_mem_type(L1)}, **TWO_SUBGRAPHS),
    ),
    "malformed-move": (
        make_dump([make_op("CONVERT", attr=[UB, L1])]),
        make_dump([make_op("CONVERT", attr=[UB, L1])], {OUTCAST: make_mem_type(L1)}),
    ),
    "leftover-move": (make_dump([make_op("VIEW")], {INCAST: make_mem_type(DDR)}), make_dump([make_op("VIEW")])),
    "offset-rank": (
        make_dump([make_op("VIEW", attr=make_view_attr(0))]),
        make_dump([make_op("VIEW", attr=make_view_attr(0, 0))]),
    ),
    "accumulator-type": (
        make_dump(EXP, {OUTCAST: make_mem_type(L0C) | {"datatype": FP16}}),
        make_dump(EXP, {OUTCAST: make_mem_type(L0C)}),
    ),
    "split-reshape": (
        make_dump(make_op_chain("RESHAPE", "EXP", (0, 1)), **TWO_SUBGRAPHS),
        make_dump(make_op_chain("RESHAPE", "EXP", (0, 1)), {2: make_mem_type(DDR)}, **TWO_SUBGRAPHS),
    ),
    "valid-shape": (make_dump(EXP, {OUTCAST: {"shape": [4, 8]}}), make_dump(EXP, {OUTCAST: {"shape": [-1, 8]}})),
    "subgraph-order": (
        make_dump(make_op_chain("EXP", "EXP", (1, 0)), **TWO_SUBGRAPHS),
        make_dump(make_op_chain("EXP", "EXP", (0, 1)), **TWO_SUBGRAPHS),
    ),
    "unmarked-boundary": tuple(
        make_dump(make_op_chain("EXP", "EXP", (0, n)), {2: {"subgraph_boundary": False}}, **TWO_SUBGRAPHS)
        for n in (1, 0)
    ),
    "unschedulable": (make_dump(EXP, {OUTCAST: make_mem_type(UB, L1)}, **LEAF), make_dump(EXP, **LEAF)),
    "memory-range": (make_dump(EXP, {OUTCAST: {"mem_range": [0, 255]}}, **LEAF), make_dump(EXP, **LEAF)),
    "unpaired-sync": tuple(
        make_dump([make_sync_op("SYNC_SRC"), make_sync_op("SYNC_DST"), *extra_ops], **LEAF)
        for extra_ops in ([make_sync_op("SYNC_DST", 1)], [])
    ),
    "overlapping-assemble": (make_assemble_pair_dump((7, 0)), make_assemble_pair_dump((8, 0))),
    "process-atomic": (make_dump([make_op("REDUCE_ACC")]), make_dump(EXP)),
}


def test_cases_cover_every_rule():
    assert CASES.keys() == RULES.keys()


@pytest.mark.parametrize("name", CASES)
def test_rule_reports_violation_and_accepts_valid_graph(graph, tmp_path, name):
    when, _, stage = next((at for at in RULES[name].at if at != "all"), "SplitK").rpartition(":")
    counts = []
    for directory, text in zip(("violating", "valid"), CASES[name], strict=True):
        path = get_dump_path(tmp_path / directory, when.capitalize() or "After", 1, stage, "kernel_5")
        path.parent.mkdir(parents=True)
        path.write_text(text)
        audit = graph.load(path).audit(f"tile/{name}")
        assert audit.examined
        counts.append(len(audit))
    assert counts == [1, 0]


def test_rule_is_not_applicable_at_other_stage(load_text):
    audit = load_text(CASES["no-memory"][0], "Before_010_AssignMemoryType_kernel_5.json").audit("tile/no-memory")
    assert [outcome.status for outcome in audit.outcomes] == ["not applicable"]
    assert not audit.ok


def test_atomic_adds_may_overlap(load_text):
    assert (
        load_text(make_assemble_pair_dump((0, 0), op_attr={"op_attr_atomic_add": 1}), "a.json")
        .audit("tile/overlapping-assemble")
        .ok
    )


def test_pack_accepts_valid_dump_and_reports_invalid_dump(graph):
    assert graph.load(SPLITK).audit().ok
    first = graph.load(NO_MEMORY_TYPES).audit()[0]
    assert (first.rule, first.magic) == ("tile/process-atomic", 10030)
    assert "tensor 74" in first.message


@pytest.mark.parametrize(
    ("directory", "expected_magics"), [("overlapping_assemble", [9]), ("splitk_fp16", []), ("splitk_int8_v0.1.2", [])]
)
def test_overlap_findings_match_pypto_log(graph, corpus, directory, expected_magics):
    assert [finding.magic for finding in graph.load(corpus / "tile" / directory).audit()] == expected_magics
