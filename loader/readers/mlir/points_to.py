"""A flow-insensitive points-to analysis for one unit.

It maps a value to its roots: the allocations, arguments and globals that the value may be a view of.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from explorer.core.algorithms import find_reachable
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.readers.mlir.resolved_ir import UNDEFINED, ResolvedOp, ResolvedUnit


class PointsToAnalysis:
    """Use it in order: `add_alias` and `add_may_alias`, then `record_stores` on the complete unit, then `find_*`."""

    def __init__(self, unit: ResolvedUnit, catalog: DialectCatalog) -> None:
        self._unit, self._catalog = unit, catalog
        self._aliases: list[tuple[int, int]] = []
        self._may_aliases: list[tuple[int, ResolvedOp]] = []
        self._stored_pointers: defaultdict[int, list[int]] = defaultdict(list)  # By the root that they are stored in.
        self._copy_sources: defaultdict[int, list[int]] = defaultdict(list)  # The roots that are copied into a root.
        self._base_pointer_cache: dict[int, list[int]] = {}
        self._root_cache: dict[int, list[int]] = {}

    def add_alias(self, target: int, value: int) -> None:
        """Record that `value` is forwarded to `target`."""
        self._aliases.append((target, value))

    def add_may_alias(self, target: int, op: ResolvedOp) -> None:
        """Record that `target` may be any operand of `op`, or any result if `op` has results and no regions."""
        self._may_aliases.append((target, op))

    def record_stores(self, stores: Iterable[tuple[ResolvedOp, list[int]]]) -> None:
        """Record the pointers that ops store or copy, given each op with the values that it writes to.

        A value that is loaded from a written root may then point to whatever those pointers do.
        """
        for op, destinations in stores:
            self._record_store(op, destinations)
        self._root_cache.clear()  # Its entries were computed before all the stores were recorded.

    def find_roots(self, start: int) -> list[int]:
        """Return the allocations, arguments and globals that `start` may be a view of."""
        if start not in self._root_cache:
            roots: dict[int, None] = {}
            worklist, visited = [(start, False)], {(start, False)}
            while worklist:
                value, is_loaded = worklist.pop()
                if not is_loaded and value != start and value in self._root_cache:
                    roots |= dict.fromkeys(self._root_cache[value])
                    continue
                sources = self._find_view_sources(value)
                if not sources and not self.is_constant(value):
                    roots[value] = None
                    roots |= dict.fromkeys(self._find_aliasing_producer(value))
                    sources = self._find_stored_pointers(value) if is_loaded else []
                elif (producer := self._producers.get(value)) and "read" in (producer.descriptor.effects or ()):
                    is_loaded = True
                unvisited = [state for source in sources if (state := (source, is_loaded)) not in visited]
                visited.update(unvisited)
                worklist += unvisited
            self._root_cache[start] = list(roots)
        return self._root_cache[start]

    def find_reachable_roots(self, value: int) -> list[int]:
        """Return the roots of `value`, and those that are transitively reachable through pointers stored in them."""
        return find_reachable(self.find_roots(value), self._iter_pointee_roots)

    def has_memory_type(self, value: int) -> bool:
        """Return whether `value` has a type, and that type may refer to storage."""
        return self._unit.value_types.get(value) is not None and self.may_be_memory(value)

    def may_be_memory(self, value: int) -> bool:
        """Return whether `value` may refer to storage, as a value of unknown type may."""
        return value != UNDEFINED and self._catalog.may_be_memory(self._unit.value_types.get(value))

    def filter_memory_values(self, values: Iterable[int]) -> list[int]:
        """Return the values that may refer to storage."""
        return [value for value in values if self.may_be_memory(value)]

    def is_constant(self, value: int) -> bool:
        op = self._producers.get(value)
        return op is not None and op.descriptor.semantics.role == "constant"

    def _record_store(self, op: ResolvedOp, destinations: list[int]) -> None:
        if not destinations:
            return
        pointers = [
            value
            for value in self.filter_memory_values(op.operands)
            if value not in destinations and (self.has_memory_type(value) or self._is_view(value))
        ]
        if not pointers:
            return
        is_copy = "read" in (op.descriptor.effects or ())
        for destination in destinations:
            for root in self.find_roots(destination):
                if is_copy:
                    self._copy_sources[root] += [source for value in pointers for source in self.find_roots(value)]
                else:
                    self._stored_pointers[root] += pointers

    def _is_view(self, value: int) -> bool:
        """Return whether a value of unknown type is derived from memory by an op without effects."""
        op = self._producers.get(value)
        return op is not None and op.descriptor.effects == [] and any(map(self.has_memory_type, op.operands))

    def _find_stored_pointers(self, root: int) -> list[int]:
        """Return the pointers that may be stored in `root`, directly or by copies."""
        if not self._stored_pointers:
            return []
        sources = find_reachable([root], lambda destination: self._copy_sources.get(destination, ()))
        return [pointer for source in sources for pointer in self._stored_pointers.get(source, ())]

    def _iter_pointee_roots(self, root: int) -> Iterator[int]:
        for pointer in self._find_stored_pointers(root):
            yield from self.find_roots(pointer)

    def _find_view_sources(self, value: int) -> list[int]:
        """Return the values that `value` is a direct view of. The result of an undescribed op or a call has none."""
        if (buffer := self._find_backing_buffer(value)) is not None:
            return [buffer]
        if not self.may_be_memory(value):
            return []
        if value in self._alias_sources:
            return self.filter_memory_values(self._alias_sources[value])
        if not (op := self._producers.get(value)):
            return []
        if op.global_buffer is not None:
            return [op.global_buffer]
        if op.descriptor.effects is None or "allocate" in op.descriptor.effects:
            return []
        if (views := op.descriptor.semantics.views) is None:
            return self.filter_memory_values(op.operands)
        viewed = [op.operands[number] for number in views if number < len(op.operands)]
        return self.filter_memory_values(viewed) or [
            pointer for address in viewed for pointer in self._find_base_pointers(address)
        ]

    def _find_backing_buffer(self, value: int) -> int | None:
        """Return the buffer that `value` is derived from by `keeps_storage` ops, such as a conversion to a tensor."""
        while (op := self._producers.get(value)) and op.descriptor.semantics.keeps_storage and op.operands:
            if op.operands[0] >= value:  # A use before its definition is invalid IR; stop to avoid an infinite loop.
                break
            if self.has_memory_type(value := op.operands[0]):
                return value
        return None

    def _find_base_pointers(self, address: int) -> list[int]:
        """Return the pointers that the integer `address` is computed from."""
        if address not in self._base_pointer_cache:
            sources = find_reachable([address], self._find_integer_sources)
            self._base_pointer_cache[address] = self.filter_memory_values(sources)
        return self._base_pointer_cache[address]

    def _find_integer_sources(self, value: int) -> Sequence[int]:
        if value in self._base_pointer_cache or self.may_be_memory(value):
            return self._base_pointer_cache.get(value, ())
        op = self._producers.get(value)
        return self._alias_sources.get(value) or (op.operands if op and op.descriptor.effects == [] else ())

    def _find_aliasing_producer(self, root: int) -> list[int]:
        """Return the defining op of `root` if `root` may alias that op's operands or other results."""
        op = self._producers.get(root)
        if not op or op.node == root:
            return []
        return [op.node] if op.descriptor.effects is None or sum(map(self.has_memory_type, op.results)) > 1 else []

    @cached_property
    def _producers(self) -> dict[int, ResolvedOp]:
        return {result: op for op in self._unit.ops for result in op.results}

    @cached_property
    def _alias_sources(self) -> dict[int, list[int]]:
        """The values that are forwarded to each block argument or result."""
        sources = defaultdict(list)
        for target, value in self._aliases:
            sources[target].append(value)
        for target, op in self._may_aliases:
            # One synthetic node with a negative id joins the op's values, which keeps the cost linear in their number.
            if (join_node := UNDEFINED - 1 - op.node) not in sources:
                joined_values = op.operands if op.regions or not op.results else op.results
                sources[join_node] = self.filter_memory_values(joined_values)
            sources[target] += [join_node] if sources[join_node] else []
        return dict(sources)
