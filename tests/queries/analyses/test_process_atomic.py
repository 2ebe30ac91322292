"""Tests of `analyze process-atomic` on edited real dumps. Expected findings follow the rules of PyPTO's checker."""

import csv
import io
import random

import networkx
import pytest

from tests.support.tile_dumps import (
    DDR,
    KERNEL,
    L0C,
    L1,
    NO_MEMORY_TYPES,
    SPLITK,
    UB,
    DumpEditor,
    copy_splitk_example,
    get_dump_path,
)

ASSEMBLE_ATTR = [DDR, 2, 0, 0, 0, 0]
COPY_ATTR = [1, DDR, 1, 1, [0, 0], 1, [0, 64], 1, [0, 64], 0]


def make_atomic_dump(**changes):
    """Return a dump whose REDUCE_ACC is replaced by a valid ATOMIC_RMW from tensor 98 to tensor 21, both 64x64."""
    return (
        DumpEditor().edit_op(10034, opcode="ATOMIC_RMW", ioperands=[98], attr=ASSEMBLE_ATTR).edit_op(10034, **changes)
    )


def make_partitioned_dump():
    """Return a dump in which VEC_DUP 10012 is in subgraph 0, which feeds 1 and 2. Both of those write tensor 21."""
    return DumpEditor.from_splitk_example("Pass_15*/After*")


@pytest.fixture
def run_check(graph, tmp_path):
    """Return a function that saves a dump on one side of the pass, and returns the result of checking it."""

    def check_dump(dump, when="Before", **options):
        [result] = graph.load(dump.write_json(get_dump_path(tmp_path, when))).analyze("process-atomic", **options)
        assert result.ok == (not result.findings)
        return result

    return check_dump


def make_case(name, dump, *findings):
    return pytest.param(dump, list(findings), id=name)


def summarize_findings(result):
    return [(finding.rule, finding.op, finding.tensor) for finding in result.findings]


