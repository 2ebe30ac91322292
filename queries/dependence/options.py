"""The settings and the basic types of a dependence query."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

NodeId = tuple[int, int]  # A node's owner and order.


class Seed(NamedTuple):
    """A node at which a traversal starts or resumes."""

    element_id: str
    owner: int
    order: int

    @property
    def node_id(self) -> NodeId:
        return self.owner, self.order


class DependenceKind(StrEnum):
    OPERAND = "operand"
    MEMORY = "memory"
    CONTROL = "control"
    CALL = "call"


class Certainty(StrEnum):
    """A possible dependence needs an undescribed op, code without a body, an unknown address, aliasing or a race."""

    CERTAIN = "certain"
    POSSIBLE = "possible"


@dataclass(frozen=True, kw_only=True)
class DependenceOptions:
    """`stop_nodes` are reached but not expanded, and `excluded_nodes` are not entered. Both hold element ids.

    Without `calls`, every callee is treated as if it had no body. Without `reaches_calls`, the caller has
    proved that the traversal meets no call and no memory, so neither is fetched.
    """

    forward: bool = True
    memory: bool = True
    control: bool = True
    calls: bool = True
    reaches_calls: bool = True
    assume_noalias: bool = False
    max_depth: int | None = None
    stop_nodes: frozenset[str] = frozenset()
    excluded_nodes: frozenset[str] = frozenset()
