"""The scheduling and memory properties of tile ops and their tensors, as details of the ops."""

from collections.abc import Mapping, Sequence

from explorer.queries.ir.op_tree_node import OpDetail, OpTreeNode

_FUNCTION_PROPERTIES = ("subgraphs", "lower", "upper", "step", "unroll")
_OP_PROPERTIES = ("subgraph", "core", "latency", "tile_vec", "tile_cube", "in_param_loc", "out_param_loc")
_TENSOR_PROPERTIES = (
    *("type", "space", "space_tobe", "offset", "dyn_offset", "valid_shape", "dyn_valid_shape"),
    *("boundary", "mem_range", "life_range", "need_alloc", "storage_start", "storage_length", "raw_type"),
)


def add_tile_details(nodes: Sequence[OpTreeNode]) -> None:
    """Add details to the ops in `nodes`, whose first element is the function.

    A diff lists only ops, so a tensor's properties go to its producers or, if it has none, to its consumers.
    """
    function_properties = nodes[0].properties
    boundary_positions = {
        boundary: {magic: str(position) for position, magic in enumerate(function_properties[boundary])}
        for boundary in ("incasts", "outcasts")
    }
    output_indices: dict[OpTreeNode, int] = {}
    for node in nodes:
        if "Tensor" in node.labels:
            for producer in node.inputs:
                output_indices[producer] = output_indices.get(producer, -1) + 1
                _add_tensor_details(producer, node, f" of output {output_indices[producer]}", boundary_positions)
        elif node.is_op:
            _copy_properties(node, node, _OP_PROPERTIES if node.parent else _FUNCTION_PROPERTIES)
            for operand_index, tensor in enumerate(node.inputs):
                if not tensor.inputs:
                    _add_tensor_details(node, tensor, f" of input {operand_index}", boundary_positions)


def _add_tensor_details(
    op: OpTreeNode, tensor: OpTreeNode, suffix: str, boundary_positions: Mapping[str, Mapping[int, str]]
) -> None:
    _copy_properties(op, tensor, _TENSOR_PROPERTIES, suffix)
    for boundary, positions in boundary_positions.items():
        if position := positions.get(tensor.properties["magic"]):
            op.details[f"place among the {boundary}{suffix}"] = OpDetail(position, position)


def _copy_properties(op: OpTreeNode, source: OpTreeNode, names: Sequence[str], suffix: str = "") -> None:
    for name in names:
        if (value := source.properties.get(name)) is not None:
            op.details[name + suffix] = OpDetail(str(value), str(value))
