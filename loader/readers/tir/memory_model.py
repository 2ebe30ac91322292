"""The `MemoryModel` of a PrimFunc or a Relax function, from its subgraph."""

import math
from collections.abc import Sequence

from explorer.core.algorithms import find_reachable
from explorer.loader.dependence.builder import add_dependence_facts
from explorer.loader.dependence.model import Access, AccessMode, ByteRange, MemoryModel, RegionKind, RegionModel
from explorer.loader.dependence.points_to import MemoryObject, ObjectKind
from explorer.loader.dependence.unit_index import UnitIndex
from explorer.loader.readers.tir.pointers import POINTER_ARITHMETIC
from explorer.loader.records import UnitSubgraph

_JUMPS = frozenset(("tir.break", "tir.continue", "tir.return"))
_POINTER_OPS = POINTER_ARITHMETIC | {"tir.var", "tir.let", "tir.buffer_data"}
_DISTINCT_POINTER_SOURCES = ("tir.tvm_struct_get", "tir.tvm_stack_alloca", "tir.TVMBackendAllocWorkspace")
_POINTER_CAPTURING_OPS = ("tir.store", "tir.if_then_else", "tir.select")
_RELAX_MUTATING_CALLS = ("relax.call", "relax.call_packed", "relax.vm.call_tir_dyn")
_RELAX_VIEWS = frozenset(
    f"relax.{name}"
    for name in (
        "bind",
        "tuple",
        "tuple_item",
        "match_cast",
        "reshape",
        "memory.view",
        "memory.alloc_tensor",
        "vm.alloc_tensor",
        "call_packed",
        "call_tir_inplace",
    )
)


def add_tir_dependence_facts(subgraph: UnitSubgraph) -> None:
    index = UnitIndex(subgraph)
    builder = _RelaxModelBuilder if index.get_property(0, "op") == "relax.function" else _PrimFuncModelBuilder
    add_dependence_facts(index, builder(index).build_model())
    _add_size_dependences(index)


def _add_size_dependences(index: UnitIndex) -> None:
    """A symbolic size is bound by the first shape that has it, and only checked against later ones."""
    sizes = {
        index.get_property(node, "name"): node
        for node, template in enumerate(index.templates)
        if "Size" in template.labels
    }
    for node in range(len(index.templates)) if sizes else ():
        if index.has_label(node, "Argument") or index.get_property(node, "name") == "relax.match_cast":
            for dimension in index.get_property(node, "dimensions") or ():
                if (size := sizes.pop(dimension, None)) is not None:
                    index.subgraph.edges.append(("CONTROLS", node, size, {"possible": True}))


def _create_object(index: UnitIndex, value: int, is_allocation: bool, size: int | None = None) -> MemoryObject:
    """TVM assumes that a function's buffers do not alias."""
    name = (index.get_property(value, "results") or [index.get_property(value, "name")])[0]
    number = index.get_property(value, "index") if index.has_label(value, "Argument") else None
    if index.get_property(value, "name") == "relax.call" and index.has_label(value, "Call"):
        return MemoryObject(ObjectKind.RESULT, value, name, 0)
    if not is_allocation and index.has_label(value, "Op") and not _yields_distinct_buffer(index, value):
        return MemoryObject(ObjectKind.UNKNOWN, value, name)
    kind = ObjectKind.ALLOCATION if is_allocation else ObjectKind.ARGUMENT
    return MemoryObject(kind, value, name, number, size, is_noalias=not is_allocation)


def _yields_distinct_buffer(index: UnitIndex, binding: int) -> bool:
    """Return whether the pointer that `binding` defines is an unpacked parameter or a new workspace."""
    expressions = find_reachable([binding], lambda op: index.list_children(op, "Op"))
    return any(index.get_property(op, "name") in _DISTINCT_POINTER_SOURCES for op in expressions)


