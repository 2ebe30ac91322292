"""MLIR's profile, and the op lists that dialect data cannot express."""

from explorer.queries.ir.mlir.launch_arguments import find_launch_arguments
from explorer.queries.ir.mlir.printed_operands import add_printed_operands
from explorer.queries.ir.profile import IRProfile

PROFILE = IRProfile(
    has_cfg=True,
    has_subgraphs=False,
    has_stable_op_ids=False,
    has_open_op_set=True,
    has_memory_facts=True,
    has_write_target_operands=True,
    has_mentions_without_uses=False,
    has_split_inputs=True,
    has_sparse_dumps=False,
    has_per_function_dumps=False,
    value_preserving_casts=("arith.index_cast", "arith.extsi", "arith.bitcast", "fir.convert"),
    # Its flag is both loop-carried and the loop's condition, which dialect data cannot express. So no edge
    # distinguishes its induction variable from its other arguments.
    leading_induction_loops=("fir.iterate_while",),
    alias_ops=("llvm.mlir.alias",),
    future_types=("!async.token", "!async.value"),
    find_launch_arguments=find_launch_arguments,
    declared_boundary=None,
    annotate_op_tree=add_printed_operands,
)
