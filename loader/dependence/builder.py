"""Adding the dependence nodes and edges to a unit's subgraph."""

from collections.abc import Iterator

from explorer.loader.dependence.control_dependence import add_control_dependence
from explorer.loader.dependence.execution_graph import Effect, ExecutionGraph
from explorer.loader.dependence.memory_ssa import MemorySSA, State, StateKind, Vertex
from explorer.loader.dependence.model import Access, AccessMode, MemoryModel
from explorer.loader.dependence.points_to import MemoryObject, ObjectKind
from explorer.loader.dependence.unit_index import UnitIndex
from explorer.loader.property_values import to_property_value
from explorer.loader.records import NodeTemplate, Properties

_OBJECT_TEMPLATES = {kind: NodeTemplate(("MemoryObject",), {"kind": kind.value}) for kind in ObjectKind}
_STATE_TEMPLATES = {kind: NodeTemplate(("MemoryState",), {"kind": kind.value}) for kind in StateKind}
_DEREFERENCING_MODES = (AccessMode.READ, AccessMode.WRITE)


def add_dependence_facts(index: UnitIndex, model: MemoryModel) -> None:
    """Append `MemoryObject`, `MemoryState` and `Decision` nodes, and their edges, to `index.subgraph`."""
    _resolve_pointers(index, model)
    graph = ExecutionGraph(index, model)
    _MemoryFactWriter(index, model).write_facts(graph)
    effect_ops = model.effect_ops | {
        op for op, accesses in model.accesses.items() if any(map(_is_observable, accesses))
    }
    add_control_dependence(index, model, effect_ops)


def _is_observable(access: Access) -> bool:
    return access.mode in (AccessMode.WRITE, AccessMode.FREE, AccessMode.CALL)


def _resolve_pointers(index: UnitIndex, model: MemoryModel) -> None:
    """Solve the points-to constraints, so that every dereferenced pointer has a target."""
    points_to = model.points_to
    callees = points_to.create_temporary()
    if calls := [node for node, template in enumerate(index.templates) if "Call" in template.labels]:
        points_to.add_named_object(callees, ObjectKind.CALLEES, "whatever callees can reach")
    for call in calls:
        model.accesses[call].append(Access(AccessMode.CALL, callees, is_possible=call not in model.described_calls))
    for accesses in model.accesses.values():
        for access in accesses:
            if access.mode in (AccessMode.PASS, AccessMode.RETURN):
                points_to.add_escape(access.pointer, is_captured=access.mode is AccessMode.PASS)
    points_to.solve_constraints()
    for accesses in model.accesses.values():
        for access in accesses:
            is_dereference = access.mode in _DEREFERENCING_MODES and not (access.is_possible or access.is_optional)
            if is_dereference and not points_to.get_targets(access.pointer):
                unknown = MemoryObject(ObjectKind.UNKNOWN, access.pointer, "an address of unknown origin")
                points_to.add_object(access.pointer, unknown, None)
    points_to.solve_constraints()


class _MemoryFactWriter:
    def __init__(self, index: UnitIndex, model: MemoryModel) -> None:
        self._index, self._subgraph, self._points_to = index, index.subgraph, model.points_to
        self._atomic_ops = model.atomic_ops
        self._nodes: dict[MemoryObject | State, int] = {}

    def write_facts(self, graph: ExecutionGraph) -> None:
        edges = self._subgraph.edges
        for (op, access), earliest, latest in _number_effects(graph):
            targets = self._points_to.get_targets(access.pointer)
            properties: Properties = {"mode": access.mode.value, "earliest": earliest, "latest": latest}
            if access.operand is not None:
                properties["operand"] = access.operand
            if access.is_possible:
                properties["possible"] = True
            for node in access.receivers or (op,):
                edges += [("ACCESSES", node, self._get_object_node(target), properties) for target in targets]
        ssa = MemorySSA(graph, self._points_to, self._atomic_ops)
        for source, target, memory_object, is_possible in ssa.build_edges():
            # Callers keep their own earlier definitions, so unchanged contents need not pass through a callee.
            if _has_kind(source, StateKind.ENTRY) and _has_kind(target, StateKind.EXIT):
                continue
            properties = {"object": self._get_object_node(memory_object)} | ({"possible": True} if is_possible else {})
            edges.append(("MEMORY_FLOWS_TO", self._get_vertex_node(source), self._get_vertex_node(target), properties))
        for state in ssa.states.values():
            if state.op is not None:
                properties = {"object": self._get_object_node(state.memory_object)}
                edges.append(("MEMORY_FLOWS_TO", state.op, self._get_vertex_node(state), properties))
        for container in self._points_to.objects:
            if container.escapes:
                source_node = self._get_object_node(container)
                edges += [("POINTS_TO", source_node, self._get_object_node(content)) for content in container.contents]

    def _get_object_node(self, memory_object: MemoryObject) -> int:
        if memory_object not in self._nodes:
            origin = memory_object.origin
            values = {
                "name": to_property_value(memory_object.name),
                "origin": origin,
                "line": None if origin is None else self._index.get_property(origin, "line"),
                "index": memory_object.index,
                "base": self._get_object_node(memory_object.base) if memory_object.base else None,
                "escapes": memory_object.escapes or None,
                "captured": memory_object.is_captured or None,
                "leaked": memory_object.is_leaked or None,
                "noalias": memory_object.is_noalias or None,
            }
            properties = {name: value for name, value in values.items() if value is not None}
            self._nodes[memory_object] = self._add_node(_OBJECT_TEMPLATES[memory_object.kind], properties)
        return self._nodes[memory_object]

    def _get_vertex_node(self, vertex: Vertex) -> int:
        if isinstance(vertex, int):
            return vertex
        if vertex not in self._nodes:
            properties: Properties = {"object": self._get_object_node(vertex.memory_object)}
            self._nodes[vertex] = self._add_node(_STATE_TEMPLATES[vertex.kind], properties)
        return self._nodes[vertex]

    def _add_node(self, template: NodeTemplate, properties: Properties) -> int:
        return self._subgraph.add_node(template, self._index.roots[-1], properties)


def _has_kind(vertex: Vertex, kind: StateKind) -> bool:
    return isinstance(vertex, State) and vertex.kind is kind


def _number_effects(graph: ExecutionGraph) -> Iterator[tuple[Effect, int, int]]:
    """Yield each effect with the range of its positions in execution order. Effects in one loop share a range.

    One effect can precede another only if its earliest position is less than the other's latest.
    """
    position = 0
    for members in graph.components:
        if members[0] in graph.cyclic_blocks:
            effects = (effect for block in members for effect in graph.blocks[block].effects)
            yield from ((effect, position + 1, position + 2) for effect in effects)
            position += 2
            continue
        previous_op = None
        for effect in graph.blocks[members[0]].effects:
            position += effect.op != previous_op
            previous_op = effect.op
            yield effect, position, position
