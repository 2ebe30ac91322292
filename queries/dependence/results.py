"""The nodes that a traversal reaches, as result records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit
from explorer.queries.programs.scope import Scope

STEPS = load_query(__package__, "steps.cypher")


class NodeDetail(NamedTuple):
    """The data that is fetched only for nodes other than single-line ops. `site` is the op of a `Decision`."""

    labels: list[str]
    text: str | None
    type: str | None
    magic: int | None
    site: int | None


class NodeGroup(NamedTuple):
    """Nodes that one search reached, and that differ only in order and line. Hidden nodes have no `owner`."""

    search_number: int
    owner: int | None
    name: str | None
    loc: str | None
    outer_loc: str | None
    is_undescribed: bool
    orders: list[int]
    lines: list[int]
    details: list[NodeDetail] | None


@dataclass(slots=True)
class DependenceStep:
    """An op, or a value such as an argument. `text` is its line of IR, and `loc` its location in the kernel's source.

    For inlined code, `outer_loc` is the location of the outermost call.
    """

    name: str | None
    line: int | None
    kind: str
    function: str | None
    file: str | None
    text: str | None
    loc: str | None
    outer_loc: str | None
    magic: int | None
    owner: int
    order: int
    start: bool = False
    via: str | None = None  # In a path: the kind of dependence on the previous step.
    possible: bool = False  # It is reached only through a dependence that is not certain.


def create_steps(group: NodeGroup, units: Mapping[int, Unit]) -> list[DependenceStep]:
    """Return a step for each node of `group`. A `Decision` becomes the step of its op."""
    if group.owner is None:
        return []
    unit = units[group.owner]
    name, loc, outer_loc, owner, function, file = (
        group.name,
        group.loc,
        group.outer_loc,
        unit.id,
        unit.symbol,
        unit.file,
    )
    steps = [
        DependenceStep(name, line or None, "op", function, file, None, loc, outer_loc, None, owner, order)
        for order, line in zip(group.orders, group.lines, strict=True)
    ]
    for step, detail in zip(steps, group.details or (), strict=False):
        step.text, step.magic = detail.text, detail.magic
        if detail.site is not None:
            step.order = detail.site
        elif "Op" not in detail.labels:
            step.kind = next((label.lower() for label in detail.labels if label not in ("Value", "Unit")), "value")
            step.text = step.text or " : ".join(filter(None, [step.name, detail.type]))
    return steps


def fetch_node_groups(scope: Scope, element_ids: Iterable[str]) -> Sequence[NodeGroup]:
    """Return one group for each of `element_ids`, in order."""
    ids = list(element_ids)
    return STEPS.fetch_value(scope.database, list[NodeGroup], nodes=ids) if ids else []