@pytest.mark.parametrize(
    ("dump", "expected"),
    [
        make_case("unmodified dump", DumpEditor()),
        make_case("1: self-loop", DumpEditor().edit_op(10012, ioperands=[57]), (1, 10012, 57)),
        make_case("1: first op reads output of last op", DumpEditor().edit_op(10012, ioperands=[21]), (1, 10012, 21)),
        make_case("1: use before definition without cycle", DumpEditor().edit_op(10012, ioperands=[71])),
        make_case("1: shared raw tensor is not an edge", DumpEditor().edit_tensor(16, rawtensor=25)),
        make_case("1: cycle through incast", DumpEditor().edit_op(10045, ooperands=[98, 16]), (1, 10038, 16)),
        make_case("1: subgraph cycle", make_partitioned_dump().edit_op(10012, ioperands=[71]), (1, 10012, 71)),
        make_case(
            "1: subgraph cycle without op cycle", make_partitioned_dump().edit_op(10031, subgraphid=0), (1, 10031, 69)
        ),
        make_case(
            "1: subgraph reads and writes one tensor",
            make_partitioned_dump().edit_op(10037, ioperands=[21]).edit_op(10036, ioperands=[21]),
        ),
        make_case("1: cycle within subgraph is ignored", make_partitioned_dump().edit_op(10012, ioperands=[57])),
        make_case(
            "1: negative subgraph id is ignored", make_partitioned_dump().edit_op(10012, ioperands=[71], subgraphid=-1)
        ),
        make_case("2: incasts and no outcast", DumpEditor().edit_header(outcasts=[]), (2, None, None)),
        make_case("2: no incast and no outcast", DumpEditor().edit_header(incasts=[], outcasts=[])),
        make_case("3: no output", DumpEditor().edit_op(10030, ooperands=[]), (3, 10030, None)),
        make_case("3: duplicate output", DumpEditor().edit_op(10033, ooperands=[68, 68]), (3, 10033, None)),
        make_case("3: A_MUL_Bt is not checked", DumpEditor().edit_op(10030, opcode="A_MUL_Bt", ooperands=[])),
        make_case("4: output in UB", DumpEditor().set_memory_space(74, UB), (4, 10030, 74)),
        make_case("4: no memory type", DumpEditor().edit_tensor(58, mem_type=None), (4, 10023, 58)),
        make_case("4: tobe without asis", DumpEditor().edit_tensor(74, mem_type={"tobe": L0C}), (4, 10030, 74)),
        make_case("4: tobe is ignored", DumpEditor().edit_tensor(74, mem_type={"asis": L0C, "tobe": UB})),
        make_case("4: unread", DumpEditor().edit_op(10044, ioperands=[74]), (4, 10033, 68)),
        make_case("4: read twice", DumpEditor().edit_op(10044, ioperands=[68, 74])),
        make_case("5: no input", DumpEditor().edit_op(10034, ioperands=[]), (5, 10034, None)),
        make_case("5: one input", DumpEditor().edit_op(10034, ioperands=[97])),
        make_case("6: no output", DumpEditor().edit_op(10034, ooperands=[]), (6, 10034, None)),
        make_case("6: two outputs", DumpEditor().edit_op(10034, ioperands=[98], ooperands=[21, 97]), (6, 10034, None)),
        make_case("6: another op with two outputs", DumpEditor().edit_op(10044, ooperands=[97, 21])),
        make_case("7: second input", DumpEditor().set_memory_space(97, L0C), (7, 10034, 97)),
        make_case(
            "7: inputs in operand order, then the output",
            DumpEditor().set_memory_space(21, UB).set_memory_space(97, UB).set_memory_space(98, UB),
            *[(7, 10034, tensor) for tensor in (98, 97, 21)],
        ),
        make_case("7: tobe is ignored", DumpEditor().edit_tensor(97, mem_type={"asis": DDR, "tobe": UB})),
        make_case("8: no input", make_atomic_dump(ioperands=[]), (8, 10034, None)),
        make_case("8: one input", make_atomic_dump()),
        make_case("9: input", make_atomic_dump().set_memory_space(98, UB), (9, 10034, 98)),
        make_case("9: second output", make_atomic_dump(ooperands=[21, 97]).set_memory_space(97, L1), (9, 10034, 97)),
        make_case("9: unrelated tensor", make_atomic_dump().set_memory_space(97, UB)),
        make_case("10: lower rank", make_atomic_dump().edit_tensor(21, shape=[4096]), (10, 10034, 21)),
        make_case("10: no output", make_atomic_dump(ooperands=[]), (10, 10034, None)),
        make_case("10: higher rank", make_atomic_dump().edit_tensor(21, shape=[64, 64, 1])),
        make_case(
            "10: only first input is checked", make_atomic_dump(ioperands=[98, 97]).edit_tensor(97, shape=[1, 64, 64])
        ),
        make_case("10: only first output is checked", make_atomic_dump(ooperands=[21, 97]).edit_tensor(97, shape=[1])),
        make_case("11: smaller by one", make_atomic_dump().edit_tensor(21, shape=[64, 63]), (11, 10034, 21)),
        make_case(
            "11: leading dimensions are aligned", make_atomic_dump().edit_tensor(21, shape=[1, 64, 64]), (11, 10034, 21)
        ),
        make_case("11: dynamic output", make_atomic_dump().edit_tensor(21, shape=[-1, 64]), (11, 10034, 21)),
        make_case(
            "11: dynamic input", make_atomic_dump().edit_tensor(98, shape=[-1, 64]).edit_tensor(21, shape=[1, 64])
        ),
        make_case("11: the offset is not added", make_atomic_dump(attr=[DDR, 2, 64, 64, 0, 0])),
        make_case("12: no attr", make_atomic_dump(attr=None), (12, 10034, None)),
        make_case("12: copy layout", make_atomic_dump(attr=COPY_ATTR), (12, 10034, None)),
        make_case("12: extra attr element", make_atomic_dump(attr=[*ASSEMBLE_ATTR, 0]), (12, 10034, None)),
        make_case(
            "12: scalars, and an offset of another rank", make_atomic_dump(attr=[DDR, 1, 0, 1, [1, "i"], 1, [0, 64]])
        ),
        make_case("13: negative offset", make_atomic_dump(attr=[DDR, 2, 0, -1, 0, 0]), (13, 10034, 21)),
        make_case("13: op_attr named offset is ignored", make_atomic_dump(op_attr={"offset": [-1]})),
        make_case("13: negative scalar offset is ignored", make_atomic_dump(attr=[DDR, 2, 0, 0, 1, [0, 2**64 - 1], 0])),
        make_case(
            "function rules first, then ops in dump order",
            DumpEditor()
            .edit_op(10012, ioperands=[57])
            .edit_header(outcasts=[])
            .set_memory_space(64, UB)
            .set_memory_space(74, UB)
            .edit_op(10034, ioperands=[]),
            *[(1, 10012, 57), (2, None, None), (4, 10030, 74), (4, 10020, 64), (5, 10034, None)],
        ),
    ],
)
def test_pre_check_reports_expected_findings(run_check, dump, expected):
    result = run_check(dump)
    assert (result.check, summarize_findings(result)) == ("pre", expected)


