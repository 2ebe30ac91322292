"""The reader interface, and the selection of a reader for a file or a directory.

To add an IR, add a row to `explorer.core.ir.IRS` whose `reader_module` implements `Reader`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from explorer.core.files import InputFile
from explorer.core.ir import IRS
from explorer.loader.records import ParsedInput, UnitSubgraph, Warn

if TYPE_CHECKING:
    from explorer.loader.source_map import SourceMapper

# MLIR has no signature and allows arbitrary op syntax, so its reader gets every file that no other reader detects.
FALLBACK_IR = "mlir"


class Confidence(IntEnum):
    """The strength of the evidence that an input belongs to a reader. Only `NONE` is false."""

    NONE = 0
    LOW = 1  # Only the suffix or a general-purpose syntax matches, such as `.py` or JSON.
    MEDIUM = 2  # The text contains a marker of the IR, which a file in another format could quote.
    HIGH = 3  # The leading text or the compiler's file naming scheme identifies the format.


@dataclass(frozen=True)
class ReaderContext:
    """The settings of a load. Readers may keep data in `cache`, keyed by IR name, for the command's later inputs."""

    warn: Warn
    dialect_files: Sequence[Path] = ()
    cache: dict[str, Any] = field(default_factory=dict)


class Reader(Protocol):
    """The functions of an IR's `reader_module`.

    Detection imports every reader module, so a module must defer importing its parser until it reads.
    """

    def detect_file(self, file: InputFile, *, is_scan: bool = False) -> Confidence:
        """Return the confidence that `file` belongs to this reader, even if it is malformed.

        With `is_scan`, `file` is an arbitrary entry of a directory, and any result but `NONE` causes it to be loaded.
        In that case, reject other suffixes without opening the file, read only its head, and return `NONE` for a file
        that may well be unrelated.
        """

    def detect_directory(self, files: Sequence[InputFile]) -> Confidence:
        """Return the confidence that `files`, the contents of a directory, are the dumps of a single compilation."""

    def read_file(self, file: InputFile, context: ReaderContext) -> ParsedInput:
        """Parse `file`. Malformed input raises `InputError`, possibly only when its snapshots are consumed."""

    def read_directory(self, files: Sequence[InputFile], context: ReaderContext) -> ParsedInput:
        """Parse `files`, which `detect_directory` accepted, as one pipeline."""

    def strip_locations(self, line: str) -> str:
        """Return a source `line` without its debug location annotations."""


class SourceMappingReader(Protocol):
    """The additional function of a reader whose IR can be rewritten in place."""

    def create_source_mapper(self, display_name: str) -> "SourceMapper":
        """Return a mapper whose parse errors name `display_name`."""


@runtime_checkable
class DependenceReader(Protocol):
    """The additional function of a reader whose units have dependence facts."""

    def add_dependence_facts(self, subgraph: UnitSubgraph, context: ReaderContext) -> None:
        """Append the facts to `subgraph`, which was stored without them and has no child units."""


def get_dependence_reader(ir: str) -> DependenceReader | None:
    """Return the reader of `ir`, or None if its units have no dependence facts."""
    reader = get_reader(ir)
    return reader if isinstance(reader, DependenceReader) else None


def create_source_mapper(ir: str, display_name: str) -> "SourceMapper":
    """Return a source mapper of `ir`, whose reader must implement `SourceMappingReader`."""
    return cast(SourceMappingReader, get_reader(ir)).create_source_mapper(display_name)


def get_reader(ir: str) -> Reader:
    """Import and return the reader of `ir`, which is a key of `IRS`."""
    return cast(Reader, import_module(IRS[ir].reader_module))


def detect_file_ir(file: InputFile) -> str:
    """Return the IR whose reader is the most confident about `file`, or `FALLBACK_IR` if no other detects it."""
    return _select_ir(lambda reader: reader.detect_file(file)) or FALLBACK_IR


def detect_directory_ir(files: Sequence[InputFile]) -> str | None:
    """Return the IR of a dump directory that contains `files`, or None if they are not one compilation's dumps."""
    if ir := _select_ir(lambda reader: reader.detect_directory(files)):
        return ir
    return FALLBACK_IR if get_reader(FALLBACK_IR).detect_directory(files) else None


def is_ir_file(file: InputFile) -> bool:
    """Return whether a directory scan should load `file`. At most the head of the file is read."""
    return any(get_reader(ir).detect_file(file, is_scan=True) for ir in (*_list_candidate_irs(), FALLBACK_IR))


def _select_ir(detect_input: Callable[[Reader], Confidence]) -> str | None:
    """Return the candidate with the highest confidence, or None if all have `NONE`. A tie goes to the later row."""
    best_ir, best_confidence = None, Confidence.NONE
    for ir in _list_candidate_irs():
        confidence = detect_input(get_reader(ir))
        if confidence is Confidence.HIGH:
            return ir
        if confidence > best_confidence:
            best_ir, best_confidence = ir, confidence
    return best_ir


def _list_candidate_irs() -> list[str]:
    """Return the IRs other than the fallback, starting with the last row of `IRS`."""
    return [ir for ir in reversed(IRS) if ir != FALLBACK_IR]
