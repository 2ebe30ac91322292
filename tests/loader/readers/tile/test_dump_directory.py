"""PyPTO output directories as pipelines, and the IR-independent commands on them."""

import pytest

from explorer.core.files import InputFile
from explorer.loader.readers.tile.dump_directory import group_dumps
from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.tile_dumps import FIXTURES, KERNEL, SPLITK, DumpEditor, copy_splitk_example, get_dump_path

TILE_GRAPH, ROOT_GRAPH, ZEROS_LEAF, MATMUL_LEAF = (
    f"{KERNEL}_{suffix}" for suffix in ("5", "root_7", "leaf0_8", "leaf1_9")
)
SPLITK_DUMP_NAME = "Pass_14_SplitK/Before_014_SplitK_f_5.json"


def list_pass_order(*names):
    """Return a label such as "before SplitK" for each dump group, or None for program.json."""
    groups = group_dumps([InputFile(name, name, b"") for name in sorted(names)])
    return [group.pass_name and f"{group.when} {group.pass_name}" for group in groups]


@pytest.mark.parametrize("prefix", ["", "computation_graph/Strategy_00_PVC2_OOO/"])
def test_passes_are_sorted_in_execution_order(prefix):
    dumps = [
        "Pass_00_DynAttrToStatic/After_000_DynAttrToStatic_f_5.json",
        "Pass_00_LoopUnroll/After_000_LoopUnroll_PROGRAM_ENTRY.json",
        "Pass_00_RemoveRedundantReshape/After_000_RemoveRedundantReshape_f_5.json",
        "Pass_100_Late/After_100_Late_f_5_ROOT.json",
        "Pass_14_SplitK/After_014_SplitK_f_5.json.xz",
        "Pass_14_SplitK/After_014_SplitK_f_5.tifwkgr",
        SPLITK_DUMP_NAME,
        "f_5/Begin_TileGraph.json",
    ]
    assert list_pass_order(*[prefix + name for name in dumps], "program.json", "topo.json", "Cost/program.json") == [
        *("after LoopUnroll", "after RemoveRedundantReshape", "before SplitK", "after SplitK", "after Late"),
        *(None, "after DynAttrToStatic"),
    ]


def test_stage_dumps_are_used_without_pass_dumps():
    names = ["Begin_BlockGraph_0", "Begin_BlockGraph_1", "Begin_TileGraph", "End_TensorGraph"]
    assert list_pass_order(*[f"f_5/{name}.json" for name in names]) == [
        *("after TensorGraph", "before TileGraph", "before BlockGraph")
    ]


@pytest.mark.parametrize(
    ("names", "is_pipeline"),
    [
        (["Before_014_SplitK_f_5.json", "After_014_SplitK_f_5.json"], True),
        ([f"output_1/{SPLITK_DUMP_NAME}", f"output_2/{SPLITK_DUMP_NAME}"], False),
        ([f"output_1/{SPLITK_DUMP_NAME}", "kernel.mlir"], False),
        (["good/Before_014_SplitK_f_5.json", "bad/Before_014_SplitK_f_5.json"], False),
        (["Before_014_SplitK_f_5.json", "After_010_AssignMemoryType_g_5.json"], False),
        (["program.json", "kernel.mlir"], False),
    ],
)
def test_pipeline_requires_single_compilation(names, is_pipeline):
    assert bool(list_pass_order(*names)) == is_pipeline


def test_output_directories_load_as_separate_programs(cli, tmp_path):
    for name in ("output_1", "output_2"):
        DumpEditor().write_json(get_dump_path(tmp_path / name))
        (tmp_path / name / "topo.json").write_text('{"funcmagic": 5}')
    assert [row["name"] for row in cli("load", tmp_path, "-f", "json").json] == ["output_1", "output_2"]


def test_unchanged_function_is_stored_once(graph, tmp_path):
    DumpEditor().write_json(get_dump_path(tmp_path))
    DumpEditor().edit_header(_funcid=99, _opseed=20000).write_json(get_dump_path(tmp_path, "After"))
    DumpEditor().set_memory_space(74, 0).write_json(get_dump_path(tmp_path, "After", 15, "GraphPartition"))
    program = graph.load(tmp_path)
    assert (program.info.functions, [module.changed for module in program.modules()]) == (2, [True, False, True])


def test_empty_dump_error_names_file(cli, tmp_path):
    DumpEditor().write_json(get_dump_path(tmp_path))
    get_dump_path(tmp_path, "After").touch()
    result = cli("load", tmp_path)
    assert result.status == 2
    assert f"After_014_SplitK_{TILE_GRAPH}.json:1: error: the dump is truncated" in result.err


def test_leaf_is_removed_when_root_no_longer_lists_it(graph, tmp_path):
    directory = copy_splitk_example(tmp_path / "output", exclude=["Pass_00*", "program*"])
    root = DumpEditor.from_splitk_example("Pass_34*/After*ROOT*").edit_header(programs=[9])
    root.write_json(get_dump_path(directory, "After", 35, "Merge", "f_ROOT"))
    names = {count.name for count in graph.load(directory).stats()}
    assert ("VEC_DUP" in names, "A_MUL_B" in names) == (False, True)


@pytest.mark.parametrize("path", [SPLITK, SPLITK / "program.json.xz"])
def test_stats_excludes_superseded_tile_graph(graph, path):
    def count_matmuls(**options):
        return next(count.count for count in graph.load(path).stats(**options) if count.name == "A_MUL_B")

    # The tile graph has two matmuls, whose subgraphs share one leaf.
    assert (count_matmuls(), count_matmuls(function=TILE_GRAPH)) == (1, 2)


