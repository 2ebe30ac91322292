"""The `HazardModel` of an MLIR unit, from its subgraph and dialect data."""

from math import prod

from explorer.loader.dependence.hazard_model import SharedAccess, Synchronization
from explorer.loader.dependence.hazards import add_hazard_edges
from explorer.loader.dependence.model import AccessMode, MemoryModel, RegionKind
from explorer.loader.dependence.points_to import ObjectKind
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.addresses import parse_integer
from explorer.loader.readers.mlir.integer_folding import Folder, find_folder

_OFFSET_PROPERTY = (
    "attr_allocation.offset"  # Triton's allocation pass sets it on buffers and on users of scratch space.
)
_SHARED_MEMORY_TYPE = "!ttg.memdesc<"
_NO_SEMANTICS = OpSemantics()
_BARRIER = Synchronization(is_barrier=True)


def add_mlir_hazard_edges(index: UnitIndex, model: MemoryModel, catalog: DialectCatalog) -> None:
    hazard_model = _MLIRHazardModel(index, model, catalog)
    add_hazard_edges(index, model, hazard_model, hazard_model.collect_shared_accesses())


class _MLIRHazardModel:
    def __init__(self, index: UnitIndex, model: MemoryModel, catalog: DialectCatalog) -> None:
        self._index, self._model, self._catalog = index, model, catalog

    def is_pointer(self, value: int) -> bool:
        return value >= 0 and self._catalog.may_be_memory(self._get_type(value))

    def may_be_freed(self, pointer: int) -> bool:
        return self.is_pointer(pointer) and any(
            target.kind is not ObjectKind.GLOBAL
            and not (target.origin and self._get_semantics(target.origin).automatic)
            for target in self._model.points_to.get_targets(pointer)
        )

    def selects_pointer(self, op: int) -> bool:
        return self._get_semantics(op).aggregate == "extract"

    def get_constant(self, value: int) -> int | None:
        constant = self._index.get_property(value, "attr_value") if self._index.is_constant(value) else None
        return int(constant) if isinstance(constant, int) else None

    def get_folder(self, op: int) -> Folder | None:
        return find_folder(self._index.get_property(op, "name"), self._index.get_property(op, "attr_predicate"))

    def get_induction_range(self, loop: int) -> tuple[int | None, int | None]:
        bounds = self._list_bounds(loop)
        return (bounds[0][0], bounds[0][2]) if len(bounds) == 1 else (None, None)

    def compute_trip_count(self, loop: int) -> int | None:
        counts, is_inclusive = [], bool(self._index.get_property(loop, "inclusive"))
        for lower, upper, step in self._list_bounds(loop):
            if lower is None or upper is None or not step:
                return None
            counts.append(max(0, (upper - lower) // step + 1 if is_inclusive else -((lower - upper) // step)))
        return prod(counts) if counts else None

    def get_synchronization(self, op: int) -> Synchronization | None:
        """An op that may contain a barrier or a wait counts as one, so that every hazard is certain to lack it."""
        index, semantics = self._index, self._get_semantics(op)
        effects = index.get_property(op, "effects")
        if index.has_label(op, "Call"):
            return Synchronization(is_barrier=True, pending_groups=0)
        if semantics.synchronizes == "commit":
            return Synchronization(is_commit=True)
        if semantics.synchronizes == "wait":
            # A wait that reads a barrier object makes the data visible to every thread that executes it.
            count = index.get_property(op, "attr_num")
            return Synchronization("read" in (effects or ()), pending_groups=count if type(count) is int else 0)
        if index.has_label(op, "Block") or semantics.role == "yield":
            block = op if index.has_label(op, "Block") else index.parents[op]
            region = self._model.regions.get(index.parents[block])
            return _BARRIER if region and region.kind is RegionKind.ANY else None
        if effects is None:
            return None if semantics.role or index.has_label(op, "Function") else _BARRIER
        uses_scratch = "allocate" not in effects and index.get_property(op, _OFFSET_PROPERTY) is not None
        return _BARRIER if "other" in effects or uses_scratch else None

    def get_address_range(self, allocation: int) -> range | None:
        offset, size = (self._index.get_property(allocation, name) for name in (_OFFSET_PROPERTY, "bytes"))
        return range(offset, offset + (size or 1)) if type(offset) is int else None

    def collect_shared_accesses(self) -> dict[int, list[SharedAccess]]:
        """Return the accesses of each op, or none if the unit has no asynchronous write and no assigned address."""
        origins = [item.origin for item in self._model.points_to.objects if item.origin is not None]
        if not (shared_origins := [origin for origin in origins if self._is_shared(origin)]):
            return {}
        accesses = {op: shared for op in self._model.accesses if (shared := self._list_shared_accesses(op))}
        is_asynchronous = any(access.is_asynchronous for shared in accesses.values() for access in shared)
        return accesses if is_asynchronous or any(map(self.get_address_range, shared_origins)) else {}

    def _list_shared_accesses(self, op: int) -> list[SharedAccess]:
        index, semantics = self._index, self._get_semantics(op)
        if "other" in (index.get_property(op, "effects") or ()):  # It operates on a barrier object.
            return []
        accesses = [item for item in self._model.accesses[op] if not item.is_possible and self._is_shared(item.pointer)]
        is_initialized = bool(index.operands.get(op))
        writes = [
            access.pointer
            for access in accesses
            if access.mode is AccessMode.WRITE or (access.mode is AccessMode.ALLOCATE and is_initialized)
        ]
        reads = [access.pointer for access in accesses if access.mode is AccessMode.READ]
        # An op with several shared operands signals a barrier object, which orders its accesses.
        needs_barrier = not writes or len(accesses) == 1
        layout = None if semantics.asynchronous else self._find_layout(op)
        return [
            SharedAccess(
                pointer, pointer in writes, semantics.asynchronous and pointer in writes, layout, needs_barrier
            )
            for pointer in dict.fromkeys(reads + writes)
        ]

    def _find_layout(self, op: int) -> str | None:
        """Return the type of the only tensor that `op` loads or stores."""
        values = [*self._index.operands.get(op, ()), *self._index.list_results(op)]
        types = [text for value in values if (text := self._get_type(value) or "").startswith("tensor<")]
        return types[0] if len(types) == 1 else None

    def _list_bounds(self, loop: int) -> list[tuple[int | None, ...]]:
        """Return the lower bound, the upper bound and the step of each dimension."""
        operands = self._index.operands.get(loop, [])

        def evaluate_bound(bound: str) -> int | None:
            if not bound.startswith("#"):
                return parse_integer(bound)
            operand = operands[int(bound[1:])] if int(bound[1:]) < len(operands) else MISSING_OPERAND
            return None if operand == MISSING_OPERAND else self.get_constant(operand)

        columns = [self._index.get_property(loop, name) or () for name in ("lower", "upper", "step")]
        return [tuple(map(evaluate_bound, bounds)) for bounds in zip(*columns, strict=False)]

    def _is_shared(self, value: int) -> bool:
        type_text = self._get_type(value) or ""
        return type_text.startswith(_SHARED_MEMORY_TYPE) and "tensor_memory" not in type_text

    def _get_type(self, value: int) -> str | None:
        properties = self._index.templates[value].properties if value >= 0 else {}
        type_text = types[0] if isinstance(types := properties.get("types"), list) and types else properties.get("type")
        return type_text if isinstance(type_text, str) else None

    def _get_semantics(self, node: int) -> OpSemantics:
        is_op = node >= 0 and self._index.has_label(node, "Op")
        return self._catalog.lookup_semantics(self._index.get_property(node, "name")) if is_op else _NO_SEMANTICS