@pytest.mark.parametrize(
    ("dump", "expected"),
    [
        make_case("unmodified dump", DumpEditor.from_splitk_example("Pass_14*/After*")),
        make_case("REDUCE_ACC remains", DumpEditor(), (14, 10034, 21)),
        make_case("ATOMIC_RMW remains", make_atomic_dump(), (15, 10034, 21)),
        make_case(
            "cycles are not checked again", DumpEditor().edit_op(10034, opcode="ADD").edit_op(10012, ioperands=[57])
        ),
        make_case(
            "findings ordered by rule",
            DumpEditor().edit_header(outcasts=[]).edit_op(10044, opcode="ATOMIC_RMW"),
            *[(2, None, None), (14, 10034, 21), (15, 10044, 97)],
        ),
    ],
)
def test_post_check_reports_expected_findings(run_check, dump, expected):
    result = run_check(dump, "After")
    assert (result.check, summarize_findings(result)) == ("post", expected)


def test_finding_reports_expected_value_actual_value_and_location(run_check):
    [finding] = run_check(DumpEditor().set_memory_space(74, UB)).findings
    assert finding.message == "A_MUL_B 10030: expected output tensor 74 in L0C, found it in UB"
    assert (finding.loc, finding.function) == ("kernels.py:29", f"{KERNEL}_5")


def test_op_cycle_has_witness(run_check):
    [finding] = run_check(DumpEditor().edit_op(10037, ioperands=[74])).findings
    assert finding.found == "VIEW 10037 -> %71 -> VIEW 10029 -> %72 -> A_MUL_B 10030 -> %74 -> VIEW 10037"


def test_subgraph_cycle_has_witness(run_check):
    [finding] = run_check(make_partitioned_dump().edit_op(10012, ioperands=[71])).findings
    assert [(step.subgraph, step.op, step.tensor) for step in finding.cycle] == [(0, 10012, 71), (1, 10030, 95)]


@pytest.mark.parametrize("seed", range(6))
def test_subgraph_cycles_match_networkx(run_check, seed):
    dump, rng = make_partitioned_dump().edit_header(_total_subgraph_count=12), random.Random(seed)
    operations = dump.function["operations"]
    for op in operations:
        op["subgraphid"] = rng.randrange(12)
    feeds = networkx.DiGraph()
    for reader in operations:
        for tensor in reader["ioperands"]:
            writers = {op["subgraphid"] for op in operations if tensor in op["ooperands"]}
            if reader["subgraphid"] not in writers:
                feeds.add_edges_from((writer, reader["subgraphid"]) for writer in writers)
    cycles = [[step.subgraph for step in finding.cycle] for finding in run_check(dump).findings]
    assert len(cycles) == sum(len(component) > 1 for component in networkx.strongly_connected_components(feeds))
    assert all(networkx.is_path(feeds, [*cycle, cycle[0]]) for cycle in cycles)


def summarize_checks(command):
    return [(result["check"], result["when"], result["pass"], result["ok"]) for result in command.json]


@pytest.fixture
def run_analysis(cli):
    return lambda *arguments: cli("analyze", "process-atomic", *arguments, "--format", "json")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [("pre", "before", "SplitK", True), ("post", "after", "SplitK", True)]),
        (["--check", "post"], [("post", "after", "SplitK", True)]),
        (["--at", "before:SplitK"], [("pre", "before", "SplitK", True)]),
        (["--at", "InsertSync"], [("post", "after", "InsertSync", True)]),
    ],
)
def test_directory_is_checked_before_and_after_pass(run_analysis, options, expected):
    command = run_analysis(SPLITK, *options)
    assert (command.status, summarize_checks(command)) == (0, expected)


def test_process_atomic_pass_name_is_recognized(run_analysis, tmp_path):
    strategy = tmp_path / "computation_graph/Strategy_01_PVC2_OOO"
    for when in ("Before", "After"):
        make_atomic_dump().write_json(get_dump_path(strategy, when, 15, "ProcessAtomic"))
    expected = [("pre", "before", "ProcessAtomic", True), ("post", "after", "ProcessAtomic", False)]
    assert summarize_checks(run_analysis(tmp_path)) == expected


