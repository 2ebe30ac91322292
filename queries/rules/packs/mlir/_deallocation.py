"""The uses of a buffer that can execute after its deallocation."""

from dataclasses import dataclass
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.call_graph import CallGraph, fetch_call_graph
from explorer.queries.dependence.options import DependenceOptions
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.packs.mlir._parameter_effects import Effect, ParameterAccess, ParameterEffects

FREE_HAZARDS = load_query(__package__, "_free_hazards.cypher")
# The rules' `examines`. Some other ops with a `free` effect are ordered by fences or reference counts.
EXAMINED_OPS = ("memref.dealloc", "memref.realloc", "gpu.dealloc", "fir.freemem", "ttg.local_dealloc")


@dataclass(frozen=True)
class UseAfterFree:
    """`is_certain` is false if conditions, aliasing or an undescribed op determine whether the use is an error.

    `free_description` completes the phrase "was freed …".
    """

    element_id: str
    is_deallocation: bool
    is_certain: bool
    free_description: str


class _Hazard(NamedTuple):
    body: int
    source_order: int
    source_line: int | None
    is_call: bool
    source_operand: int
    target_id: str
    target_order: int
    target_mode: str
    target_operand: int
    relation: str | None
    is_possible: bool


def find_uses_after_free(scope: Scope) -> list[UseAfterFree]:
    """Return each such op with its most certain free: once as a use, once as a deallocation, or both."""
    hazards, accesses = FREE_HAZARDS.fetch_one(
        scope.database, tuple[list[_Hazard], list[ParameterAccess]], units=scope.unit_ids, frees=EXAMINED_OPS
    )
    has_calls = any(hazard.is_call or hazard.target_mode == "pass" for hazard in hazards)
    effects = ParameterEffects(fetch_call_graph(scope, DependenceOptions()) if has_calls else CallGraph({}), accesses)
    uses: dict[tuple[str, bool], UseAfterFree] = {}
    for hazard in hazards:
        source_effect = Effect.MAY_FREE | Effect.MUST_FREE
        target_effect = source_effect if hazard.target_mode == "free" else Effect.USES
        if hazard.is_call:
            source_effect = effects.get_effect(hazard.body, hazard.source_order, hazard.source_operand)
        if Effect.MAY_FREE not in source_effect:
            continue
        if hazard.target_mode == "pass":
            target_effect = effects.get_effect(hazard.body, hazard.target_order, hazard.target_operand)
        is_freed = Effect.MUST_FREE in source_effect and hazard.relation is not None and not hazard.is_possible
        for is_deallocation, certain_effect, possible_effect in (
            (False, Effect.USES, Effect.MAY_USE),
            (True, Effect.MUST_FREE, Effect.MAY_FREE),
        ):
            if target_effect & (certain_effect | possible_effect):
                is_certain, key = is_freed and certain_effect in target_effect, (hazard.target_id, is_deallocation)
                if key not in uses or is_certain > uses[key].is_certain:
                    uses[key] = UseAfterFree(*key, is_certain, _describe_free(hazard, source_effect))
    return list(uses.values())


def _describe_free(hazard: _Hazard, effect: Effect) -> str:
    location = f"{'by the call ' * hazard.is_call}on line {hazard.source_line}"
    if Effect.MUST_FREE not in effect:
        return f"{location}, if the callee frees it"
    if hazard.relation == "repeats":
        return "by the loop's previous iteration"
    if hazard.relation == "selected":
        return f"{location}, if the select chooses it"
    if hazard.relation is None and hazard.is_possible:
        return f"{location}, if that line runs and frees the same buffer"
    return location if hazard.relation == "dominates" else f"{location}, if that line runs"
