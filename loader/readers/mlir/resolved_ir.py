"""Ops and blocks whose value names are resolved to nodes. The edges of a unit are derived from them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.loader.readers.mlir.op_descriptors import OpDescriptor

UNDEFINED = -1  # The node of a value that has no definition.


@dataclass(slots=True)
class ResolvedOp:
    """An op. `operands` has the defining node of each operand, in operand order, and `results` each result's node."""

    node: int
    descriptor: OpDescriptor
    operands: list[int]
    results: list[int]
    # The remaining fields are set only where they apply.
    outs: list[int] | None = None  # The operand numbers in an `outs` clause.
    regions: list[list["ResolvedBlock"]] | None = None
    successors: list["Successor"] | None = None
    global_buffer: int | None = None  # The `Buffer` node of the global that the op accesses.
    captured_operands: list[int] | None = None  # The operand number of each argument, if the header pairs them all.


@dataclass(slots=True)
class ResolvedBlock:
    node: int
    arguments: list[int] = field(default_factory=list)
    last_op: ResolvedOp | None = None


class Successor(NamedTuple):
    """A branch target, with the numbers of the operands that are printed after its label."""

    block: ResolvedBlock
    operand_numbers: list[int]


@dataclass
class ResolvedUnit:
    """The ops of one unit in source order, and the type of each node that is a value."""

    ops: list[ResolvedOp] = field(default_factory=list)
    value_types: dict[int, str | None] = field(default_factory=dict)
