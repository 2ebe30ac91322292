"""The interprocedural slice of a selection."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.graph import DependenceGraph, open_dependence_graph
from explorer.queries.dependence.options import Certainty, DependenceOptions, NodeId, Seed
from explorer.queries.dependence.results import DependenceStep, NodeGroup, create_steps, fetch_node_groups
from explorer.queries.dependence.seeds import fetch_nodes_by_op_name, fetch_seeds, narrow_scope
from explorer.queries.dependence.solver import Ascent, DependenceSolver
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.node_selectors.resolver import NodeSelection
from explorer.queries.programs.scope import Scope
from explorer.queries.slice.links import SliceEdge, fetch_links

CALL_PROBE = load_query(__package__, "call_probe.cypher")
_MAX_OP_NAMES_PER_NOTE = 5


@dataclass(frozen=True)
class Slice:
    """`steps` are in source order, the selection's function first. `notes` say where the slice may be imprecise."""

    steps: list[DependenceStep]
    notes: list[str]
    links: list[SliceEdge] | None = None


def compute_slice(
    selection: NodeSelection,
    *,
    forward: bool = False,
    depth: int | None = None,
    stop_at: Sequence[str] = (),
    memory: bool = True,
    control: bool = True,
    calls: bool = True,
    assume_noalias: bool = False,
    links: bool = False,
) -> Slice:
    """Return `selection` with the ops and values that it depends on or, with `forward`, those that depend on it.

    Callees are entered unless `depth` is set. Other functions are otherwise reached only through shared memory.
    """
    scope, seeds = narrow_scope(selection), fetch_seeds(selection, forward=forward, memory=memory, control=control)
    options = DependenceOptions(
        forward=forward,
        memory=memory,
        control=control,
        calls=calls and depth is None,
        reaches_calls=not _avoids_calls(scope, seeds, forward=forward),
        assume_noalias=assume_noalias,
        max_depth=depth,
        stop_nodes=frozenset(fetch_nodes_by_op_name(scope, stop_at, exempt_seeds=seeds)),
    )
    with open_dependence_graph(scope, options) as graph:
        return _traverse_slice(graph, selection, seeds, links=links)


def _avoids_calls(scope: Scope, seeds: Sequence[Seed], *, forward: bool) -> bool:
    """Return True for a small slice in a function whose many calls would otherwise dominate its cost."""
    query = CALL_PROBE if forward else CALL_PROBE.substitute_placeholders(ARROW_START="<-", ARROW_END="-")
    element_ids, unit_ids = [seed.element_id for seed in seeds], list({seed.owner for seed in seeds})
    return query.fetch_value(scope.database, bool, seeds=element_ids, units=unit_ids, min_calls=100, max_nodes=2000)


def _traverse_slice(graph: DependenceGraph, selection: NodeSelection, seeds: Sequence[Seed], *, links: bool) -> Slice:
    scope, options, steps, undescribed_ids = graph.scope, graph.options, dict[NodeId, DependenceStep](), set[NodeId]()
    has_open_op_set = get_ir_profile(scope.program.ir).has_open_op_set
    for certainty in graph.certainties:
        solver = DependenceSolver(
            graph, certainty, Ascent.SHARED_MEMORY if options.calls else Ascent.NEVER, details=True
        )
        solver.add_seeds(seeds, includes_call_inputs=selection.selector.value is None)
        solver.solve_searches()
        for group in _list_groups(solver):
            new_steps = {(step.owner, step.order): step for step in create_steps(group, graph.units)}
            if certainty is Certainty.POSSIBLE:
                new_steps = {node_id: step for node_id, step in new_steps.items() if node_id not in steps}
                for step in new_steps.values():
                    step.possible = True
            steps |= new_steps
            if has_open_op_set and group.is_undescribed and _is_op_group(group):
                undescribed_ids.update(new_steps)
    start_ids = {(node.owner, node.order) for node in selection.nodes}
    # The writes that represent a buffer, or that an op guards, are results and not part of the criterion.
    is_function = any("Function" in node.labels for node in selection.nodes)
    seed_ids = {seed.node_id for seed in seeds} & steps.keys()
    start_ids |= {node_id for node_id in seed_ids if is_function or steps[node_id].kind != "op"}
    for node_id in start_ids & steps.keys():
        steps[node_id].start = True
    undescribed = [steps[node_id] for node_id in undescribed_ids]
    notes = _build_notes(undescribed, [step for step in steps.values() if step.possible])
    return Slice(_sort_steps(steps.values(), start_ids), notes, fetch_links(solver, steps.keys()) if links else None)


def _list_groups(solver: DependenceSolver) -> Iterable[NodeGroup]:
    """Return the reached nodes, and the calls that the traversal crossed without reaching their nodes."""
    groups, element_ids = list[NodeGroup](), list[str]()
    for search in solver.result_searches:
        groups += search.groups
        element_ids += search.nodes_without_group
        element_ids += [site.node.element_id for site in search.entered_sites if site.node.order not in search.reached]
    return chain(groups, fetch_node_groups(solver.graph.scope, dict.fromkeys(element_ids)))


def _is_op_group(group: NodeGroup) -> bool:
    return group.details is None or all("Op" in detail.labels for detail in group.details)


def _sort_steps(steps: Iterable[DependenceStep], start_ids: set[NodeId]) -> list[DependenceStep]:
    start_owners = {owner for owner, _ in start_ids}
    steps_by_owner: defaultdict[int, list[DependenceStep]] = defaultdict(list)
    for step in steps:
        steps_by_owner[step.owner].append(step)
    owners = sorted(steps_by_owner, key=lambda owner: (owner not in start_owners, owner))
    return list(chain.from_iterable(sorted(steps_by_owner[owner], key=attrgetter("order")) for owner in owners))


def _build_notes(undescribed_ops: Sequence[DependenceStep], possible_steps: Sequence[DependenceStep]) -> list[str]:
    notes = []
    if undescribed_ops:
        summary = _summarize_steps(undescribed_ops)
        notes.append(f"Crossed undescribed ops, whose results are taken to depend on all operands: {summary}")
    if possible_steps:
        summary = _summarize_steps([step for step in possible_steps if step.kind == "op"] or possible_steps)
        notes.append(f"Only possibly in the slice, for a reason that `explorer path` gives: {summary}")
    return notes


def _summarize_steps(steps: Sequence[DependenceStep]) -> str:
    """Format the most frequent names among `steps`, each with its first line and its count."""
    steps = sorted(steps, key=lambda step: (step.line or 0, step.order))
    counts = Counter(step.name for step in steps)
    first_lines = {step.name: step.line for step in reversed(steps)}
    entries = []
    for name, count in counts.most_common(_MAX_OP_NAMES_PER_NOTE):
        count_suffix = f" and {count - 1} more" if count > 1 else ""
        entries.append(f"{name} (line {first_lines[name]}{count_suffix})" if first_lines[name] else str(name))
    omitted_count = len(counts) - len(entries)
    return ", ".join(entries) + (f" and {omitted_count} others" if omitted_count else "")
