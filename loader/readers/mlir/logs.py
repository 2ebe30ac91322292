"""Read MLIR pass logs, and the directories that `--mlir-print-ir-tree-dir` writes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from xxhash import xxh3_128_digest

from explorer.core.files import InputFile
from explorer.loader.logs.dump_tree import DumpNode, TreePath
from explorer.loader.logs.preprocess import strip_diagnostics
from explorer.loader.logs.splitter import LogSection, parse_complete_dumps, split_log
from explorer.loader.logs.state_reconstruction import PassDump, StateReconstructor, find_restart_candidates
from explorer.loader.readers.mlir.document import DescriptorCache, MLIRDocument
from explorer.loader.readers.mlir.headers import LOG_FORMAT, PassManagerHeader
from explorer.loader.readers.mlir.parser import TruncatedInputError
from explorer.loader.readers.mlir.units import describe_units, extract_module_properties, find_outermost_module
from explorer.loader.records import ModuleSnapshot, OnStable, ParsedInput, Properties, UnitDescriptor, UnitSubgraph

_SIDE_COMPILATION_MARKER = "attr_iree.consteval"
_FIRST_OP = re.compile(r'^(?![#!/\s])"?([\w.]+)', re.MULTILINE)

_Section = LogSection[PassManagerHeader]


def read_log(file: InputFile, descriptor_cache: DescriptorCache) -> ParsedInput | None:
    """Return the pipeline that `file` logs, or None if it has no dump header."""
    sections = split_log(file, LOG_FORMAT)
    if not sections:
        return None
    snapshots = _generate_snapshots(sections, {}, descriptor_cache)
    return ParsedInput(snapshots, len(sections), is_pipeline=True, source_files=[file])


def read_dump_tree(dump_counters: Mapping[InputFile, list[int]], descriptor_cache: DescriptorCache) -> ParsedInput:
    """Return the pipeline of a dump tree.

    `dump_counters` has the counters in each file's name: one for each enclosing op, and one for the printed op.
    Their lexicographic order is the order in which the dumps were printed.
    """
    files = sorted(dump_counters, key=dump_counters.__getitem__)
    sections = [section for file in files for section in split_log(file, LOG_FORMAT)]
    # The empty name stands for the input directory, which may itself be the directory of the outermost op.
    op_directories = {file: ["", *file.name.split("/")[:-1]][-len(dump_counters[file]) :] for file in files}
    snapshots = _generate_snapshots(sections, op_directories, descriptor_cache)
    return ParsedInput(snapshots, len(sections), is_pipeline=True, source_files=files)


def _generate_snapshots(
    sections: list[_Section], op_directories: Mapping[InputFile, Sequence[str]], descriptor_cache: DescriptorCache
) -> Iterator[ModuleSnapshot]:
    parser = _DumpParser(sections, op_directories, descriptor_cache)
    reconstructor = StateReconstructor(parser.find_first_module())
    # Dumps are parsed one at a time, so that each syntax tree is freed once no snapshot references it.
    for dump in parse_complete_dumps(sections, parser.parse_dump, descriptor_cache.warn):
        yield reconstructor.apply_dump(dump)


@dataclass
class _LazyDocument:
    """The syntax tree of one dump. It is parsed only for data that an identical, earlier dump did not provide."""

    section: _Section
    descriptor_cache: DescriptorCache

    @cached_property
    def document(self) -> MLIRDocument:
        section = self.section
        return self.descriptor_cache.parse_document(
            strip_diagnostics(section.body), section.file, section.line, single_op=True
        )

    @cached_property
    def units(self) -> list[UnitDescriptor]:
        return describe_units(self.document, self.document.tree.ops, with_digests=True)

    def build_subgraph(self, path: TreePath, on_stable: OnStable) -> UnitSubgraph:
        return self._get_unit(path).build(on_stable)

    def compute_features(self, path: TreePath) -> tuple[frozenset[str], frozenset[str]]:
        unit = self._get_unit(path)
        return self.document.extract_features(unit.line or 0, len(unit.children) > 0)

    def _get_unit(self, path: TreePath) -> UnitDescriptor:
        unit = self.units[0]
        for index in path:
            unit = unit.children[index]
        return unit


@dataclass(frozen=True)
class _DumpSkeleton:
    """The units of a dump without its syntax tree. Line numbers are relative to the header."""

    root: UnitDescriptor
    is_module: bool
    attributes: Properties


class _DumpParser:
    """Parses the `sections` of one pipeline, and caches a skeleton for each distinct dump text.

    `op_directories` is empty for a log. For a dump tree it has each file's directories, from the outermost op's down.
    """

    def __init__(
        self,
        sections: list[_Section],
        op_directories: Mapping[InputFile, Sequence[str]],
        descriptor_cache: DescriptorCache,
    ) -> None:
        self._sections = sections
        self._op_directories = op_directories
        self._descriptor_cache = descriptor_cache
        self._skeletons: dict[bytes, _DumpSkeleton] = {}
        steps = [(section.header.when, section.header.pass_name) for section in sections]
        self._restart_sections = {sections[index] for index in find_restart_candidates(steps)}

    def find_first_module(self) -> DumpNode | None:
        """Return the root of the first complete dump that prints a module."""
        for section in self._sections:
            first_op = _FIRST_OP.search(section.body)
            if first_op and first_op[1] in ("module", "builtin.module") and (dump := self.parse_dump(section)):
                return dump.root
        return None

    def parse_dump(self, section: _Section) -> PassDump | None:
        """Return the dump in `section`, or None if it is truncated."""
        lazy_document = _LazyDocument(section, self._descriptor_cache)
        digest = xxh3_128_digest(section.body.encode())
        skeleton = self._skeletons.get(digest) or _create_skeleton(lazy_document)
        if skeleton is None:
            return None
        self._skeletons[digest] = skeleton
        header, directories = section.header, self._op_directories.get(section.file, ())
        header_fields = {
            "pass": header.pass_name,
            "flag": header.flag,
            "when": header.when,
            "failed": header.has_failed,
        }
        properties: Properties = {"file": section.file.name, "line": section.line, "end_line": section.end_line}
        return PassDump(
            properties | {name: value for name, value in header_fields.items() if value},
            _create_dump_node(lazy_document, skeleton.root, ()),
            skeleton.is_module,
            skeleton.attributes,
            is_full_program=skeleton.is_module and (header.target is not None or len(directories) == 1),
            target=header.target,
            ancestor_directories=directories[1:-1] if directories else None,
            starts_side_compilation=_SIDE_COMPILATION_MARKER in skeleton.attributes,
            may_restart=section in self._restart_sections,
        )


def _create_skeleton(lazy_document: _LazyDocument) -> _DumpSkeleton | None:
    """Parse a dump and return its skeleton, or None if it has no complete op."""
    try:
        units = lazy_document.units
    except TruncatedInputError:
        return None
    if not units:
        return None
    module = find_outermost_module(lazy_document.document)
    attributes = extract_module_properties(lazy_document.document, module) if module else {}
    return _DumpSkeleton(_detach_syntax_tree(units[0], lazy_document.section.line), module is not None, attributes)


def _detach_syntax_tree(unit: UnitDescriptor, header_line: int) -> UnitDescriptor:
    children = tuple(_detach_syntax_tree(child, header_line) for child in unit.children)
    return replace(unit, build=lambda _: UnitSubgraph(), children=children, line=(unit.line or 0) - header_line)


def _create_dump_node(lazy_document: _LazyDocument, skeleton_unit: UnitDescriptor, path: TreePath) -> DumpNode:
    """Bind `skeleton_unit`, which is at `path` below the dump's root, to the text of `lazy_document`."""
    children = tuple(
        _create_dump_node(lazy_document, child, (*path, index)) for index, child in enumerate(skeleton_unit.children)
    )
    unit = UnitDescriptor(
        skeleton_unit.op,
        skeleton_unit.name,
        skeleton_unit.digest,
        partial(lazy_document.build_subgraph, path),
        tuple(child.unit for child in children),
        line=lazy_document.section.line + (skeleton_unit.line or 0),
    )
    return DumpNode(unit, children, partial(lazy_document.compute_features, path))
