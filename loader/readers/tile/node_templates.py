"""The labels and properties that similar ops, tensors and raw tensors share. A large graph has few templates."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

from explorer.loader.property_values import to_property_value
from explorer.loader.readers.tile.attributes import AttributeValues, decode_attr
from explorer.loader.readers.tile.format import (
    BITS_BY_DATA_TYPE,
    MemoryTypeRecord,
    OpRecord,
    RawTensorRecord,
    TensorRecord,
    get_data_type_name,
    get_memory_space_name,
)
from explorer.loader.readers.tile.printer import format_attributes, format_type
from explorer.loader.readers.tile.scalars import format_scalars
from explorer.loader.records import NodeTemplate, Properties

_TENSOR_FORMATS = {0: "ND", 1: "NZ"}
_MAX_PROPERTY_NAME_CHARS = 256


class TensorTemplate(NamedTuple):
    """The data that tensors with the same type, window and role share."""

    node_template: NodeTemplate
    type_text: str  # Includes the memory space.
    producer_properties: Properties  # For an op whose only output is this tensor.


class TileOpTemplate(NamedTuple):
    """The data that ops with the same opcode, attributes and output types share."""

    node_template: NodeTemplate
    text_suffix: str  # Follows the operands in the op's text.


def to_properties(values: Mapping[str, Any], prefix: str = "") -> Properties:
    """Convert `values` to Neo4j properties, omitting None. NUL, which Neo4j rejects in a name, is escaped."""
    return {
        (prefix + name).replace("\0", "\\0")[:_MAX_PROPERTY_NAME_CHARS]: to_property_value(value)
        for name, value in values.items()
        if value is not None
    }


def format_source_location(file: str, line: int) -> str | None:
    """Return `file:line`, or None if either is missing."""
    return f"{file}:{line}" if file and line > 0 else None


def create_buffer_template(raw_tensor: RawTensorRecord) -> NodeTemplate:
    values = _compute_type_values(raw_tensor.rawshape, raw_tensor.datatype) | {
        "format": _TENSOR_FORMATS.get(raw_tensor.format, str(raw_tensor.format)),
        "symbol": raw_tensor.symbol or None,
        "original_shape": raw_tensor.ori_rawshape or None,
    }
    return NodeTemplate(("Value", "Buffer"), to_properties(values))


def create_tensor_template(tensor: TensorRecord, datatype: int, is_incast: bool, is_outcast: bool) -> TensorTemplate:
    memory_type = tensor.mem_type or MemoryTypeRecord()
    memory_space = get_memory_space_name(memory_type.asis)
    type_values = _compute_type_values(tensor.shape, datatype) | {"space": memory_space}
    tensor_values = {
        "space_tobe": get_memory_space_name(memory_type.tobe),
        "incast": is_incast,
        "outcast": is_outcast,
        "offset": tensor.offset,
        "valid_shape": tensor.validshape or None,
        "dyn_valid_shape": format_scalars(tensor.dynvalidshape) or None,
        "dyn_offset": format_scalars(tensor.dynoffset) or None,
        "boundary": tensor.subgraph_boundary,
        "need_alloc": tensor.need_alloc or None,
    }
    node_template = NodeTemplate(("Value", "Tensor"), to_properties(type_values | tensor_values))
    type_text = f"{type_values['type']} in {memory_space}" if memory_space else str(type_values["type"])
    return TensorTemplate(node_template, type_text, to_properties(type_values | {"type": None}))


def create_op_template(
    op: OpRecord, outputs: list[TensorTemplate], callee: str | None, condition: str | None
) -> TileOpTemplate:
    """Return the template of `op`. `condition` is the path condition of a call in a loop function."""
    layout, attributes = decode_attr(op.opcode, op.attr) or ("unknown", {"raw": op.attr})
    attributes |= {name: value for name, value in _collect_named_attributes(op).items() if name not in attributes}
    if condition:
        attributes["condition"] = condition
    op_values = {
        "name": op.opcode,
        "dialect": "tile",
        "types": [output.node_template.properties["type"] for output in outputs],
        "loc": format_source_location(op.file, op.line),
        "layout": None if op.attr is None else layout,
        "unreadable": True if op.attr is not None and layout == "unknown" else None,
        "callee": callee,
        "callee_hash": None if op.calleehash is None else str(op.calleehash),
        "role": "call" if op.opcode == "CALL" else None,
        "label": (op.semantic_label.label or None) if op.semantic_label else None,
        "latency": op.latency,
        "tile_vec": (op.tile.vec or None) if op.tile else None,
        "tile_cube": op.tile.cube if op.tile and any(op.tile.cube) else None,
        "in_param_loc": op.in_param_loc or None,
        "out_param_loc": op.out_param_loc or None,
        "in_tokens": op.itokens or None,
        "out_tokens": op.otokens or None,
        "core": op.mix_subgraph_core,
    }
    properties = to_properties(op_values) | to_properties(attributes, "attr_")
    if len(outputs) == 1:
        properties |= outputs[0].producer_properties
    labels = ("Op", "Call") if op.opcode == "CALL" else ("Op",)
    attributes_text = format_attributes(attributes | {"label": op_values["label"]})
    types_text = f" : {', '.join(output.type_text for output in outputs)}" if outputs else ""
    return TileOpTemplate(NodeTemplate(labels, properties), attributes_text + types_text)


def _collect_named_attributes(op: OpRecord) -> AttributeValues:
    attributes = {
        name: value["value"] if isinstance(value, dict) and value.keys() == {"data_type", "value"} else value
        for name, value in sorted((op.op_attr or {}).items())
    }
    # Every op has a `sync_queue`. It is all zeros on ops that do not synchronize, and may be on ops that do.
    if op.sync_queue and (any(op.sync_queue.values()) or "SYNC" in op.opcode or op.opcode.startswith("BAR")):
        attributes |= {f"sync_{name}": value for name, value in sorted(op.sync_queue.items())}
    return attributes


def _compute_type_values(shape: tuple[int, ...], datatype: int) -> dict[str, Any]:
    dtype = get_data_type_name(datatype)
    element_bits = BITS_BY_DATA_TYPE.get(dtype)
    size_bytes = (prod(shape) * element_bits + 7) // 8 if element_bits and min(shape, default=0) >= 0 else None
    if size_bytes is not None and size_bytes >= 2**63:
        size_bytes = None
    return {"type": format_type(shape, dtype), "shape": shape, "dtype": dtype, "bytes": size_bytes}