def test_nearest_dumps_are_checked_when_pass_has_none(run_analysis, tmp_path):
    for stage in [
        ("After", 10, "AssignMemoryType"),
        ("After", 12, "RemoveRedundantOp"),
        ("Before", 15, "GraphPartition"),
    ]:
        DumpEditor().write_json(get_dump_path(tmp_path, *stage))
    command = run_analysis(tmp_path)
    assert summarize_checks(command) == [
        ("pre", "after", "RemoveRedundantOp", True),
        ("post", "before", "GraphPartition", False),
    ]
    assert command.status == 1


def test_post_check_skips_function_without_after_dump(run_analysis, tmp_path):
    directory = copy_splitk_example(tmp_path / "output")
    DumpEditor().edit_header(func_magicname="other_20", funcmagic=20, rawname="other").set_memory_space(
        74, UB
    ).write_json(get_dump_path(directory, function="other_20"))
    before, after = run_analysis(directory).json
    assert [(finding["function"], finding["op"]) for finding in before["findings"]] == [("other_20", 10030)]
    assert (after["ok"], after["functions"]) == (True, [f"{KERNEL}_5"])


def test_aborted_compilation_has_only_pre_check(run_analysis):
    command = run_analysis(NO_MEMORY_TYPES)
    assert (command.status, summarize_checks(command)) == (1, [("pre", "before", "SplitK", False)])
    first = command.json[0]["findings"][0]
    assert (first["rule"], first["op"], first["tensor"]) == (4, 10030, 74)


@pytest.mark.parametrize("pattern", ["Pass_04*/After*", "Pass_27*/*ROOT*", "Pass_27*/*LEAF*_00_*"])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_unsupported_stage_exits_with_status_2(run_analysis, tmp_path, pattern, is_renamed):
    command = run_analysis(
        DumpEditor.from_splitk_example(pattern).write_json(tmp_path / "graph.json")
        if is_renamed
        else next(SPLITK.glob(pattern))
    )
    [result] = command.json
    assert (command.status, result["check"], result["ok"], result["findings"]) == (2, None, None, [])
    assert "--check" in result["error"]


def test_check_option_overrides_stage(run_analysis):
    command = run_analysis(SPLITK, "--at", "ExpandFunction", "--check", "pre")
    assert (command.status, {finding["rule"] for finding in command.json[0]["findings"]}) == (1, {4, 7})


@pytest.mark.parametrize(("dump", "expected_check"), [(DumpEditor(), "pre"), (make_partitioned_dump(), "post")])
def test_stage_of_renamed_dump_is_inferred_from_graph(run_analysis, tmp_path, dump, expected_check):
    assert summarize_checks(run_analysis(dump.write_json(tmp_path / "graph.json"))) == [
        (expected_check, None, None, True)
    ]


def test_table_and_csv_list_every_finding(cli):
    table = cli("analyze", "process-atomic", NO_MEMORY_TYPES).out
    assert "kernels.py:29: rule 4: A_MUL_B 10030: expected output tensor 74 in L0C, found no memory type" in table
    rows = csv.DictReader(io.StringIO(cli("analyze", "process-atomic", NO_MEMORY_TYPES, "-f", "csv").out))
    # Four matmuls, and the two inputs and the output of REDUCE_ACC.
    assert [row["rule"] for row in rows] == ["4"] * 4 + ["7"] * 3


def test_other_ir_is_rejected(cli, write_file):
    command = cli("analyze", "process-atomic", write_file("func.func private @f()"))
    assert command.status == 2
    assert "is MLIR" in command.err


@pytest.mark.parametrize(
    "name",
    [
        *("splitk_int8", "splitk_int8_v0.1.2", "splitk_fp16", "matmul", "softmax", "attention", "dynamic_loop"),
        *("reshape_transpose", "unused_matmul", "overlapping_assemble", "big_attention_1k"),
    ],
)
def test_compilation_accepted_by_pypto_has_no_findings(run_analysis, corpus, name):
    command = run_analysis(corpus / "tile" / name)
    assert summarize_checks(command) == [("pre", "before", "SplitK", True), ("post", "after", "SplitK", True)]
    assert (command.status, command.err.count("warning")) == (0, 0)


def test_disabled_pass_fails_post_check(run_analysis, corpus):
    [result] = run_analysis(corpus / "tile/fail_reduce_acc_left").json
    assert (result["check"], [(finding["rule"], finding["op"]) for finding in result["findings"]]) == (
        "post",
        [(14, 10034)],
    )
