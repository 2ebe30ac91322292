"""The properties by which IRs differ. Generic code tests these, and never an IR's name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from explorer.core.ir import IRS
from explorer.queries.ir.op_tree_node import OpTreeNode


@dataclass(frozen=True, kw_only=True)
class BoundaryFragments:
    """Cypher fragments for functions that declare their inputs and outputs without arguments and return ops."""

    parameters: str
    """A list expression over `callee`: [element id, owner, order] of each input, in positional order."""

    results: str
    """A list expression over `callee`: [position, element id, owner, order] of each output."""

    seeds: str
    """A query over the function `selected` that returns as `seed` its inputs if `$forward`, or else its outputs."""

    is_output: str
    """A predicate, never null, that tests whether `node` is an output of its function."""


@dataclass(frozen=True, kw_only=True)
class IRProfile:
    """The capabilities and hooks of one IR. No field has a default, so a new IR must decide each of them."""

    has_cfg: bool
    """Function bodies consist of blocks, related by branches or nesting. Otherwise a body is a dataflow graph."""

    has_subgraphs: bool
    """A function's ops may be partitioned into `Subgraph` nodes."""

    has_stable_op_ids: bool
    """An op keeps its `magic` from pass to pass within one program."""

    has_open_op_set: bool
    """Dialect data describes the ops, so an op with neither `effects` nor a `role` has unknown semantics."""

    has_memory_facts: bool
    """The loader records `MemoryObject` nodes. Otherwise memory dependences are `WRITES` edges, and calls are pure."""

    has_write_target_operands: bool
    """The storage that an op writes is also one of its operands. Otherwise only a `WRITES` edge names it."""

    has_mentions_without_uses: bool
    """An op's text may name a value that does not flow to it, as TIR's `T.reads` does."""

    has_split_inputs: bool
    """One log may hold a run of the same pipeline for each chunk of a split input file."""

    has_sparse_dumps: bool
    """A pipeline's dumps may omit any pass, so an adjacent dump cannot substitute for a missing one."""

    has_per_function_dumps: bool
    """Each function is dumped separately, so a module may carry over functions that its pass never reached."""

    value_preserving_casts: tuple[str, ...]
    """Names of ops that convert an integer without changing a value that fits the result type."""

    leading_induction_loops: tuple[str, ...]
    """Names of loops whose first block argument is the induction variable, although the graph does not mark it."""

    alias_ops: tuple[str, ...]
    """Names of module-level ops whose symbol stands for the address that their region returns."""

    future_types: tuple[str, ...]
    """Names of the result types of calls whose work may continue after they return."""

    find_launch_arguments: Callable[[str, int, Sequence[str | None]], Sequence[int] | None]
    """Given a launch's text, its operand count and the kernel's parameter types, return the operand number of each
    parameter that has one. Return None if the text does not determine them."""

    declared_boundary: BoundaryFragments | None
    """None if entry block arguments and return ops are a function's only inputs and outputs."""

    annotate_op_tree: Callable[[Sequence[OpTreeNode]], None]
    """Add the IR's own signatures, inputs and details to the nodes of one unit, which are sorted by `order`."""


def get_ir_profile(ir_name: str) -> IRProfile:
    """Return the profile of `ir_name`, a key of `IRS`. Its module is imported on first use."""
    profile: IRProfile = import_module(IRS[ir_name].profile_module).PROFILE
    return profile
