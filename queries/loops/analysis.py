"""All loops and cycles of a scope."""

from dataclasses import dataclass

from explorer.queries.loops.control_flow import BlockInfo, find_branch_loops
from explorer.queries.loops.cycles import DependenceCycle, Recursion, find_dependence_cycles, find_recursions
from explorer.queries.loops.structured import StructuredLoop, fetch_structured_loops
from explorer.queries.node_selectors.resolver import fetch_units
from explorer.queries.programs.scope import Scope


@dataclass(frozen=True)
class ControlFlowLoop:
    """A cycle of branches. An irreducible one has several `headers`, of which `header` is the first."""

    function: str | None
    line: int | None
    header: str
    header_line: int | None
    depth: int
    blocks: list[str]
    irreducible: bool
    headers: list[str]
    form: str = "control-flow"


@dataclass(frozen=True)
class Loops:
    """Each list is in source order. A depth counts both structured and control-flow loops."""

    structured: list[StructuredLoop]
    control_flow: list[ControlFlowLoop]
    recursion: list[Recursion]
    dependence_cycles: list[DependenceCycle]


def find_loops(scope: Scope) -> Loops:
    """Return the loops and cycles of every kind in `scope`."""
    return Loops(
        structured=list(fetch_structured_loops(scope).values()),
        control_flow=_find_control_flow_loops(scope),
        recursion=find_recursions(scope),
        dependence_cycles=find_dependence_cycles(scope),
    )


def _find_control_flow_loops(scope: Scope) -> list[ControlFlowLoop]:
    if not (loops := find_branch_loops(scope.database, scope.unit_ids)):
        return []
    function_names = {unit.id: unit.symbol for unit in fetch_units(scope)}
    results = [
        ControlFlowLoop(
            function=function_names[loop.unit_id],
            line=loop.headers[0].line,
            header=_format_block_name(loop.headers[0]),
            header_line=loop.headers[0].line,
            depth=loop.headers[0].loop_depth,
            blocks=list(map(_format_block_name, loop.blocks)),
            irreducible=len(loop.headers) > 1,
            headers=list(map(_format_block_name, loop.headers)),
        )
        for loop in loops
    ]
    return sorted(results, key=lambda loop: loop.line or 0)


def _format_block_name(block: BlockInfo) -> str:
    return block.name or f"^bb{block.index}"
