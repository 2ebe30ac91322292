"""TVM TIR's profile."""

from explorer.queries.ir.profile import IRProfile
from explorer.queries.ir.tir.op_details import add_tir_details

PROFILE = IRProfile(
    has_cfg=True,
    has_subgraphs=False,
    has_stable_op_ids=False,
    has_open_op_set=False,
    has_memory_facts=True,
    has_write_target_operands=False,
    has_mentions_without_uses=True,
    has_split_inputs=False,
    has_sparse_dumps=False,
    has_per_function_dumps=False,
    value_preserving_casts=(),
    leading_induction_loops=(),
    alias_ops=(),
    future_types=(),
    find_launch_arguments=lambda text, operand_count, parameter_types: range(operand_count),
    declared_boundary=None,
    annotate_op_tree=add_tir_details,
)
