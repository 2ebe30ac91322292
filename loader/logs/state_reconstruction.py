"""Reconstruct the state of the entire program after each dump of a log whose dumps each print one op.

A dump does not state where its op is nested, so the op is matched to a node of the current state by name, and then
by similarity.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count

from explorer.loader.logs.dump_tree import (
    DumpNode,
    DumpNodeIndex,
    LocatedNode,
    TreePath,
    UnitKey,
    build_node_index,
    collect_defined_symbols,
    mark_first_seen,
    replace_node,
    resolve_tree_path,
)
from explorer.loader.records import ModuleSnapshot, Properties, UnitDescriptor

_OP_NAME = re.compile(r"[A-Za-z_]\w*\.[\w.]+")
_MAX_RESTART_PREFIX_STEPS = 8


@dataclass(frozen=True)
class PassDump:
    """One parsed dump, whose printed op is `root`. `attributes` is empty unless `root` is a module.

    `is_full_program` means that the header guarantees the entire program; `target` is then the op that the pass ran on.
    In a dump tree, `ancestor_directories` has one directory for each op between the outermost module and `root`, and
    each directory name ends in that op's symbol name.
    `may_restart` means that the first passes of the pipeline repeat from this dump on.
    """

    properties: Properties
    root: DumpNode
    is_module: bool
    attributes: Properties
    is_full_program: bool = False
    target: UnitKey | None = None
    ancestor_directories: Sequence[str] | None = None
    starts_side_compilation: bool = False
    may_restart: bool = False

    @property
    def step(self) -> object:
        """The pair of "before" or "after" and the pass name."""
        return self.properties.get("when"), self.properties.get("pass")


@dataclass(eq=False)
class _Compilation:
    """The current state of one program in the log. It is complete once its outermost module has been printed."""

    side: int
    nodes: tuple[DumpNode, ...] = ()
    units: tuple[UnitDescriptor, ...] = ()
    attributes: Properties = field(default_factory=dict)
    is_complete: bool = False
    has_side_marker: bool = False
    latest_path: TreePath = ()
    node_index: DumpNodeIndex = field(default_factory=dict)

    @property
    def defined_symbols(self) -> frozenset[str]:
        return collect_defined_symbols(self.nodes)

    def set_nodes(self, nodes: tuple[DumpNode, ...]) -> None:
        if nodes != self.nodes:
            self.nodes = nodes
            self.units = tuple(node.unit for node in nodes)
            self.node_index = build_node_index(nodes)


class StateReconstructor:
    """Applies the dumps of one log in order.

    `first_module` is the first module that the log prints, if any. It determines how many units share each key.
    """

    def __init__(self, first_module: DumpNode | None) -> None:
        first_index = first_module.descendant_index if first_module else {}
        self._expected_counts = Counter({key: len(nodes) for key, nodes in first_index.items()})
        self._current = _Compilation(0)
        self._compilations = [self._current]
        self._side_ids = count(1)
        self._first_step: object = None
        self._previous_dump: PassDump | None = None
        self._initial_nodes: list[DumpNode] = []  # What the first run of the first pass printed.
        self._is_in_first_step = True
        # Output digest by step and input digest. Passes are deterministic, so this disambiguates identical units.
        self._output_digests: dict[tuple[object, bytes], bytes] = {}

    def apply_dump(self, dump: PassDump) -> ModuleSnapshot:
        """Update the state with `dump`, and return a snapshot of the compilation that it belongs to."""
        self._first_step = self._first_step or dump.step
        self._is_in_first_step &= dump.step == self._first_step
        if self._is_in_first_step:
            self._initial_nodes.append(dump.root)
        elif dump.may_restart and not dump.starts_side_compilation:
            self._restart_if_unlowered(dump.root)
        path = None if dump.is_full_program else self._find_replaced_path(dump)
        printed_units: list[tuple[TreePath, UnitDescriptor]]
        if dump.is_module and path is None:
            self._replace_module(dump)
            printed_units = [((index,), child.unit) for index, child in enumerate(dump.root.children)]
            target = dump.target
            target_nodes = self._current.node_index.get(target, []) if target else []
            path = target_nodes[0][0] if target_nodes else ()
        else:
            path = self._replace_unit(dump, path)
            printed_units, target = [(path, dump.root.unit)], dump.root.key
        self._previous_dump, current = dump, self._current
        properties = dump.properties | current.attributes | {"position": list(path)}
        if target and path:
            op_name, symbol_name = target
            properties["target"] = f"{op_name} @{symbol_name}" if symbol_name else op_name
        if not dump.is_full_program and path:
            properties["partial"] = True
        if not current.is_complete:
            properties["incomplete"] = True
        return ModuleSnapshot(current.units, properties, current.side, printed_units)

    def _restart_if_unlowered(self, root: DumpNode) -> None:
        """Start a new compilation if `root` contains op names that earlier passes eliminated."""
        initial_op_names = _collect_op_names([root]) & _collect_op_names(self._initial_nodes)
        if initial_op_names <= _collect_op_names(self._current.nodes) | {root.unit.op}:
            return
        # A side compilation defines different symbols, and the interrupted compilation resumes after it.
        symbols = collect_defined_symbols([root])
        if any(compilation.defined_symbols & symbols for compilation in self._compilations):
            self._compilations.clear()
        self._current = _Compilation(next(self._side_ids))
        self._compilations.append(self._current)

    def _find_replaced_path(self, dump: PassDump) -> TreePath | None:
        """Return the path of the node that `dump` replaces, or None for a new unit or the outermost module."""
        current, root = self._current, dump.root
        candidates = current.node_index.get(root.key, [])
        if dump.ancestor_directories is not None and current.is_complete:
            candidates = [
                (path, node)
                for path, node in candidates
                if _matches_directories(dump.ancestor_directories, current.nodes, path)
            ] or candidates
        if dump.is_module:
            candidates = _filter_nested_modules(root, candidates, current)
        elif not candidates and root.unit.name:
            # An enclosing pass, which has not printed yet, may have lowered the function op itself.
            candidates = [
                (path, node)
                for (_, name), located_nodes in current.node_index.items()
                if name == root.unit.name
                for path, node in located_nodes
                if not node.children and not root.children
            ]
        elif (
            not current.is_complete
            and dump.step == self._first_step
            and len(candidates) < self._expected_counts[root.key]
        ):
            return None  # The pipeline starts again, on another unit with this key.
        if len(candidates) <= 1:
            return candidates[0][0] if candidates else None
        return self._select_best_candidate(dump, candidates)

    def _select_best_candidate(self, dump: PassDump, candidates: list[LocatedNode]) -> TreePath:
        """Return the path of the candidate that best matches `dump`. Each criterion breaks the ties of the previous."""
        root, digest = dump.root, dump.root.unit.tree_digest
        criteria: list[Callable[[DumpNode], float]] = [
            lambda node: (
                node.unit.tree_digest != digest == self._output_digests.get((dump.step, node.unit.tree_digest))
            ),
            lambda node: node.unit.tree_digest == digest,
            lambda node: _compute_similarity(node.defined_symbols, root.defined_symbols),
            lambda node: _compute_similarity(node.features.symbols, root.features.symbols),
            lambda node: _compute_similarity(node.features.lines, root.features.lines),
        ]
        for compute_score in criteria:
            if len(candidates) > 1:
                scores = [compute_score(node) for _, node in candidates]
                best_score = max(scores)
                candidates = [entry for entry, score in zip(candidates, scores, strict=True) if score == best_score]
        paths = [path for path, _ in candidates]
        latest_path = self._current.latest_path[: len(paths[0])]
        return next((path for path in paths if path >= latest_path), paths[0])

    def _replace_unit(self, dump: PassDump, path: TreePath | None) -> TreePath:
        """Put the root of `dump` at `path`, or append it if `path` is None. Return its path."""
        current, root = self._current, dump.root
        if path is None:
            # A container absorbs the units that were printed separately before it.
            siblings = [node for node in current.nodes if current.is_complete or node.key not in root.descendant_index]
            # In a log with a dump before each pass, the pass that created a new unit can be identified.
            has_identified_origin = current.is_complete and dump.properties.get("when") == "before"
            new_node = root if has_identified_origin else mark_first_seen(root, set(current.node_index))
            path = (len(siblings),)
            current.set_nodes((*siblings, new_node))
        else:
            old_digest = resolve_tree_path(current.nodes, path)[-1].unit.tree_digest
            self._output_digests[dump.step, old_digest] = root.unit.tree_digest
            if old_digest != root.unit.tree_digest:
                current.set_nodes(replace_node(current.nodes, path, root))
        current.latest_path = path
        return path

    def _replace_module(self, dump: PassDump) -> None:
        """Replace the entire state of the compilation that `dump` belongs to, and make it the current one."""
        current = self._current = self._select_compilation(dump)
        nodes = dump.root.children
        # The module that was taken for the outermost one may turn out to be nested in this one.
        was_nested = any(
            node.unit.op == dump.root.unit.op and node.defined_symbols >= current.defined_symbols for node in nodes
        )
        if current.nodes and (not current.is_complete or was_nested):
            nodes = tuple(mark_first_seen(node, set(current.node_index)) for node in nodes)
        if [node.unit.tree_digest for node in nodes] != [unit.tree_digest for unit in current.units]:
            current.set_nodes(nodes)
        current.attributes, current.is_complete, current.latest_path = dump.attributes, True, ()
        current.has_side_marker |= dump.starts_side_compilation

    def _select_compilation(self, dump: PassDump) -> _Compilation:
        """Return the compilation of a module dump: the current one, an interrupted one, or a new one."""
        current, previous_dump, symbols = self._current, self._previous_dump, dump.root.defined_symbols
        if not current.is_complete:
            return current
        before_step = ("before", dump.properties.get("pass"))
        if previous_dump and previous_dump.is_module and previous_dump.step == before_step != dump.step:
            return current  # The second dump of a before/after pair.
        candidates = [
            compilation
            for compilation in reversed(self._compilations)
            if compilation.has_side_marker or not dump.starts_side_compilation
        ]
        similarities = [_compute_similarity(candidate.defined_symbols, symbols) for candidate in candidates]
        if any(similarities):
            resumed = candidates[similarities.index(max(similarities))]
            # Its side compilations have ended.
            del self._compilations[self._compilations.index(resumed) + 1 :]
            return resumed
        is_renamed = dump.attributes.keys() == current.attributes.keys() and dump.step != self._first_step
        if not dump.starts_side_compilation and (is_renamed or not symbols or not current.defined_symbols):
            return current
        self._compilations.append(_Compilation(next(self._side_ids)))
        return self._compilations[-1]


def find_restart_candidates(steps: Sequence[Hashable]) -> set[int]:
    """Return the indices in `steps` from which the first distinct steps of the log repeat, in the same order."""
    restart_indices = set()
    prefix_ranks: dict[Hashable, int] = {}
    for index, step in enumerate(steps):
        if index and step == steps[0] != steps[index - 1]:
            matched_count = 0
            for later_index in range(index, len(steps)):
                rank = prefix_ranks.get(steps[later_index], len(prefix_ranks))
                if matched_count == len(prefix_ranks) or rank > matched_count:
                    break
                matched_count += rank == matched_count
            if matched_count == len(prefix_ranks):
                restart_indices.add(index)
        if len(prefix_ranks) < _MAX_RESTART_PREFIX_STEPS:
            prefix_ranks.setdefault(step, len(prefix_ranks))
    return restart_indices


def _collect_op_names(nodes: Sequence[DumpNode]) -> set[str]:
    return {match[0] for node in nodes for line in node.features.lines if (match := _OP_NAME.search(line))}


def _filter_nested_modules(
    root: DumpNode, candidates: list[LocatedNode], compilation: _Compilation
) -> list[LocatedNode]:
    """Return the nested modules among `candidates` that are more similar to `root` than the outermost module is."""

    def score_module(children: Sequence[DumpNode], defined_symbols: frozenset[str]) -> tuple[float, float]:
        child_keys, root_child_keys = (frozenset(node.key for node in nodes) for nodes in (children, root.children))
        return (
            _compute_similarity(defined_symbols, root.defined_symbols),
            _compute_similarity(child_keys, root_child_keys),
        )

    if root.unit.name is not None and compilation.attributes.get("name") != root.unit.name:
        return candidates
    if not root.defined_symbols:
        return [(path, node) for path, node in candidates if not node.defined_symbols]
    outermost_score = score_module(compilation.nodes, compilation.defined_symbols)
    return [
        (path, node)
        for path, node in candidates
        if node.defined_symbols & root.defined_symbols
        and score_module(node.children, node.defined_symbols) > outermost_score
    ]


def _compute_similarity(first: frozenset[Hashable], second: frozenset[Hashable]) -> float:
    """Return the Jaccard index of two sets, or 0 if both are empty."""
    shared_count = len(first & second)
    return shared_count / (len(first) + len(second) - shared_count or 1)


def _matches_directories(directories: Sequence[str], nodes: Sequence[DumpNode], path: TreePath) -> bool:
    """Return whether the names of the ancestors of the node at `path` are suffixes of `directories`, pairwise."""
    names = [ancestor.unit.name or "" for ancestor in resolve_tree_path(nodes, path[:-1])]
    return len(names) == len(directories) and all(map(str.endswith, directories, names))
