"""Store snapshots as `Module` nodes. Consecutive modules share the stored version of a unit that is unchanged."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from explorer.loader.records import ModuleSnapshot, NodeTemplate, Properties, Property, SymbolReference, UnitDescriptor
from explorer.loader.store.batches import NodeHandle
from explorer.loader.store.writer import GraphWriter, SubgraphHandles

_MODULE_TEMPLATE = NodeTemplate(("Module",), {})

_SymbolPath = tuple[str, ...]


@dataclass(eq=False)
class _UnitVersion:
    """A stored version of a unit. `references` groups its symbol references by path, each with its line number."""

    op: str
    name: str | None
    aliases: tuple[str, ...]
    digest: bytes
    first_module_index: int
    handles: SubgraphHandles
    references: dict[_SymbolPath, list[tuple[SymbolReference, Property | None]]]
    children: "_VersionTable"

    @property
    def first_root(self) -> NodeHandle:
        return next(iter(self.handles.roots.values()))


_SymbolUse = tuple[_UnitVersion, _SymbolPath, _UnitVersion]  # The user, the symbol, and its definition.


@dataclass(eq=False)
class _VersionTable:
    """The versions that one module directly contains, which form one symbol table."""

    versions: list[_UnitVersion] = field(default_factory=list)
    symbols: dict[str, _UnitVersion] = field(init=False)
    uses: set[_SymbolUse] = field(init=False)  # Includes the uses in nested tables.

    def __post_init__(self) -> None:
        self.symbols = {
            name: version
            for version in reversed(self.versions)
            for name in (*version.aliases, version.name or ("" if version.children.versions else None))
            if name is not None
        }
        self.uses = set().union(*(version.children.uses for version in self.versions))
        for version in self.versions:
            self.uses.update(
                (version, path, target) for path in version.references if (target := self._resolve_symbol(path))
            )

    @property
    def unit_ids(self) -> list[int]:
        return [unit_id for version in self.versions for unit_id in version.handles.unit_ids]

    def _resolve_symbol(self, path: _SymbolPath) -> _UnitVersion | None:
        version = self.symbols.get(path[0])
        return version.children._resolve_symbol(path[1:]) if version and len(path) > 1 else version


@dataclass(frozen=True)
class _StoredModule:
    index: int
    snapshot: ModuleSnapshot
    table: _VersionTable
    node: NodeHandle


class SnapshotWriter:
    """Stores the snapshots of one program, in order. Call `close_open_versions` after the last one."""

    def __init__(self, writer: GraphWriter, program_root: NodeHandle, load_token: str, *, is_pipeline: bool) -> None:
        self.module_count = 0
        self._writer, self._program_root, self._load_token = writer, program_root, load_token
        self._is_pipeline = is_pipeline
        self._latest_module: _StoredModule | None = None
        self._latest_module_by_side: dict[int, _StoredModule] = {}
        self._open_uses: dict[_SymbolUse, int] = {}  # Each with the index of the first module that has it.

    def write_snapshot(self, snapshot: ModuleSnapshot) -> None:
        """Store `snapshot` as the next module, building only the units that have changed."""
        latest = self._latest_module
        previous = self._latest_module_by_side.get(snapshot.side) if self._is_pipeline else None
        if previous and previous is latest and snapshot.units is previous.snapshot.units:
            table = previous.table
        else:
            # A version belongs to a contiguous range of modules, so none is shared across a side compilation.
            can_share = previous is not None and previous is latest
            if latest and not can_share:
                self._close_version_trees(latest.table.versions)
            table = self._reconcile_versions(previous.table if previous else _VersionTable(), snapshot.units, can_share)
            self._update_uses(table.uses)
        properties = self._build_module_properties(snapshot, table, previous)
        node = self._writer.add_node(_MODULE_TEMPLATE, properties, self._program_root, "CONTAINS")
        for version in table.versions:
            for root in version.handles.roots.values():
                self._writer.add_edge("CONTAINS", node, root)
        if latest and self._is_pipeline:
            self._writer.add_edge("NEXT", latest.node, node)
        module = _StoredModule(self.module_count, snapshot, table, node)
        self._latest_module = self._latest_module_by_side[snapshot.side] = module
        self.module_count += 1
        self._writer.flush_full_batches()

    def close_open_versions(self) -> None:
        """End the module range of every version and symbol use in the last module."""
        self._close_version_trees(self._latest_module.table.versions if self._latest_module else [])
        self._update_uses(set())

    def _build_module_properties(
        self, snapshot: ModuleSnapshot, table: _VersionTable, previous: _StoredModule | None
    ) -> Properties:
        properties: Properties = {**snapshot.properties, "index": self.module_count, "parts": table.unit_ids}
        if not self._is_pipeline:
            return properties
        properties["changed"] = not previous or (
            _build_content_key(previous.snapshot, previous.table) != _build_content_key(snapshot, table)
        )
        if previous:
            properties["previous"] = previous.index
        if snapshot.side:
            properties["side"] = snapshot.side
        printed_units = snapshot.printed_units
        if printed_units is None:
            printed_units = [((index,), unit) for index, unit in enumerate(snapshot.units)]
        line_by_unit_id = {
            unit_id: line for path, unit in printed_units for unit_id, line in _generate_unit_lines(table, path, unit)
        }
        if line_by_unit_id:
            properties |= {"printed": list(line_by_unit_id), "printed_at": list(line_by_unit_id.values())}
        return properties

    def _reconcile_versions(
        self, old_table: _VersionTable, units: Sequence[UnitDescriptor], can_share: bool
    ) -> _VersionTable:
        """Return the table for `units`. Unchanged versions are reused if `can_share`; the others are stored."""
        reusable: defaultdict[tuple[str, str | None, bytes], deque[_UnitVersion]] = defaultdict(deque)
        for version in old_table.versions if can_share else ():
            reusable[version.op, version.name, version.digest].append(version)
        reused_versions = [
            matches.popleft() if (matches := reusable.get((unit.op, unit.name, unit.tree_digest))) else None
            for unit in units
        ]
        if reused_versions == old_table.versions:
            return old_table
        superseded: defaultdict[tuple[str, str | None], deque[_UnitVersion]] = defaultdict(deque)
        reused_set = set(reused_versions)
        for version in old_table.versions:
            if version not in reused_set:
                superseded[version.op, version.name].append(version)
        versions = []
        for unit, reused_version in zip(units, reused_versions, strict=True):
            if reused_version:
                versions.append(reused_version)
            else:
                predecessors = superseded[unit.op, unit.name]
                versions.append(self._store_version(unit, predecessors.popleft() if predecessors else None, can_share))
        if can_share:
            self._close_version_trees([version for removed in superseded.values() for version in removed])
        return _VersionTable(versions)

    def _store_version(self, unit: UnitDescriptor, predecessor: _UnitVersion | None, can_share: bool) -> _UnitVersion:
        old_children = predecessor.children if predecessor else _VersionTable()
        children = self._reconcile_versions(old_children, unit.children, can_share)
        properties: Properties = {"first": self.module_count, "last": self.module_count, "load": self._load_token}
        if self._is_pipeline:
            properties["digest"] = unit.tree_digest.hex()
        if unit.children:
            properties["parts"] = children.unit_ids
        subgraph, handles = self._writer.write_subgraph(unit.build, properties)
        references = defaultdict(list)
        for reference in subgraph.references:
            references[reference.path].append((reference, subgraph.properties[reference.site].get("line")))
        version = _UnitVersion(
            unit.op, unit.name, unit.aliases, unit.tree_digest, self.module_count, handles, references, children
        )
        for container, child in zip(handles.child_containers, children.versions, strict=True):
            for root in child.handles.roots.values():
                self._writer.add_edge("CONTAINS", container, root)
        if predecessor:
            self._writer.add_edge("NEXT", predecessor.first_root, version.first_root)
            if can_share:
                self._close_version(predecessor)
        return version

    def _close_version_trees(self, versions: Sequence[_UnitVersion]) -> None:
        for version in versions:
            self._close_version(version)
            self._close_version_trees(version.children.versions)

    def _close_version(self, version: _UnitVersion) -> None:
        """Set `last` to the latest stored module. It was written equal to `first`."""
        last_index = self.module_count - 1
        if version.first_module_index < last_index:
            for root in version.handles.roots.values():
                self._writer.defer_update(root, {"last": last_index})

    def _update_uses(self, uses: set[_SymbolUse]) -> None:
        """Make `uses` the open uses. The edges of a use are written when it ends, since they store its module range."""
        for use in self._open_uses.keys() - uses:
            user, path, target = use
            first_index = self._open_uses.pop(use)
            root_indices = list(user.handles.roots)
            for (site, _, is_call), line in user.references[path]:
                source = user.handles.roots[root_indices[max(bisect_right(root_indices, site) - 1, 0)]]
                properties = {"site": site, "line": line, "first": first_index, "last": self.module_count - 1}
                self._writer.add_edge("CALLS" if is_call else "REFERS_TO", source, target.first_root, properties)
            self._writer.flush_full_batches()
        self._open_uses |= dict.fromkeys(uses - self._open_uses.keys(), self.module_count)


def _build_content_key(snapshot: ModuleSnapshot, table: _VersionTable) -> object:
    """Return a value that is equal for two modules with the same attributes and units."""
    attributes = {name: str(value) for name, value in snapshot.properties.items() if name.startswith("attr_")}
    return attributes, [version.digest for version in table.versions]


def _generate_unit_lines(
    table: _VersionTable, path: tuple[int, ...], unit: UnitDescriptor
) -> Iterator[tuple[int, int]]:
    """Yield the stored id and the printed line of `unit`, which is at `path` in `table`, and of its descendants."""
    for index in path[:-1]:
        table = table.versions[index].children
    version = table.versions[path[-1]]
    if unit.line is not None:
        yield version.handles.unit_ids[0], unit.line
    for index, child in enumerate(unit.children):
        yield from _generate_unit_lines(version.children, (index,), child)
