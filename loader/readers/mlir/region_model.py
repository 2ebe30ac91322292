"""How an MLIR op executes its regions, from its dialect data."""

from explorer.loader.dependence.model import Concurrency, RegionKind, RegionModel
from explorer.loader.dependence.unit_index import UnitIndex
from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.addresses import parse_integer

_KINDS = {
    "once": RegionKind.SEQUENCE,
    "branch": RegionKind.BRANCH,
    "loop": RegionKind.LOOP,
    "parallel_loop": RegionKind.LOOP,
    "while": RegionKind.WHILE,
    "parallel": RegionKind.SEQUENCE,
    "async": RegionKind.SEQUENCE,
}
_CONCURRENCY = {"parallel": Concurrency.PARALLEL, "async": Concurrency.ASYNC}


def describe_regions(index: UnitIndex, op: int, semantics: OpSemantics, regions: list[list[int]]) -> RegionModel:
    """Return the model of `op`. Without dialect data, its regions may run in any order, and may exit early."""
    key = semantics.regions or ("loop" if semantics.role == "loop" and len(regions) == 1 else "")
    kind = _KINDS.get(key, RegionKind.ANY)
    if kind is RegionKind.WHILE and len(regions) < 2:
        kind = RegionKind.ANY
    may_skip = {
        RegionKind.BRANCH: len(regions) < 2,
        RegionKind.LOOP: key == "parallel_loop" or not _has_first_iteration(index, op),
        RegionKind.SEQUENCE: key in _CONCURRENCY,
    }.get(kind, True)
    return RegionModel(
        kind,
        () if key in ("once", "async") else _find_conditions(index, op, regions),
        may_skip,
        allows_overwrites=kind is not RegionKind.ANY and key != "parallel_loop",
        concurrency=_CONCURRENCY.get(key, Concurrency.NONE),
    )


def _find_conditions(index: UnitIndex, op: int, regions: list[list[int]]) -> list[int]:
    """Return the operands of `op`, and of the terminators of its regions, that are not merely forwarded."""
    arguments = [argument for blocks in regions for argument in index.list_children(blocks[0], "Argument")]
    receivers = [*arguments, *index.list_children(op, "Result")]
    forwarded = {source for receiver in receivers for source in index.forwarded.get(receiver, ())}
    values, is_undescribed = list(index.operands.get(op, ())), index.get_property(op, "effects") is None
    for blocks in regions:
        for block in blocks:
            last_ops = index.list_children(block, "Op")[-1:]
            if last_ops and index.get_property(last_ops[0], "role") == "yield" and last_ops[0] not in index.children:
                values += index.operands.get(last_ops[0], ())
            elif is_undescribed:  # Its terminators are undescribed too, and any of their operands may be a condition.
                values += [value for last_op in last_ops for value in index.operands.get(last_op, ())]
    deciding = [condition for receiver in receivers for condition in index.conditions.get(receiver, ())]
    return list(dict.fromkeys([value for value in values if value not in forwarded] + deciding))


def _has_first_iteration(index: UnitIndex, loop: int) -> bool:
    """Return whether constant bounds prove that the loop's body executes."""
    operands = index.operands.get(loop, [])

    def evaluate_bound(bound: str) -> int | None:
        if not bound.startswith("#"):
            return parse_integer(bound)
        number = int(bound[1:])
        if number >= len(operands) or operands[number] < 0 or not index.is_constant(operands[number]):
            return None
        value = index.get_property(operands[number], "attr_value")
        return value if type(value) is int else None

    bounds = [
        [evaluate_bound(bound) for bound in index.get_property(loop, name) or ()] for name in ("lower", "upper", "step")
    ]
    return bool(bounds[0]) and all(
        lower is not None and upper is not None and step is not None and 0 <= lower < upper and step > 0
        for lower, upper, step in zip(*bounds, strict=False)
    )
