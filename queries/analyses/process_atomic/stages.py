"""Determines which check applies to a dump: from the pass in its file name if possible, or else from its graph."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.catalog import ModuleInfo

FUNCTIONS = load_query(__package__, "functions.cypher")
PASS_NAMES = ("ProcessAtomic", "SplitK")


class CheckStage(IntEnum):
    """The check that applies. None does at `EARLY`: without memory types, correct graphs fail the pre-check."""

    EARLY = 0
    PRE = 1
    POST = 2


_EARLY_PASSES = (
    *("LoopUnroll", "InferTensorFormat", "RemoveRedundantReshape", "AutoCast", "InferMemoryConflict"),
    *("RemoveUndrivenView", "ExpandFunction", "MergeViewAssemble", "SplitReshape", "SplitRawTensor"),
    *("SplitLargeFanoutTensor", "DuplicateOp"),
)
# The stages before and after each pass. Later passes need no entry, because their graphs have subgraphs.
_STAGES_BY_PASS = {
    **dict.fromkeys(_EARLY_PASSES, (CheckStage.EARLY, CheckStage.EARLY)),
    "AssignMemoryType": (CheckStage.EARLY, CheckStage.PRE),
    **dict.fromkeys(
        ("InferDiscontinuousInput", "RemoveRedundantOp", "InsertOpForViewAssemble"), (CheckStage.PRE, CheckStage.PRE)
    ),
    **dict.fromkeys(PASS_NAMES, (CheckStage.PRE, CheckStage.POST)),
    "GraphPartition": (CheckStage.POST, CheckStage.POST),
}


class TileFunctionSummary(NamedTuple):
    """A row of functions.cypher. `has_memory_types` is None unless it was requested."""

    id: int
    name: str
    graph_kind: str
    subgraph_count: int
    incast_count: int
    outcast_count: int
    op_counts: list[int]
    has_memory_types: bool | None


@dataclass(frozen=True)
class CheckTarget:
    """A module, and the functions to check in it: its tile graphs, or all of its functions if it has none.

    `stage` is None if the module has no tile graph and its pass does not determine the stage.
    """

    module: ModuleInfo
    stage: CheckStage | None
    functions: list[TileFunctionSummary]


def get_pass_stage(module: ModuleInfo) -> CheckStage | None:
    """Return the stage that the pass of `module` implies, if any."""
    stages = _STAGES_BY_PASS.get(module.pass_ or "")
    return stages[module.when == "after"] if stages else None


def fetch_check_target(database: Database, module: ModuleInfo, *, include_all_stages: bool = False) -> CheckTarget:
    """Return the stage and the functions of `module`.

    An aborted compilation may leave functions at different stages. Only those at the latest stage are returned, unless
    `include_all_stages` is set.
    """
    pass_stage = get_pass_stage(module)
    functions = FUNCTIONS.fetch_value(
        database, list[TileFunctionSummary], module=module.element_id, check_memory_types=pass_stage is None
    )
    tile_graphs = [function for function in functions if function.graph_kind == "tile"]
    if pass_stage is not None or not tile_graphs:
        return CheckTarget(module, pass_stage, tile_graphs or functions)
    stage = max(map(_infer_stage, tile_graphs))
    selected = [function for function in tile_graphs if include_all_stages or _infer_stage(function) == stage]
    return CheckTarget(module, stage, selected)


def _infer_stage(function: TileFunctionSummary) -> CheckStage:
    if function.subgraph_count > 0:
        return CheckStage.POST
    return CheckStage.PRE if function.has_memory_types else CheckStage.EARLY
