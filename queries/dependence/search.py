"""The state of one traversal within one function."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from explorer.queries.dependence.aliasing import AliasClass
from explorer.queries.dependence.call_graph import CallSite
from explorer.queries.dependence.invocations import Endpoint, Invocation
from explorer.queries.dependence.options import DependenceKind, Seed
from explorer.queries.dependence.ports import Port, Vertex
from explorer.queries.dependence.results import NodeGroup


class SearchRole(Enum):
    SUMMARY = auto()  # It finds the exits that its entry ports reach.
    CALLEE = auto()  # Its nodes belong to the result, and it does not return.
    ROOT = auto()  # Its nodes belong to the result, and its caller is unknown.


class Overlap(NamedTuple):
    """A dependence between accesses that memory SSA does not link."""

    alias_class: AliasClass
    sender: Endpoint
    receiver: Endpoint


class Cause(NamedTuple):
    """Why a vertex was reached. `summary` is the callee's search and its exit, if the dependence crosses a call."""

    search: "Search"
    vertex: Vertex
    kind: DependenceKind
    is_possible: bool = False
    return_op: Seed | None = None
    overlap: Overlap | None = None
    summary: "tuple[Search, Port] | None" = None


class Expansion(NamedTuple):
    """The arguments of one traversal in Neo4j."""

    seeds: Sequence[Seed]
    cut_edges: Sequence[int]


@dataclass(eq=False)
class Search:
    """`reached` maps the order of each node to the traversal that found it, and `causes` has its seeds and ports.

    `depth` counts the summaries that wait for this one. `subscribers` are the call sites that receive its `exits`.
    """

    invocation: Invocation
    role: SearchRole
    depth: int = 0
    reached: dict[int, Expansion] = field(default_factory=dict)
    causes: dict[Vertex, Cause | None] = field(default_factory=dict)
    pending: dict[int, Seed] = field(default_factory=dict)
    exits: dict[Port, None] = field(default_factory=dict)
    subscribers: list[tuple["Search", Port]] = field(default_factory=list)
    private_summaries: dict[CallSite, "Search"] = field(default_factory=dict)
    remaining_receivers: dict[AliasClass, list[Endpoint]] = field(default_factory=dict)
    entered_sites: dict[CallSite, Port] = field(default_factory=dict)
    groups: list[NodeGroup] = field(default_factory=list)
    nodes_without_group: list[str] = field(default_factory=list)  # Element ids.
    round_count: int = 0