class _PrimFuncModelBuilder:
    """Ranges count elements rather than bytes, and are given only for storage that has no views."""

    def __init__(self, index: UnitIndex) -> None:
        self._index, self._model = index, MemoryModel()
        self._viewed = {edge[2] for edge in index.subgraph.edges if edge[0] == "VIEW_OF"}
        self._has_jumps = any(template.properties.get("name") in _JUMPS for template in set(index.templates))
        self._passed_expressions: set[int] = set()

    def build_model(self) -> MemoryModel:
        index = self._index
        ops = [(node, template) for node, template in enumerate(index.templates) if "Op" in template.labels]
        # A call follows its argument expressions, which it marks as passed rather than read.
        for op, template in reversed(ops):
            name = str(template.properties["name"])
            if name == "tir.store":
                for storage in index.list_targets(op, "WRITES"):
                    self._add_element_access(op, AccessMode.WRITE, storage)
            elif name in ("tir.load", "tir.buffer_data"):
                self._add_read(op, name)
            elif index.list_targets(op, "WRITES") or index.list_targets(op, "MAY_WRITE") or name == "tir.unresolved":
                self._add_intrinsic(op, name)
            elif name == "tir.return":
                self._model.effect_ops.add(op)
            if op in index.children and (regions := index.list_regions(op)):
                self._model.regions[op] = self._describe_regions(op, name, len(regions))
        self._model.regions[0] = RegionModel(RegionKind.SEQUENCE, allows_overwrites=not self._has_jumps)
        return self._model

    def _add_read(self, op: int, name: str) -> None:
        index = self._index
        if op in self._passed_expressions or (buffer := self._find_buffer(op)) is None:
            return
        storage = next(iter(index.list_targets(buffer, "VIEW_OF")), buffer)
        parent_name = index.get_property(index.parents[op], "name")
        if name == "tir.load" and parent_name != "tir.address_of":
            self._add_element_access(op, AccessMode.READ, storage)
        elif parent_name != "tir.let":
            self._add_access(op, Access(AccessMode.READ, storage))
            user = index.parents[op]
            while index.get_property(user, "name") in POINTER_ARITHMETIC:
                user = index.parents[user]
            if index.has_label(user, "Call") or index.get_property(user, "name") in _POINTER_CAPTURING_OPS:
                self._model.points_to.add_leak(storage)

    def _add_intrinsic(self, op: int, name: str) -> None:
        index = self._index
        for storage in index.list_targets(op, "WRITES"):
            self._add_access(op, Access(AccessMode.WRITE, storage))
        possible = dict.fromkeys(index.list_targets(op, "MAY_WRITE"))
        if name == "tir.unresolved":  # Its text may name any buffer.
            buffers = (node for node in range(op) if index.has_label(node, "Buffer"))
            possible = dict.fromkeys(buffer for buffer in buffers if not index.list_targets(buffer, "VIEW_OF"))
        for number, operand in enumerate(index.operands.get(op, ())):
            expressions = find_reachable([operand], self._list_pointer_sources)
            storages = [next(iter(index.list_targets(node, "VIEW_OF")), node) for node in expressions]
            for storage in storages if index.has_label(op, "Call") else ():
                if storage in index.list_targets(op, "MAY_WRITE"):
                    self._passed_expressions.update(expressions)
                    self._add_access(op, Access(AccessMode.PASS, storage, number))
                    possible.pop(storage, None)
        for storage in possible:
            self._model.points_to.add_leak(storage)
            for mode in (AccessMode.READ, AccessMode.WRITE):
                self._add_access(op, Access(mode, storage, is_possible=True))

    def _list_pointer_sources(self, node: int) -> Sequence[int]:
        index = self._index
        name = index.get_property(node, "name") if index.has_label(node, "Op") else None
        if name == "tir.load" and index.get_property(index.parents[node], "name") == "tir.address_of":
            return index.operands.get(node, [])[-1:]
        return index.operands.get(node, ()) if name in _POINTER_OPS else ()

    def _find_buffer(self, op: int) -> int | None:
        """Return the buffer that a load or a pointer refers to, which is its last operand, unless it only writes."""
        operands = self._index.operands.get(op)
        return operands[-1] if operands and self._index.parents[operands[-1]] != op else None

    def _add_element_access(self, op: int, mode: AccessMode, storage: int) -> None:
        index = self._index
        operands = [operand for operand in index.operands.get(op, ()) if index.parents[operand] == op]
        indices = [operand for operand in operands if index.get_property(operand, "field") == "index"]
        is_masked = any(index.get_property(operand, "field") == "predicate" for operand in operands)
        access = Access(mode, storage)
        if storage not in self._viewed and index.get_property(op, "buffer") == index.get_property(storage, "name"):
            access.ranges = self._locate_element(storage, indices)
            access.overwrites = mode is AccessMode.WRITE and not is_masked
            keys = [self._get_index_key(operand) for operand in indices]
            access.address = None if None in keys else (storage, *keys)
        self._add_access(op, access)

    def _get_index_key(self, operand: int) -> tuple[str, object] | None:
        name = self._index.get_property(operand, "name")
        if name == "tir.const":
            return name, self._index.get_property(operand, "attr_value")
        return (name, self._index.operands[operand][0]) if name == "tir.var" else None

    def _locate_element(self, storage: int, indices: Sequence[int]) -> list[ByteRange] | None:
        index, shape = self._index, self._index.get_property(storage, "shape")
        if shape is None or len(shape) != len(indices) or -1 in shape[1:] or index.get_property(storage, "strides"):
            return None
        offset = 0
        for size, operand in zip(shape, indices, strict=True):
            if not index.is_constant(operand) or type(value := index.get_property(operand, "attr_value")) is not int:
                return None
            offset = offset * size + value
        return [(offset, offset + 1)]

    def _add_access(self, op: int, access: Access) -> None:
        index, points_to, storage = self._index, self._model.points_to, access.pointer
        if not points_to.get_targets(storage):
            allocation = index.parents[storage]
            is_allocation = "allocate" in (index.get_property(allocation, "effects") or ())
            shape = index.get_property(storage, "shape")
            size = math.prod(shape) if shape is not None and -1 not in shape else None
            points_to.add_object(storage, _create_object(index, storage, is_allocation, size))
            # Threads are modeled as iterations, and all of them use the same shared memory.
            if is_allocation and not str(index.get_property(storage, "space")).startswith(("shared", "warp")):
                self._model.accesses[allocation].append(Access(AccessMode.ALLOCATE, storage))
        self._model.accesses[op].append(access)

    def _describe_regions(self, op: int, name: str, region_count: int) -> RegionModel:
        conditions = self._index.operands.get(op, ())
        if name == "tir.if":
            return RegionModel(RegionKind.BRANCH, conditions, may_skip=region_count < 2)
        if name == "tir.while":
            return RegionModel(RegionKind.WHILE, conditions)
        if name in ("tir.for", "tir.launch_thread"):
            is_serial = self._index.get_property(op, "kind") in ("serial", "unroll")
            may_skip = (self._index.get_property(op, "extent") or 0) < 1
            return RegionModel(RegionKind.LOOP, conditions, may_skip, allows_overwrites=is_serial)
        if name == "tir.block":  # It may have a predicate, and its init runs only in the first step of a reduction.
            return RegionModel(RegionKind.SEQUENCE, conditions, may_skip=region_count > 1 or bool(conditions))
        if name == "tir.attr" and "thread" in str(self._index.get_property(op, "attr_key")):
            return RegionModel(RegionKind.LOOP, conditions, may_skip=True, allows_overwrites=False)
        return RegionModel(RegionKind.ANY if name == "tir.unresolved" else RegionKind.SEQUENCE)


