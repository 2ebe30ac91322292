"""Construction of the nodes and edges of one function."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from msgspec.json import encode
from msgspec.structs import replace

from explorer.loader.property_values import truncate_text
from explorer.loader.readers.tile.format import (
    ROOT_GRAPH,
    FunctionRecord,
    LoopRecord,
    OpRecord,
    TensorRecord,
    get_function_type_name,
    get_graph_type_name,
)
from explorer.loader.readers.tile.node_templates import (
    TensorTemplate,
    TileOpTemplate,
    create_buffer_template,
    create_op_template,
    create_tensor_template,
    format_source_location,
    to_properties,
)
from explorer.loader.readers.tile.printer import format_op
from explorer.loader.readers.tile.scalars import format_scalar
from explorer.loader.records import FORWARDED, ROOT, NodeTemplate, Properties, SymbolReference, UnitSubgraph

FUNCTION_OP = "tile.func"
_BLOCK_TEMPLATE = NodeTemplate(("Block",), {"region": 0, "index": 0})
_SUBGRAPH_TEMPLATE = NodeTemplate(("Subgraph",), {})

ResolveCallee = Callable[[str], str]  # Maps a function's hash to its name, and an unknown hash to itself.


def build_unit_subgraph(
    function: FunctionRecord, extra_properties: Properties, resolve_callee: ResolveCallee
) -> UnitSubgraph:
    """Return the nodes and edges of `function`. `extra_properties` are added to the function node.

    Ops keep their order in the dump and a tensor follows its last producer, so a flow edge points backward only
    where an op reads a tensor that it or a later op writes.
    """
    return _TileGraphBuilder(function, resolve_callee).build_unit(extra_properties)


class _TileGraphBuilder:
    def __init__(self, function: FunctionRecord, resolve_callee: ResolveCallee) -> None:
        self._function, self._resolve_callee, self._unit = function, resolve_callee, UnitSubgraph()
        self._raw_tensors = {raw_tensor.rawmagic: raw_tensor for raw_tensor in function.rawtensors}
        self._incasts, self._outcasts = dict(function.incasts), dict(function.outcasts)
        self._call_conditions = _format_call_conditions(function.dynamic)
        self._tensor_template_cache: dict[Hashable, TensorTemplate] = {}
        self._op_template_cache: dict[Hashable, TileOpTemplate] = {}
        self._buffer_template_cache: dict[Hashable, NodeTemplate] = {}
        self._templates_by_magic = {tensor.magic: self._intern_tensor_template(tensor) for tensor in function.tensors}
        # Node indices, by magic.
        self._buffer_indices: dict[int, int] = {}
        self._tensor_indices: dict[int, int] = {}
        self._block_index = 1

    def build_unit(self, extra_properties: Properties) -> UnitSubgraph:
        function, unit = self._function, self._unit
        labels = ("Function", "Loop") if function.dynamic else ("Function",)
        properties = self._build_function_properties() | extra_properties
        function_index = unit.add_node(NodeTemplate(labels, {"op": FUNCTION_OP}), ROOT, properties)
        self._block_index = unit.add_node(_BLOCK_TEMPLATE, function_index, {})
        last_producers = {magic: op.opmagic for op in function.operations for magic in op.ooperands}
        tensors_by_last_producer: defaultdict[int | None, list[TensorRecord]] = defaultdict(list)
        for tensor in function.tensors:
            tensors_by_last_producer[last_producers.get(tensor.magic)].append(tensor)
        self._add_tensors(tensors_by_last_producer[None])
        op_indices = []
        for op in function.operations:
            op_indices.append(self._add_op(op))
            self._add_tensors(tensors_by_last_producer[op.opmagic])
        for raw_magic in self._raw_tensors:
            self._ensure_buffer(raw_magic)
        self._add_flows(op_indices)
        if function.subgraphs > 0:
            self._add_subgraphs(function_index)
        return unit

    def _build_function_properties(self) -> Properties:
        function, loop = self._function, self._function.dynamic
        incasts, outcasts = (
            ", ".join(
                f"%{magic}{self._format_symbol(magic)}: {self._templates_by_magic[magic].type_text}" for magic in casts
            )
            for casts in (self._incasts, self._outcasts)
        )
        graph_type = get_graph_type_name(function.graphtype)
        values: dict[str, Any] = {
            "name": function.func_magicname,
            "text": f"{graph_type} @{function.func_magicname}({incasts}) -> ({outcasts})",
            "loc": format_source_location(function.file, function.line),
            "graph": graph_type,
            "function_type": get_function_type_name(function.functype),
            "raw_name": function.rawname,
            "func_magic": function.funcmagic,
            "parent_magic": function.parent_funcmagic,
            "root_magic": function.root_func_magic,
            "hash": str(function.hash),
            "subgraphs": function.subgraphs,
            "topo": (function.topo or {}).get("entrys") or None,
        }
        if loop:
            lower, upper, step = map(format_scalar, (loop.begin, loop.end, loop.step))
            values |= {"variable": loop.itername, "lower": [lower], "upper": [upper], "step": [step]}
            values["unroll"] = loop.unroll
            values["text"] += f" for {loop.itername} in range({lower}, {upper}, {step})"
        # These must remain lists even if they exceed the length limit of `to_properties`.
        return to_properties(values) | {
            "incasts": [magic for magic, _ in function.incasts],
            "outcasts": [magic for magic, _ in function.outcasts],
            "programs": function.programs,
        }

    def _format_symbol(self, magic: int) -> str:
        symbol = self._symbols_by_magic.get(magic)
        return f' "{symbol}"' if symbol else ""

    @cached_property
    def _symbols_by_magic(self) -> dict[int, str]:
        return {tensor.magic: self._raw_tensors[tensor.rawtensor].symbol for tensor in self._function.tensors}

    def _ensure_buffer(self, raw_magic: int) -> int:
        """Return the node index of a raw tensor, adding the node on first use.

        Adding it next to its first tensor keeps the VIEW_OF edge within one batch.
        """
        if raw_magic not in self._buffer_indices:
            record, cache = self._raw_tensors[raw_magic], self._buffer_template_cache
            key = record.rawshape, record.datatype, record.format, record.symbol, record.ori_rawshape
            template = cache.get(key) or cache.setdefault(key, create_buffer_template(record))
            properties: Properties = {"name": f"raw{raw_magic}", "raw_magic": raw_magic}
            if record.actual_rawmagic is not None:
                properties["actual_raw_magic"] = record.actual_rawmagic
            self._buffer_indices[raw_magic] = self._unit.add_node(template, self._block_index, properties)
        return self._buffer_indices[raw_magic]

    def _intern_tensor_template(self, tensor: TensorRecord) -> TensorTemplate:
        datatype, cache = self._raw_tensors[tensor.rawtensor].datatype, self._tensor_template_cache
        is_incast, is_outcast = tensor.magic in self._incasts, tensor.magic in self._outcasts
        window = tensor.shape, tensor.offset, tensor.validshape, tensor.dynvalidshape, tensor.dynoffset
        key = datatype, is_incast, is_outcast, window, tensor.mem_type, tensor.subgraph_boundary, tensor.need_alloc
        return cache.get(key) or cache.setdefault(key, create_tensor_template(tensor, datatype, is_incast, is_outcast))

    def _add_tensors(self, tensors: list[TensorRecord]) -> None:
        for tensor in tensors:
            magic, template = tensor.magic, self._templates_by_magic[tensor.magic]
            text = truncate_text(f"%{magic}{self._format_symbol(magic)} : {template.type_text}")
            properties: Properties = {"name": f"%{magic}", "magic": magic, "text": text}
            if tensor.subgraphid >= 0:
                properties["subgraph"] = tensor.subgraphid
            if tensor.mem_id != -1:
                properties["mem_id"] = tensor.mem_id
            if tensor.mem_range != (0, 0):
                properties["mem_range"] = tensor.mem_range
            if tensor.life_range != (-1, -1):
                properties["life_range"] = tensor.life_range
            if tensor.storage:
                properties |= to_properties(tensor.storage, "storage_")
            if slots := self._incasts.get(magic) or self._outcasts.get(magic):
                properties["slots"] = slots
            tensor_index = self._unit.add_node(template.node_template, self._block_index, properties)
            self._tensor_indices[magic] = tensor_index
            self._unit.edges.append(("VIEW_OF", tensor_index, self._ensure_buffer(tensor.rawtensor)))

    def _add_op(self, op: OpRecord) -> int:
        outputs = [self._templates_by_magic[magic] for magic in op.ooperands]
        condition, cache = self._call_conditions.get(op.opmagic), self._op_template_cache
        callee = None if op.calleehash is None else self._resolve_callee(str(op.calleehash))
        shared_fields = replace(op, opmagic=0, ioperands=(), ooperands=(), subgraphid=0)
        key = encode(shared_fields), condition, *[output.type_text for output in outputs]
        template, suffix = cache.get(key) or cache.setdefault(key, create_op_template(op, outputs, callee, condition))
        properties: Properties = {"magic": op.opmagic, "inputs": op.ioperands, "outputs": op.ooperands}
        if op.subgraphid >= 0:
            properties["subgraph"] = op.subgraphid
            if self._function.subgraphs > 0:
                suffix = f"{suffix}  [subgraph {op.subgraphid}]"
        mnemonic = f"{op.opcode} @{callee}" if callee else op.opcode
        properties["text"] = format_op(op.opmagic, op.ooperands, mnemonic, op.ioperands, suffix)
        op_index = self._unit.add_node(template, self._block_index, properties)
        if callee:
            self._unit.references.append(SymbolReference(op_index, (callee,), True))
            # A call to a root graph also references the tile graph from which the root graph was generated.
            tile_graph_name = self._resolve_callee(str(template.properties.get("attr_hash", op.calleehash)))
            if tile_graph_name != callee:
                self._unit.references.append(SymbolReference(op_index, (tile_graph_name,), False))
        return op_index

    def _add_flows(self, op_indices: list[int]) -> None:
        operations, tensor_indices, unit = self._function.operations, self._tensor_indices, self._unit
        # A call in a root graph may update a tensor in place. That is a write to storage, not a dataflow cycle.
        calls = [op for op in operations if op.opcode == "CALL"] if self._function.graphtype == ROOT_GRAPH else []
        in_place_magics = {magic for call in calls for magic in set(call.ioperands).intersection(call.ooperands)}
        for op, op_index in zip(operations, op_indices, strict=True):
            unit.flows += [(tensor_indices[magic], op_index, operand) for operand, magic in enumerate(op.ioperands)]
            for magic in dict.fromkeys(op.ooperands):
                if magic in in_place_magics:
                    unit.edges.append(("WRITES", op_index, tensor_indices[magic]))
                else:
                    unit.flows.append((op_index, tensor_indices[magic], FORWARDED))

    def _add_subgraphs(self, function_index: int) -> None:
        """Add the Subgraph nodes. A FEEDS B if A writes a tensor that B reads and does not also write."""
        operations = [op for op in self._function.operations if op.subgraphid >= 0]
        node_indices = {
            subgraph_id: self._unit.add_node(_SUBGRAPH_TEMPLATE, function_index, {"index": subgraph_id})
            for subgraph_id in sorted({op.subgraphid for op in operations})
        }
        writers: defaultdict[int, set[int]] = defaultdict(set)
        for op in operations:
            for magic in op.ooperands:
                writers[magic].add(op.subgraphid)
        reads = {(magic, op.subgraphid) for op in operations for magic in op.ioperands}
        feeds = {
            (writer, reader) for magic, reader in reads if reader not in writers[magic] for writer in writers[magic]
        }
        self._unit.edges += [("FEEDS", node_indices[writer], node_indices[reader]) for writer, reader in sorted(feeds)]


def _format_call_conditions(loop: LoopRecord | None) -> dict[int, str]:
    """Return the path condition of each conditional call in `loop`, by the call's magic."""
    if loop is None:
        return {}
    return {
        call_magic: " && ".join(f"{'' if is_taken else '!'}({format_scalar(test)})" for test, is_taken in branches)
        for call_magic, branches in loop.paths or ()
        if branches
    }
