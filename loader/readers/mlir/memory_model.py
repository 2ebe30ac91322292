"""The `MemoryModel` of an MLIR unit, from its subgraph and dialect data."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from explorer.core.algorithms import find_reachable
from explorer.loader.dependence.builder import add_dependence_facts
from explorer.loader.dependence.model import Access, AccessMode, Concurrency, MemoryModel, RegionKind, RegionModel
from explorer.loader.dependence.points_to import MemoryObject, ObjectKind
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.access_ranges import AccessLocator
from explorer.loader.readers.mlir.hazard_model import add_mlir_hazard_edges
from explorer.loader.readers.mlir.region_model import describe_regions
from explorer.loader.records import ROOT, NodeTemplate, UnitSubgraph

_INTEGER_TYPE = re.compile(r"(?:(?:tensor|vector)<[\d?x]*)?(?:[su]?i(?:32|64|128)|index)\b.*")
_WIDE_INTEGER_TYPE = re.compile(r"(?:vector<[\dx]*)?i(?:64|128)\b.*")
_SCALAR_MEMREF = re.compile(r"memref<[\d?*x]*(?:[su]?i\d+|b?f\d+\w*|index|vector<|complex<)")
_STRUCTURAL_ROLES = ("yield", "return", "branch", "module")
_MEMORY_EFFECTS = frozenset(("read", "write", "allocate", "free"))
_MAX_AGGREGATE_FIELDS = 64


class _OpClass(NamedTuple):
    """`effects` is None for an op that may do anything."""

    semantics: OpSemantics
    effects: Sequence[str] | None
    is_call: bool


def add_mlir_dependence_facts(subgraph: UnitSubgraph, catalog: DialectCatalog) -> None:
    """Add the dependence facts, unless the unit has only values, structured control flow and unguarded calls."""
    if _needs_facts(subgraph, catalog):
        index = UnitIndex(subgraph)
        model = _MemoryModelBuilder(index, catalog).build_model()
        add_dependence_facts(index, model)
        add_mlir_hazard_edges(index, model, catalog)


def _needs_facts(subgraph: UnitSubgraph, catalog: DialectCatalog) -> bool:
    templates = set(subgraph.templates)
    if not any("Block" in template.labels for template in templates) and len(subgraph.templates) == 1:
        return False
    if subgraph.edges or any(_may_involve_memory(template, catalog) for template in templates):
        return True
    # Without a `MemoryObject`, calls are taken to execute once each, in `order`.
    observable = {template for template in templates if "Call" in template.labels or template.properties.get("effects")}
    parents = subgraph.parents
    return bool(observable) and any(
        template in observable and parents[parents[node]] != 0 for node, template in enumerate(subgraph.templates)
    )


def _may_involve_memory(template: NodeTemplate, catalog: DialectCatalog) -> bool:
    properties = template.properties
    if "Value" in template.labels:
        type_text = properties.get("type")
        return "Buffer" in template.labels or (isinstance(type_text, str) and catalog.may_be_memory(type_text))
    if "Op" not in template.labels:
        return False
    types, effects = properties.get("types"), properties.get("effects")
    if isinstance(types, list) and any(map(catalog.may_be_memory, types)):
        return True
    if isinstance(effects, list | tuple):
        return not _MEMORY_EFFECTS.isdisjoint(effects)
    if "Call" in template.labels:
        return catalog.lookup_semantics(f"{properties['name']}@{properties.get('callee')}").effects is not None
    return properties.get("role") not in _STRUCTURAL_ROLES


class _MemoryModelBuilder:
    def __init__(self, index: UnitIndex, catalog: DialectCatalog) -> None:
        self._index, self._catalog, self._model = index, catalog, MemoryModel()
        self._points_to = self._model.points_to
        self._locator = AccessLocator(index, self._get_type)
        self._classes: dict[NodeTemplate, _OpClass] = {}
        self._fields: dict[int, dict[tuple[int, ...], int]] = {}  # The inserted values of each aggregate.
        self._copy_sources: defaultdict[int, list[int]] = defaultdict(list)
        # An integer is treated as a pointer only if it is converted to one.
        self._converted_integers: list[int] = []
        self._integer_origins: dict[int, Callable[[], object]] = {}
        self._loaded_addresses: dict[int, int] = {}
        self._state_pointers: dict[str, int] = {}

    def build_model(self) -> MemoryModel:
        index, returns = self._index, []
        for node, template in enumerate(index.templates):
            if "Value" in template.labels:
                self._add_value(node)
            elif "Op" in template.labels:
                self._add_op(node)
                if template.properties.get("role") == "return":
                    returns.append(node)
            elif "Function" in template.labels:
                self._add_function(node)
        if len(returns) > 1:
            self._model.effect_ops.update(returns)
        for value in find_reachable(self._converted_integers, self._list_integer_sources):
            if add_origin := self._integer_origins.get(value):
                add_origin()
        return self._model

    def _add_function(self, function: int) -> None:
        attributes = self._catalog.lookup_semantics(self._index.get_property(function, "op")).parallel_if
        if any(self._index.get_property(function, f"attr_{attribute}") for attribute in attributes):
            self._model.regions[function] = RegionModel(RegionKind.SEQUENCE, concurrency=Concurrency.PARALLEL)

    def _add_value(self, value: int) -> None:
        index = self._index
        if index.has_label(value, "Buffer"):
            self._points_to.add_named_object(value, ObjectKind.GLOBAL, index.get_property(value, "name"))
            return
        if not self._can_hold_address(value):
            return
        is_argument, block = index.has_label(value, "Argument"), index.parents[value]
        parent_op = index.parents[block] if is_argument else block
        if is_argument and index.has_label(parent_op, "Function") and index.get_property(block, "index") == 0:
            self._add_origin(value, ObjectKind.ARGUMENT, index.get_property(value, "index"))
            return
        if not is_argument and not index.list_children(parent_op, "Block"):
            return
        sources = []
        for source in index.forwarded.get(value, ()):
            if self._is_value(source):
                sources.append(source)
                self._add_copy(value, source, 0, is_merge=True)
            else:  # An op that may forward any of its operands.
                for operand in self._list_pointer_operands(source):
                    sources.append(operand)
                    self._add_copy(value, operand, None, is_merge=True)
        if is_argument and not sources and self._has_memory_type(value):  # Such as a reduction's copy of a variable.
            sources = list(filter(self._has_memory_type, self._list_pointer_operands(parent_op)))
            for source in sources:
                self._add_copy(value, source, None, is_merge=True)
        if self._has_memory_type(value) and not any(map(self._may_be_memory, sources)):
            self._add_region_storage(value, parent_op, is_argument)

    def _add_region_storage(self, value: int, op: int, is_argument: bool) -> None:
        """Give storage that an op provides to its region an object, from which the op's results are produced."""
        is_described = self._index.get_property(op, "effects") is not None
        self._add_origin(value, ObjectKind.ALLOCATION if is_argument and is_described else ObjectKind.UNKNOWN)
        if is_argument and (results := self._index.list_children(op, "Result")):
            self._model.accesses[op].append(Access(AccessMode.READ, value, receivers=results, is_after_regions=True))

    def _add_op(self, op: int) -> None:
        index = self._index
        semantics, effects, is_call = self._classify_op(op)
        operands, results = index.operands.get(op, []), index.list_results(op)
        regions = index.list_regions(op) if op in index.children else []
        is_symbol = index.parents[op] == ROOT and index.get_property(op, "attr_sym_name") is not None
        if regions and not is_symbol:
            self._model.regions[op] = describe_regions(index, op, semantics, regions)
        if semantics.synchronizes == "barrier" and not operands:  # An operand may limit it to some threads.
            self._model.barriers.add(op)
        if not is_call and index.has_label(op, "Call") and index.get_property(op, "effects") is None:
            self._model.described_calls.add(op)
        role = index.templates[op].properties.get("role")
        if role == "return":
            self._add_handover(op, AccessMode.RETURN)
        elif is_call:
            self._add_handover(op, AccessMode.PASS)
            for number, result in enumerate(results):
                self._add_origin(result, ObjectKind.RESULT, number)
        elif effects is None:
            if role not in _STRUCTURAL_ROLES and not is_symbol:
                self._add_undescribed_op(op, results)
        elif not _MEMORY_EFFECTS.isdisjoint(effects):
            self._add_memory_op(op, semantics, effects, results)
        elif results and not regions and role != "constant":
            self._add_pure_op(op, semantics, operands, results)
        if effects and "other" in effects:
            self._model.effect_ops.add(op)

    def _classify_op(self, op: int) -> _OpClass:
        template = self._index.templates[op]
        if template not in self._classes:
            name, callee = self._index.get_property(op, "name"), self._index.get_property(op, "callee")
            semantics, effects = self._catalog.lookup_semantics(name), self._index.get_property(op, "effects")
            if callee and (library := self._catalog.lookup_semantics(f"{name}@{callee}")).effects is not None:
                semantics, effects = library, library.effects
            elif effects is None and not semantics.pure_on_tensors:
                # The unit may have been stored by a release whose dialect data did not describe the op.
                effects = semantics.effects
            self._classes[template] = _OpClass(semantics, effects, "Call" in template.labels and effects is None)
        return self._classes[template]

    def _add_handover(self, op: int, mode: AccessMode) -> None:
        """Record the operands that a call passes or a return returns."""
        for number, operand in enumerate(self._index.operands.get(op, ())):
            if operand != MISSING_OPERAND and self._can_hold_address(operand):
                self._model.accesses[op].append(Access(mode, operand, number))
                if mode is AccessMode.RETURN and not self._may_be_memory(operand):
                    self._points_to.add_leak(operand)

    def _add_undescribed_op(self, op: int, results: Sequence[int]) -> None:
        """The op may read, write and capture whatever it is given, and may use state that its dialect's ops share."""
        index, accesses = self._index, self._model.accesses[op]
        pointers: list[tuple[int | None, int]] = [
            (number, operand)
            for number, operand in enumerate(index.operands.get(op, ()))
            if operand != MISSING_OPERAND and self._can_hold_address(operand)
        ]
        if (buffer := self._find_global_buffer(op)) is not None:
            pointers.append((None, buffer))
        for number, pointer in pointers:
            self._points_to.add_leak(pointer)
            accesses += (
                Access(mode, pointer, number, is_possible=True) for mode in (AccessMode.READ, AccessMode.WRITE)
            )
        dialect = index.get_property(op, "dialect") or ""
        if dialect not in self._state_pointers:
            self._state_pointers[dialect] = pointer = self._points_to.create_temporary()
            self._points_to.add_named_object(pointer, ObjectKind.STATE, f"the state of the {dialect} dialect", None)
        accesses.append(Access(AccessMode.READ, self._state_pointers[dialect], is_possible=True))
        # Only an op that computes a used value from values alone is taken not to change that state.
        if self._used_values.isdisjoint(results) or any(self._has_memory_type(pointer) for _, pointer in pointers):
            accesses.append(Access(AccessMode.WRITE, self._state_pointers[dialect], is_possible=True))
        for result in results:
            self._add_origin(result, ObjectKind.UNKNOWN)

    @cached_property
    def _used_values(self) -> set[int]:
        return {source for source, _, _ in self._index.subgraph.flows}

    def _add_memory_op(self, op: int, semantics: OpSemantics, effects: Sequence[str], results: Sequence[int]) -> None:
        index, points_to, accesses = self._index, self._points_to, self._model.accesses[op]
        operands = index.operands.get(op, [])
        pointers = [
            number
            for number, operand in enumerate(operands)
            if self._may_be_memory(operand) or self._is_backed_by_storage(operand)
        ]
        if semantics.uses_global and (buffer := self._find_global_buffer(op)) is not None:
            new_accesses = self._locator.locate_global_accesses(buffer, effects)
        else:
            new_accesses = self._locator.locate_accesses(op, semantics, effects, pointers)
        accesses += new_accesses
        if semantics.atomic:
            self._model.atomic_ops.add(op)
        for access in new_accesses if semantics.indirect else ():
            points_to.add_load(pointee := points_to.create_temporary(), access.pointer)
            accesses.append(Access(access.mode, pointee, is_optional=True))
        reads = [access.pointer for access in new_accesses if access.mode is AccessMode.READ]
        writes = [access.pointer for access in new_accesses if access.mode is AccessMode.WRITE]
        addresses = {access.operand for access in new_accesses if access.mode is AccessMode.WRITE or semantics.reads}
        stored_values = [
            operand
            for number, operand in enumerate(operands)
            if number not in addresses and operand != MISSING_OPERAND and self._can_hold_address(operand)
        ]
        if "allocate" in effects:
            # Several results, such as a descriptor and its base address, are the same storage.
            buffers = list(filter(self._may_be_memory, results))
            for result in buffers[:1]:
                self._add_origin(result, ObjectKind.ALLOCATION)
                accesses.append(Access(AccessMode.ALLOCATE, result))
                writes += [result] if reads else []
            for result in buffers[1:]:
                self._add_copy(result, buffers[0], None)
        elif semantics.keeps_storage:
            self._add_pure_op(op, semantics, operands, results)
        else:
            for result in filter(self._can_hold_address, results):
                if not self._may_be_memory(result):
                    self._add_origin(result, ObjectKind.UNKNOWN)
                    self._add_integer_load(result, reads)
                for pointer in reads if self._may_be_memory(result) else ():
                    points_to.add_load(result, pointer)
                for pointer in writes if self._may_be_memory(result) else ():
                    self._add_copy(result, pointer, None)
        for destination in writes if not semantics.indirect else ():
            holds_pointers = not _SCALAR_MEMREF.match(self._get_type(destination) or "")
            for value in stored_values:
                if not self._may_be_memory(value):
                    points_to.add_leak(value)
                    if holds_pointers and value in self._loaded_addresses:
                        points_to.add_store(destination, self._loaded_addresses[value])
                elif holds_pointers:
                    points_to.add_store(destination, value)
            for source in reads if holds_pointers else ():
                if source != destination and not _SCALAR_MEMREF.match(self._get_type(source) or ""):
                    points_to.add_load(contents := points_to.create_temporary(), source)
                    points_to.add_store(destination, contents)

    def _add_integer_load(self, result: int, pointers: Sequence[int]) -> None:
        """A stored pointer can be loaded as an integer, whose uses are not tracked."""
        containers = [pointer for pointer in pointers if not _SCALAR_MEMREF.match(self._get_type(pointer) or "")]
        if containers and _WIDE_INTEGER_TYPE.fullmatch(self._get_type(result) or ""):
            self._loaded_addresses[result] = address = self._points_to.create_temporary()
            self._points_to.add_leak(address)
            for container in containers:
                self._points_to.add_load(address, container)

    def _add_pure_op(self, op: int, semantics: OpSemantics, operands: Sequence[int], results: Sequence[int]) -> None:
        if (buffer := self._find_global_buffer(op)) is not None:
            self._add_copy(results[0], buffer, 0)
        elif semantics.storage:
            self._add_named_storage(op, semantics, results[0])
        elif semantics.keeps_storage and operands and operands[0] != MISSING_OPERAND:
            self._add_backing_storage(operands[0], results[0])
        elif not (semantics.aggregate and self._add_aggregate_op(op, semantics, operands)):
            for number, result in enumerate(results):
                if self._can_hold_address(result) and (not number or self._may_be_memory(result)):
                    self._add_view(op, semantics, operands, result)

    def _add_view(self, op: int, semantics: OpSemantics, operands: Sequence[int], result: int) -> None:
        numbers = range(len(operands)) if semantics.views is None else semantics.views
        sources = [operands[number] for number in numbers if -len(operands) <= number < len(operands)]
        sources = [source for source in sources if source != MISSING_OPERAND and self._can_hold_address(source)]
        offset = self._locator.compute_view_offset(op, semantics) if semantics.offset else None
        for source in sources:
            self._add_copy(result, source, offset)
        if not self._has_memory_type(result) or any(map(self._has_memory_type, sources)):
            return
        if semantics.views:
            self._converted_integers += sources
        elif not any(map(self._may_be_memory, sources)):
            self._converted_integers += sources
            self._add_origin(result, ObjectKind.UNKNOWN)

    def _add_aggregate_op(self, op: int, semantics: OpSemantics, operands: Sequence[int]) -> bool:
        """Track the fields of an aggregate. Return whether that fully determines the op's result."""
        position = self._index.get_property(op, "attr_position")
        if not isinstance(position, list) or not operands:
            return False
        fields, key = self._fields.get(operands[0], {}), tuple(position)
        if semantics.aggregate == "extract":
            if key in fields and self._can_hold_address(fields[key]):
                self._add_copy(op, fields[key], 0)
            return key in fields
        if len(operands) == 2 and operands[1] != MISSING_OPERAND and len(fields) < _MAX_AGGREGATE_FIELDS:
            disjoint = {other: value for other, value in fields.items() if other[: len(key)] != key[: len(other)]}
            self._fields[op] = disjoint | {key: operands[1]}
        return False

    def _add_named_storage(self, op: int, semantics: OpSemantics, result: int) -> None:
        """All executions of the op, or all that agree on the `storage_key` attributes, yield the same storage."""
        keys = [self._locator.find_attribute_text(op, name) for name in semantics.storage_key]
        kind = ObjectKind.ARGUMENT if semantics.storage_key else ObjectKind.GLOBAL
        name = " ".join([semantics.storage or "", *(key for key in keys if key)])
        self._points_to.add_named_object(result, kind, name, None).is_noalias = bool(semantics.storage_key)

    def _add_backing_storage(self, source: int, result: int) -> None:
        """The result shares the storage of `source`, although either may be a tensor."""
        is_pointer = self._may_be_memory(source) or self._is_backed_by_storage(source)
        if not is_pointer and not self._points_to.get_targets(source):
            name = self._get_name(source)
            self._points_to.add_object(source, MemoryObject(ObjectKind.ALLOCATION, source, name), None)
        self._add_copy(result, source, None)

    def _is_backed_by_storage(self, value: int) -> bool:
        is_op = value != MISSING_OPERAND and self._index.has_label(value, "Op")
        return is_op and self._classify_op(value).semantics.keeps_storage

    def _add_origin(self, value: int, kind: ObjectKind, number: int | None = None) -> None:
        """Let `value` point to a new object: now if it is a pointer, and if it is an integer once it becomes one."""
        if self._may_be_memory(value):
            self._create_object(value, kind, number)
        elif self._can_hold_address(value):
            integer_kind = kind if kind is ObjectKind.ARGUMENT else ObjectKind.UNKNOWN
            self._integer_origins[value] = partial(self._create_object, value, integer_kind, number)

    def _create_object(self, value: int, kind: ObjectKind, number: int | None) -> None:
        size = self._locator.compute_object_size(value) if kind is ObjectKind.ALLOCATION else None
        is_noalias = kind is ObjectKind.ARGUMENT and self._is_noalias(value)
        memory_object = MemoryObject(kind, value, self._get_name(value), number, size, is_noalias)
        memory_object.has_address_space = self._index.get_property(value, "space") is not None
        self._points_to.add_object(value, memory_object, None if kind is ObjectKind.UNKNOWN else 0)

    def _is_noalias(self, argument: int) -> bool:
        attributes = [name.removeprefix("attr_") for name in self._index.subgraph.properties[argument]]
        return self._catalog.is_noalias(self._get_type(argument), attributes)

    def _add_copy(self, target: int, source: int, offset: int | None, *, is_merge: bool = False) -> None:
        self._points_to.add_copy(target, source, offset, is_merge=is_merge)
        self._copy_sources[target].append(source)

    def _list_integer_sources(self, value: int) -> Sequence[int]:
        return () if self._has_memory_type(value) else self._copy_sources.get(value, ())

    def _list_pointer_operands(self, op: int) -> list[int]:
        operands = self._index.operands.get(op, ())
        return [operand for operand in operands if operand != MISSING_OPERAND and self._can_hold_address(operand)]

    def _find_global_buffer(self, op: int) -> int | None:
        index = self._index
        if not (symbols := index.templates[op].properties.get("symbols")) and "Call" in index.templates[op].labels:
            return None
        sources = index.forwarded.get(op, ())
        if not sources and (symbols or self._classify_op(op).semantics.uses_global):
            sources = [*index.list_targets(op, "WRITES"), *index.list_targets(op, "MAY_WRITE")][-1:]
        return next((source for source in sources if index.has_label(source, "Buffer")), None)

    def _is_value(self, node: int) -> bool:
        return self._index.has_label(node, "Value") or self._index.list_results(node) == [node]

    def _get_name(self, value: int) -> str:
        is_op = self._index.has_label(value, "Op")
        return str(self._index.get_property(value, "results")[0] if is_op else self._index.get_property(value, "name"))

    def _get_type(self, value: int) -> str | None:
        properties = self._index.templates[value].properties
        type_text = types[0] if isinstance(types := properties.get("types"), list) and types else properties.get("type")
        return type_text if isinstance(type_text, str) else None

    def _may_be_memory(self, value: int) -> bool:
        return value != MISSING_OPERAND and self._catalog.may_be_memory(self._get_type(value))

    def _has_memory_type(self, value: int) -> bool:
        return (type_text := self._get_type(value)) is not None and self._catalog.may_be_memory(type_text)

    def _can_hold_address(self, value: int) -> bool:
        """Return whether `value` may be a pointer, or an integer that is wide enough for an address."""
        type_text = self._get_type(value)
        return type_text is None or self._catalog.may_be_memory(type_text) or bool(_INTEGER_TYPE.fullmatch(type_text))
