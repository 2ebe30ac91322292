"""Why a step of a path is only possible, and what would settle it."""

from collections.abc import Collection, Mapping, Sequence

from explorer.queries.dependence.aliasing import Hazard
from explorer.queries.dependence.call_graph import CallSite
from explorer.queries.dependence.options import DependenceKind, NodeId
from explorer.queries.dependence.results import DependenceStep
from explorer.queries.dependence.search import Overlap

_DESCRIBE_OP = "Describing its effects in a dialect file (--dialect) would settle it."
_DEFINE_CALLEE = "Loading the callee's definition, or describing the call in a dialect file, would settle it."


def explain_doubt(
    steps: tuple[DependenceStep, DependenceStep],
    overlaps: Sequence[Overlap],
    undescribed_ops: Collection[NodeId],
    calls: Mapping[NodeId, CallSite],
) -> str:
    """Explain the dependence between consecutive `steps`. `calls` are the external and inexact ones."""
    external_calls = {
        node_id for step in steps if (node_id := (step.owner, step.order)) in calls and calls[node_id].is_external
    }
    for step in steps:
        if (site := calls.get((step.owner, step.order))) and not site.is_external:
            if site.is_deferred:
                return f"{_format_step(step)} starts work that may access memory after the call has returned."
            return f"{_format_step(step)} may unwind early, or run another definition than the one that is loaded."
    hazards = {overlap.alias_class for overlap in overlaps}
    endpoints = [endpoint for overlap in overlaps for endpoint in (overlap.sender, overlap.receiver)]
    objects = list(dict.fromkeys(endpoint.memory_object for endpoint in endpoints if endpoint.memory_object))
    names = " and ".join(dict.fromkeys(memory_object.name for memory_object in objects))
    if steps[1].kind == "size":
        return f"The shape of {_format_step(steps[0])} may determine {steps[1].name}."
    if steps[1].via == DependenceKind.CONTROL and (steps[1].owner, steps[1].order) in external_calls:
        return f"{_format_step(steps[1])} has no known callee body, and may have side effects. {_DEFINE_CALLEE}"
    if steps[1].via == DependenceKind.CONTROL and steps[0].owner == steps[1].owner and not hazards:
        return f"An undescribed op may let {_format_step(steps[0])} decide {_format_step(steps[1])}. {_DESCRIBE_OP}"
    for step, verb in zip(steps, ("write", "read"), strict=True):
        action = f"may {verb} {names or 'the memory that it is given'}"
        if len(objects) > 1:
            action = f"may {verb} memory that {names} share"
        if hazards and not names:
            action = f"may {verb} state that is not in the IR"
        elif steps[0].owner != steps[1].owner and not hazards:
            action = f"may call @{steps[verb == 'write'].function}"
        if (step.owner, step.order) in undescribed_ops:
            return f"{_format_step(step)} is undescribed, and {action}. {_DESCRIBE_OP}"
        if (step.owner, step.order) in external_calls and steps[0].owner != steps[1].owner and not hazards:
            return f"{_format_step(step)} {action}. Its target or its arguments are known only at run time."
        if (step.owner, step.order) in external_calls:
            return f"{_format_step(step)} has no known callee body, and {action}. {_DEFINE_CALLEE}"
    source, target = map(_format_step, steps)
    if hazards & {Hazard.EXTERNAL_ARGUMENT, Hazard.PUBLIC_GLOBAL} and Hazard.UNKNOWN_ADDRESS not in hazards:
        return (
            f"{names} may alias, so {target} may read what {source} writes. "
            "A noalias attribute, or --assume-noalias, would settle it."
        )
    if hazards:
        is_external = any(memory_object.kind == "pointee" for memory_object in objects)
        remedy = "--assume-noalias, or dialect" if is_external else "Dialect"
        return (
            f"{target} may read what {source} writes, because the addresses of {names} cannot be compared. "
            f"{remedy} data for the ops that produce those pointers, may settle it."
        )
    return f"{target} may read what {source} writes in another thread. A barrier between them would order them."


def _format_step(step: DependenceStep) -> str:
    return f"{step.name} on line {step.line}" if step.line else str(step.name)
