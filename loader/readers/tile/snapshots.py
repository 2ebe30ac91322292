"""Reconstruction of module snapshots. A pass dumps only the functions that it ran on, so the others are retained."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.json import encode
from xxhash import xxh3_128_digest

from explorer.core.files import InputFile
from explorer.loader.readers.tile.dump_directory import DumpGroup, parse_dump_name
from explorer.loader.readers.tile.format import LEAF_GRAPH, ROOT_GRAPH, TILE_GRAPH, FunctionRecord
from explorer.loader.readers.tile.graph_builder import FUNCTION_OP, build_unit_subgraph
from explorer.loader.readers.tile.node_templates import to_properties
from explorer.loader.readers.tile.parser import parse_functions
from explorer.loader.records import (
    ModuleSnapshot,
    OnStable,
    ParsedInput,
    Properties,
    UnitDescriptor,
    UnitSubgraph,
    Warn,
)


@dataclass(frozen=True)
class _DumpedFunction:
    """One version of a function.

    `digest` covers the decoded record, so it ignores JSON formatting and PyPTO's per-function counters.
    """

    function: FunctionRecord
    file: InputFile
    digest: bytes


def read_dump(file: InputFile, warn: Warn) -> ParsedInput:
    """Read one dump file as a single snapshot."""
    dump = parse_dump_name(file)
    group = DumpGroup([file], dump.pass_name, dump.when) if dump else DumpGroup([file])
    return ParsedInput([_CompilationState(warn).apply_dumps(group)], 1)


def read_dump_groups(groups: Sequence[DumpGroup], warn: Warn) -> ParsedInput:
    """Read a compilation as a pipeline with one snapshot for each group. Files are parsed lazily."""
    return ParsedInput(_generate_snapshots(groups, warn), len(groups), is_pipeline=True)


def _generate_snapshots(groups: Sequence[DumpGroup], warn: Warn) -> Iterator[ModuleSnapshot]:
    state = _CompilationState(warn, is_pipeline=True)
    # LoopUnroll dumps the entry function, whose callee is defined only in program.json.
    if groups[0].pass_name == "LoopUnroll":
        for program_file in (group.files[0] for group in groups if group.pass_name is None):
            state.register_names(parse_functions(program_file))
    yield from map(state.apply_dumps, groups)


class _CompilationState:
    """The latest version of every function of one compilation."""

    def __init__(self, warn: Warn, *, is_pipeline: bool = False) -> None:
        self._warn, self._is_pipeline = warn, is_pipeline
        self._functions: dict[str, _DumpedFunction] = {}
        self._parse_cache: dict[bytes, list[_DumpedFunction]] = {}  # The latest group's files, by digest.
        self._function_names: defaultdict[str, dict[int, str]] = defaultdict(dict)  # By hash, then by magic.
        self._reported_opcodes: set[tuple[str, str]] = set()  # (function name, opcode)

    def register_names(self, functions: Sequence[FunctionRecord]) -> None:
        """Make `functions` available to callee resolution."""
        for function in functions:
            self._function_names[str(function.hash)][function.funcmagic] = function.func_magicname

    def apply_dumps(self, group: DumpGroup) -> ModuleSnapshot:
        """Update the state with the functions in `group`, and return the resulting snapshot."""
        updates = {dumped.function.func_magicname: dumped for dumped in self._parse_files(group.files)}
        self.register_names([dumped.function for dumped in updates.values()])
        # A function that first appears after a gap or before a pass cannot be attributed to this pass.
        is_attributable = not group.follows_gap and group.when != "before"
        unattributed_names = set() if is_attributable else updates.keys() - self._functions.keys()
        self._functions = _remove_stale_leaves(self._functions, updates) | updates
        current_functions = sorted(self._functions.values(), key=lambda dumped: dumped.function.funcmagic)
        superseded_names = _find_superseded_names([dumped.function for dumped in current_functions])
        units = []
        for dumped in current_functions:
            name = dumped.function.func_magicname
            is_superseded = name in superseded_names
            unit_properties = to_properties({"file": dumped.file.name})
            if is_superseded:
                unit_properties["superseded"] = True
            if self._is_pipeline and name in unattributed_names:
                unit_properties["first_seen"] = True
            digest = dumped.digest + bytes([is_superseded])
            units.append(UnitDescriptor(FUNCTION_OP, name, digest, partial(self._build_unit, dumped, unit_properties)))
        properties = to_properties({"file": group.files[0].name, "pass": group.pass_name, "when": group.when})
        if self._is_pipeline:
            properties |= {"dumped": list(updates), "partial": len(updates) < len(units), "gap": group.follows_gap}
        return ModuleSnapshot(units, properties)

    def _parse_files(self, files: Sequence[InputFile]) -> Iterator[_DumpedFunction]:
        """Yield the functions in `files`. Most files are identical to one in the previous group, and are cached."""
        previous_cache, self._parse_cache = self._parse_cache, {}
        for file in files:
            file_digest = file.compute_digest()
            self._parse_cache[file_digest] = previous_cache.get(file_digest) or [
                _DumpedFunction(function, file, xxh3_128_digest(encode(function))) for function in parse_functions(file)
            ]
            yield from self._parse_cache[file_digest]

    def _build_unit(self, dumped: _DumpedFunction, extra_properties: Properties, _: OnStable) -> UnitSubgraph:
        resolve_callee = partial(self._resolve_callee, set(dumped.function.programs))
        unit = build_unit_subgraph(dumped.function, extra_properties, resolve_callee)
        self._report_unknown_layouts(dumped, unit)
        return unit

    def _report_unknown_layouts(self, dumped: _DumpedFunction, unit: UnitSubgraph) -> None:
        """Warn about undecoded `attr` arrays, once for each function and opcode."""
        magics_by_opcode = defaultdict(list)
        for template, properties in zip(unit.templates, unit.properties, strict=True):
            if "unreadable" in template.properties:
                magics_by_opcode[str(template.properties["name"])].append(properties["magic"])
        for opcode, (magic, *other_magics) in magics_by_opcode.items():
            if (key := (dumped.function.func_magicname, opcode)) not in self._reported_opcodes:
                self._reported_opcodes.add(key)
                suffix = f", as do {len(other_magics):,} more with that opcode" if other_magics else ""
                text = f"op {magic} ({opcode}) has an unknown `attr` layout{suffix}. The array is kept as `attr_raw`."
                self._warn(dumped.file.display_name, None, text)

    def _resolve_callee(self, leaf_magics: set[int], callee_hash: str) -> str:
        """Return the name of the function with `callee_hash`, or the hash if there is none.

        Identical leaves of different root graphs share a hash, so the caller's `leaf_magics` take precedence.
        """
        names = self._function_names.get(callee_hash, {})
        leaf_names = (name for magic, name in names.items() if magic in leaf_magics)
        return next(leaf_names, next(iter(names.values()), callee_hash))


def _remove_stale_leaves(
    previous: Mapping[str, _DumpedFunction], updates: Mapping[str, _DumpedFunction]
) -> dict[str, _DumpedFunction]:
    """Return `previous` without the leaves that their root graph in `updates` no longer lists."""
    functions = (dumped.function for dumped in updates.values())
    leaves_by_root = {root.funcmagic: set(root.programs) for root in functions if root.graphtype == ROOT_GRAPH}

    def is_stale(function: FunctionRecord) -> bool:
        leaf_magics = leaves_by_root.get(function.parent_funcmagic or 0)
        return function.graphtype == LEAF_GRAPH and leaf_magics is not None and function.funcmagic not in leaf_magics

    return {name: dumped for name, dumped in previous.items() if not is_stale(dumped.function)}


def _find_superseded_names(functions: Sequence[FunctionRecord]) -> set[str]:
    """Return the names of the tile graphs whose leaves are also in `functions`."""
    leaves = [function for function in functions if function.graphtype == LEAF_GRAPH]
    root_magics = {leaf.parent_funcmagic for leaf in leaves} - {None}
    # In a stage dump, a tile graph has no `root_func_magic`, but its name is the prefix of its leaves' names.
    name_prefixes = {leaf.rawname.rpartition("_leaf")[0] for leaf in leaves} - {""}
    return {
        function.func_magicname
        for function in functions
        if function.graphtype == TILE_GRAPH
        and (function.root_func_magic in root_magics or function.rawname in name_prefixes)
    }
