"""The `Reader` for TVM: TVMScript, JSON, pass logs and `DumpIR` directories."""

from collections.abc import Sequence

from explorer.core.files import InputFile
from explorer.loader.readers.registry import Confidence, ReaderContext
from explorer.loader.readers.tir.detection import (
    has_script_decorator,
    has_tvm_json_marker,
    is_dump_directory,
    is_json,
    is_pass_log,
)
from explorer.loader.records import ParsedInput, UnitSubgraph

_SCRIPT_SUFFIXES = (".py", ".log", ".txt")
_MAX_SCRIPT_HEAD_BYTES = 2**20


def detect_file(file: InputFile, *, is_scan: bool = False) -> Confidence:
    """Detect TVM's markers. Outside a scan, also accept any Python or JSON, so that `read_file` can diagnose it."""
    name = file.uncompressed_name
    if not is_scan:
        if name.endswith((".py", ".json")) or is_json(file.read_head()):
            return Confidence.LOW
        has_marker = has_script_decorator(file.text)
    elif name.endswith(".json"):
        has_marker = has_tvm_json_marker(file.read_head())
    else:
        has_marker = name.endswith(_SCRIPT_SUFFIXES) and has_script_decorator(file.read_head(_MAX_SCRIPT_HEAD_BYTES))
    return Confidence.MEDIUM if has_marker else Confidence.NONE


def detect_directory(files: Sequence[InputFile]) -> Confidence:
    return Confidence.MEDIUM if is_dump_directory(files) else Confidence.NONE


def read_file(file: InputFile, context: ReaderContext) -> ParsedInput:
    """Parse `file` as JSON, as a pass log or as a script. The content takes precedence over the suffix."""
    if is_json(file.text) or (file.uncompressed_name.endswith(".json") and not has_script_decorator(file.text)):
        from explorer.loader.readers.tir.json_files import read_json

        return read_json(file, context.warn)
    if is_pass_log(file.text):
        from explorer.loader.readers.tir.dumps import read_log

        return read_log(file, context.warn)
    from explorer.loader.readers.tir.script_file import read_script

    return read_script(file, context.warn)


def read_directory(files: Sequence[InputFile], context: ReaderContext) -> ParsedInput:
    from explorer.loader.readers.tir.dumps import read_dump_directory

    return read_dump_directory(files, context.warn)


def add_dependence_facts(subgraph: UnitSubgraph, context: ReaderContext) -> None:
    from explorer.loader.readers.tir.memory_model import add_tir_dependence_facts

    add_tir_dependence_facts(subgraph)


def strip_locations(line: str) -> str:
    """Return `line` unchanged: TVMScript has no location annotations."""
    return line
