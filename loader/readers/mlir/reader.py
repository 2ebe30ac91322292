"""The `Reader` for MLIR text: single files, pass logs and `--mlir-print-ir-tree-dir` directories."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.core.files import InputFile
from explorer.loader.readers.registry import Confidence, ReaderContext
from explorer.loader.records import ParsedInput, UnitSubgraph

if TYPE_CHECKING:
    from explorer.loader.readers.mlir.document import DescriptorCache
    from explorer.loader.source_map import SourceMapper

_IR_SUFFIXES = (".mlir", ".ttir", ".ttgir", ".ttadapter", ".fir")
_LOG_SUFFIXES = (".log", ".txt", ".out", ".err")
_DUMP_MARKER = "IR Dump "
_MAX_LOG_HEAD_BYTES = 2**16
_MAX_CACHED_DESCRIPTORS = 50_000
# The name starts with one dump counter for each op, from the outermost op down to the printed one.
_TREE_FILE_NAME = re.compile(r"(?:[^/]+/)*(?P<counters>(?:\d+_)+)[^/]*\.mlir")


def detect_file(file: InputFile, *, is_scan: bool = False) -> Confidence:
    """Detect MLIR by its suffix, and a log by a dump header in its head. `is_scan` makes no difference."""
    name = file.uncompressed_name
    if name.endswith(_LOG_SUFFIXES) and _DUMP_MARKER in file.read_head(_MAX_LOG_HEAD_BYTES):
        return Confidence.MEDIUM
    return Confidence.LOW if name.endswith(_IR_SUFFIXES) else Confidence.NONE


def detect_directory(files: Sequence[InputFile]) -> Confidence:
    """Detect the output of `--mlir-print-ir-tree-dir`, or its subdirectory for the outermost op."""
    dump_counters = _parse_dump_counters(files)
    depth_offsets = {file.name.count("/") - len(counters) for file, counters in dump_counters.items()}
    if depth_offsets == {0}:
        # The outermost op is a subdirectory. Other IR beside it makes this a collection of programs.
        ir_files = [*dump_counters, *(file for file in files if file.name.endswith(_IR_SUFFIXES))]
        is_single_tree = len({file.name.partition("/")[0] for file in ir_files}) == 1
    else:
        is_single_tree = depth_offsets == {-1}
    if is_single_tree and _DUMP_MARKER in next(iter(dump_counters)).read_head():
        return Confidence.HIGH
    return Confidence.NONE


def read_file(file: InputFile, context: ReaderContext) -> ParsedInput:
    """Parse `file` as a pass log if it has dump headers, and otherwise as independent chunks."""
    from explorer.loader.readers.mlir.chunks import read_chunks
    from explorer.loader.readers.mlir.logs import read_log

    descriptor_cache = _get_descriptor_cache(context)
    return read_log(file, descriptor_cache) or read_chunks(file, descriptor_cache)


def read_directory(files: Sequence[InputFile], context: ReaderContext) -> ParsedInput:
    from explorer.loader.readers.mlir.logs import read_dump_tree

    return read_dump_tree(_parse_dump_counters(files), _get_descriptor_cache(context))


def add_dependence_facts(subgraph: UnitSubgraph, context: ReaderContext) -> None:
    from explorer.loader.readers.mlir.memory_model import add_mlir_dependence_facts
    from explorer.loader.readers.mlir.stored_operands import add_missing_operands
    from explorer.loader.readers.mlir.stored_ops import update_stored_ops

    catalog = _get_descriptor_cache(context).catalog
    update_stored_ops(subgraph, catalog)
    add_missing_operands(subgraph)
    add_mlir_dependence_facts(subgraph, catalog)


def strip_locations(line: str) -> str:
    """Return `line` without its `loc(…)` annotations."""
    from explorer.loader.readers.mlir import masking

    return masking.strip_locations(line)


def create_source_mapper(display_name: str) -> "SourceMapper":
    from explorer.loader.readers.mlir.source_spans import MLIRSourceMapper

    return MLIRSourceMapper(display_name)


def _parse_dump_counters(files: Sequence[InputFile]) -> dict[InputFile, list[int]]:
    """Return the counters in the name of each file of a dump tree. Other files are omitted."""
    return {
        file: [int(counter) for counter in match["counters"].split("_")[:-1]]
        for file in files
        if (match := _TREE_FILE_NAME.fullmatch(file.uncompressed_name))
    }


def _get_descriptor_cache(context: ReaderContext) -> "DescriptorCache":
    """Return the cache that the inputs of one command share, since a project's kernels have most ops in common."""
    from explorer.loader.dialects.catalog import DialectCatalog
    from explorer.loader.readers.mlir.document import DescriptorCache

    descriptor_cache: DescriptorCache | None = context.cache.get("mlir")
    if descriptor_cache is None or len(descriptor_cache.op_descriptors) > _MAX_CACHED_DESCRIPTORS:
        descriptor_cache = context.cache["mlir"] = DescriptorCache(DialectCatalog(context.dialect_files), context.warn)
    return descriptor_cache
