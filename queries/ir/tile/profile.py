"""The profile of PyPTO tile graphs."""

from explorer.queries.ir.profile import BoundaryFragments, IRProfile
from explorer.queries.ir.tile.op_details import add_tile_details

# A function lists its incasts and outcasts by magic, and may list a tensor more than once.
_BOUNDARY = BoundaryFragments(
    parameters="""COLLECT {
      WITH callee WHERE callee.incasts IS NOT NULL
      MATCH (callee)-[:CONTAINS]->(:Block)-[:CONTAINS]->(tensor:Tensor {incast: true})
      UNWIND [index IN range(0, size(callee.incasts) - 1) WHERE callee.incasts[index] = tensor.magic] AS position
      RETURN [elementId(tensor), tensor.owner, tensor.order] ORDER BY position
    }""",
    results="""COLLECT {
      WITH callee WHERE callee.outcasts IS NOT NULL
      MATCH (callee)-[:CONTAINS]->(:Block)-[:CONTAINS]->(tensor:Tensor {outcast: true})
      UNWIND [index IN range(0, size(callee.outcasts) - 1) WHERE callee.outcasts[index] = tensor.magic] AS position
      RETURN [position, elementId(tensor), tensor.owner, tensor.order]
    }""",
    seeds="""
      MATCH (selected:Function)-[:CONTAINS*..2]->(seed:Tensor)
      WHERE CASE WHEN $forward THEN seed.incast ELSE seed.outcast END
      RETURN seed""",
    is_output="coalesce(node.outcast, false)",
)

PROFILE = IRProfile(
    has_cfg=False,
    has_subgraphs=True,
    has_stable_op_ids=True,
    has_open_op_set=False,
    has_memory_facts=False,
    has_write_target_operands=False,
    has_mentions_without_uses=False,
    has_split_inputs=False,
    has_sparse_dumps=True,
    has_per_function_dumps=True,
    value_preserving_casts=(),
    leading_induction_loops=(),
    alias_ops=(),
    future_types=(),
    find_launch_arguments=lambda text, operand_count, parameter_types: range(operand_count),
    declared_boundary=_BOUNDARY,
    annotate_op_tree=add_tile_details,
)