class _RelaxModelBuilder:
    """A tensor is a value, unless some call may update it in place. Then every use reads its storage."""

    def __init__(self, index: UnitIndex) -> None:
        self._index, self._model = index, MemoryModel()

    def build_model(self) -> MemoryModel:
        index, model = self._index, self._model
        ops = [node for node, template in enumerate(index.templates) if "Op" in template.labels]
        mutated = [operand for op in ops if self._may_mutate(op) for operand in index.operands.get(op, ())]
        # A closure is an object that its body's result is written to, and that its callers read.
        for closure in (op for op in ops if index.get_property(op, "name") == "relax.closure"):
            mutated.append(closure)
            for block in index.list_children(closure, "Block"):
                for last_op in index.list_children(block, "Op")[-1:]:
                    model.accesses[last_op].append(Access(AccessMode.WRITE, closure))
        for value in find_reachable(mutated, self._list_aliased_values):
            if not self._list_aliased_values(value) or index.has_label(value, "Call"):
                model.points_to.add_object(value, _create_object(index, value, not index.has_label(value, "Argument")))
        for value in range(len(index.templates)):
            for source in self._list_aliased_values(value):
                model.points_to.add_copy(value, source)
        for op in ops:
            name = index.get_property(op, "name")
            if name == "relax.if":
                model.regions[op] = RegionModel(RegionKind.BRANCH, index.operands.get(op, ()))
            elif op in index.children and index.list_regions(op):
                model.regions[op] = RegionModel(RegionKind.ANY)
            mode = {"relax.return": AccessMode.RETURN, **dict.fromkeys(_RELAX_MUTATING_CALLS, AccessMode.PASS)}.get(
                name
            )
            for number, operand in enumerate(index.operands.get(op, ()) if mutated else ()):
                model.accesses[op].append(Access(mode or AccessMode.READ, operand, number, is_optional=True))
            model.accesses[op] += (Access(AccessMode.WRITE, storage) for storage in index.list_targets(op, "WRITES"))
        return model

    def _may_mutate(self, op: int) -> bool:
        return self._index.get_property(op, "name") in _RELAX_MUTATING_CALLS or bool(
            self._index.list_targets(op, "WRITES")
        )

    def _list_aliased_values(self, value: int) -> Sequence[int]:
        index = self._index
        if index.has_label(value, "Op"):
            return index.operands.get(value, ()) if index.get_property(value, "name") in _RELAX_VIEWS else ()
        return index.forwarded.get(value, ())
