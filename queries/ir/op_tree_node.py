"""The in-memory records on which ops are matched and compared, and which `IRProfile` hooks annotate."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class OpDetail(NamedTuple):
    """A property that makes two matched ops differ, but plays no part in matching them.

    `canonical_text` is `text` without value names, and `references` are the nodes that those names denote.
    A detail that `is_optional` is compared only if both ops have it.
    """

    text: str
    canonical_text: str
    references: tuple["OpTreeNode", ...] = ()
    is_optional: bool = False


@dataclass(eq=False)
class OpTreeNode:
    """An op, block or value. `signature` identifies its content, independent of its name, inputs and position."""

    labels: list[str]
    properties: Mapping[str, Any]
    signature: Hashable
    parent: "OpTreeNode | None" = None
    children: list["OpTreeNode"] = field(default_factory=list)
    inputs: list["OpTreeNode"] = field(default_factory=list)
    details: dict[str, OpDetail] = field(default_factory=dict)

    @property
    def is_op(self) -> bool:
        return "Op" in self.labels or "Function" in self.labels

    @property
    def is_constant(self) -> bool:
        return self.properties.get("role") == "constant" and not self.inputs

    @property
    def is_size(self) -> bool:
        return "Size" in self.labels