def test_stats_counts_tile_graph_without_leaves(graph):
    [path] = SPLITK.glob("Pass_34*/After*_5.json.xz")
    assert sum(count.count for count in graph.load(path).stats()) == 20


def list_count_changes(cli, *options):
    return [(row["pass"], row["count"]) for row in cli("history", SPLITK, *options, "-f", "json").json]


def test_history_attributes_no_pass_after_gap(cli):
    assert list_count_changes(cli, "--op", "REDUCE_ACC") == [(None, 1), ("SplitK", 0)]
    assert list_count_changes(cli, "--op", "SYNC_SRC") == [("InsertSync", 6)]
    # GenerateMoveOp created these ops, but the example has no dump of that pass.
    assert list_count_changes(cli, "--op", "COPY_IN") == [(None, 4), ("SubgraphToFunction", 2)]


def test_history_by_type_excludes_raw_tensors(cli):
    # PROGRAM_ENTRY has one such tensor, whose raw tensor has the same type.
    assert list_count_changes(cli, "--type", "64x256xINT8")[0] == (None, 1)


def test_at_option_rejects_missing_before_dump(cli):
    result = cli("stats", SPLITK, "--at", "before:ExpandFunction")
    assert result.status == 2
    assert "doesn't show the IR before ExpandFunction" in result.err


def test_calls_are_linked_across_files(cli):
    rows = cli("calls", SPLITK, "--at", "InsertSync", "-f", "json").json
    assert {(row["caller"], row["callee"], row["count"]) for row in rows} == {
        ("PROGRAM_ENTRY", "TENSOR_splitk_int8_2", 1),
        (ROOT_GRAPH, ZEROS_LEAF, 1),
        (ROOT_GRAPH, MATMUL_LEAF, 2),
    }


def test_slice_enters_leaves(cli):
    rows = cli("slice", f"{SPLITK}:@{ROOT_GRAPH}:#10001", "-f", "json").json
    sliced_ops = {(row["function"], row["name"]) for row in rows}
    assert {(ZEROS_LEAF, "VEC_DUP"), (MATMUL_LEAF, "A_MUL_B")} <= sliced_ops
    assert (ROOT_GRAPH, 10002) not in {(row["function"], row["magic"]) for row in rows}


def test_path_crosses_between_leaves(cli):
    zeros, matmul = f"{SPLITK}:@{ZEROS_LEAF}:#10012", f"{SPLITK}:@{MATMUL_LEAF}:#10045"
    assert (cli("path", zeros, matmul).status, cli("path", matmul, zeros).status) == (0, 1)


def test_diff_reports_changes_of_pass(graph):
    [function] = graph.load(SPLITK).changes(at="SplitK").units
    expected = [("changed", "ASSEMBLE"), ("changed", "ASSEMBLE"), ("removed", "REDUCE_ACC")]
    assert sorted((op.change, op.name) for op in function.ops) == expected


def test_show_prints_graph_after_file_is_deleted(cli, tmp_path):
    path = DumpEditor().write_json(tmp_path / "gone.json")
    cli("load", path)
    path.unlink()
    lines = cli("show", "gone.json").out.splitlines()
    assert len(lines) == 1 + 24
    assert (
        lines[-1] == "  #10034 %21 = REDUCE_ACC %98, %97 {atomic_add=1} : 64x64xINT32 in DEVICE_DDR  // kernels.py:29"
    )


def test_in_place_calls_form_no_cycle(graph, cli, tmp_path):
    root = (
        DumpEditor.from_splitk_example("Pass_27*/*ROOT*")
        .edit_op(10001, ioperands=[19, 21, 95])
        .edit_op(10002, ioperands=[19, 21, 95])
    )
    path = root.write_json(tmp_path / "root.json")
    assert graph.load(path).loops().dependence_cycles == []
    assert 10002 in {row["magic"] for row in cli("slice", f"{path}:#10001", "-f", "json").json}


def test_root_graph_cycle_is_detected(graph, tmp_path):
    path = (
        DumpEditor.from_splitk_example("Pass_27*/*ROOT*")
        .edit_op(10000, ioperands=[21])
        .write_json(tmp_path / "root.json")
    )
    [cycle] = graph.load(path).loops().dependence_cycles
    assert [op.magic for op in cycle.members] == [10000, 10001, 10002]


def test_loops_reports_loop_functions(graph):
    loops = graph.load(FIXTURES / "dynamic_loop.json.xz").loops().structured
    assert [(loop.variable, loop.trip_count) for loop in loops] == [("loop_idx_0", 1), ("i", None)]


@pytest.mark.parametrize("case", load_corpus_cases("stats", "tile/"))
def test_stats_matches_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    assert {row["name"]: row["count"] for row in cli(*command).json} == case["answer"]["counts"]


@pytest.mark.parametrize("case", load_corpus_cases("slice", "tile/"))
def test_slice_matches_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    magics = {row["magic"] for row in cli(*command).json}
    assert magics >= set(case["answer"]["must_magic"])
    assert not magics & set(case["answer"]["must_not_magic"])


@pytest.mark.parametrize("case", load_corpus_cases("history", "tile/"))
def test_history_matches_corpus(cli, corpus, case):
    [command], expected = build_case_commands(case, corpus), case["answer"]
    rows = cli(*command).json
    actual = [(row["pass"], row["count"] - row["added"] + row["removed"], row["count"]) for row in rows if row["pass"]]
    assert actual == [(change["pass"], change["before"], change["after"]) for change in expected["changes"]]
    assert rows[0]["pass"] == expected["first_pass"]
    assert (rows[-1]["pass"] if not rows[-1]["count"] else None) == expected["last_removed_by"]
