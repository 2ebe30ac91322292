"""Resolve a path to the programs that it contains, and compute the digests that detect an unchanged program."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from xxhash import xxh3_128

from explorer import core
from explorer.core.errors import InputError
from explorer.core.files import InputFile, create_read_error, list_files, read_stream
from explorer.core.paths import escape_surrogates, to_absolute_path
from explorer.loader.readers.registry import ReaderContext, detect_directory_ir, detect_file_ir, get_reader, is_ir_file
from explorer.loader.records import ParsedInput

_CODE_SUFFIXES = (".py", ".toml", ".cypher")


@dataclass(frozen=True)
class ProgramInput:
    """The files of one program. `path` is absolute, or None for a stream. Only a dump directory has `directory_ir`."""

    display_name: str
    path: Path | None
    files: Sequence[InputFile]
    directory_ir: str | None = None

    @classmethod
    def read_stream(cls, stream: IO[bytes], display_name: str = "standard input") -> "ProgramInput":
        """Read `stream` to its end, and return its content as an input."""
        return cls(display_name, None, [read_stream(stream, display_name)])

    def compute_digest(self, settings_digest: bytes) -> str:
        """Return a hexadecimal digest of `settings_digest` and the names and contents of the files."""
        return _compute_files_digest(self.files, settings_digest).hex()

    def parse_files(self, context: ReaderContext) -> tuple[str, ParsedInput]:
        """Return the name of the detected IR, and the result of its reader."""
        if self.directory_ir:
            return self.directory_ir, get_reader(self.directory_ir).read_directory(self.files, context)
        ir = detect_file_ir(self.files[0])
        return ir, get_reader(ir).read_file(self.files[0], context)


def discover_inputs(path: Path) -> list[ProgramInput]:
    """Return the inputs at `path`, sorted by path. Raise `InputError` if it is unreadable or has none.

    A file or a dump directory is one input. Any other directory is searched recursively for IR files and dump
    directories, skipping hidden entries and symbolic links to directories.
    """
    try:
        if path.is_dir():
            inputs = list(_scan_directory(path))
        elif path.is_file():
            inputs = [_create_file_input(path)]
        else:  # A pipe, such as `<(command)`, can be read only once.
            with path.open("rb") as stream:
                inputs = [ProgramInput.read_stream(stream, str(path))]
    except OSError as error:
        raise create_read_error(str(error.filename or path), error) from error
    if not inputs:
        hint = "If it contains an IR file that was not detected, load that file by its path."
        raise InputError(str(path), "there is no IR in this directory.", hint)
    return inputs


def compute_settings_digest(dialect_files: Sequence[Path]) -> bytes:
    """Return a digest of all that determines how an input is loaded: `dialect_files` and the loader itself."""
    files = [InputFile(path.name, str(path), path) for path in dialect_files]
    return _compute_files_digest(files, compute_loader_digest())


@cache
def compute_loader_digest() -> bytes:
    """Return a digest of the code and data of `loader` and `core`, since an upgrade may change the graph of a file."""
    digest = xxh3_128()
    for package_directory in (Path(__file__).parent, Path(core.__file__).parent):
        for path in sorted(package_directory.rglob("*")):
            if path.suffix in _CODE_SUFFIXES:
                digest.update(path.read_bytes())
    return digest.digest()


def _create_file_input(path: Path) -> ProgramInput:
    absolute_path = to_absolute_path(path)
    return ProgramInput(str(path), absolute_path, [InputFile(escape_surrogates(path.name), str(path), absolute_path)])


def _scan_directory(directory: Path) -> Iterator[ProgramInput]:
    files = list_files(directory, str(directory))
    if files and (ir := detect_directory_ir(files)):
        yield ProgramInput(str(directory), to_absolute_path(directory), files, ir)
        return
    for entry in sorted(entry for entry in directory.iterdir() if not entry.name.startswith(".")):
        if entry.is_dir() and not entry.is_symlink():
            yield from _scan_directory(entry)
        elif entry.is_file():
            file_input = _create_file_input(entry)
            if is_ir_file(file_input.files[0]):
                yield file_input


def _compute_files_digest(files: Sequence[InputFile], prefix: bytes) -> bytes:
    entries = (file.name.encode(errors="surrogateescape") + file.compute_digest() for file in files)
    return xxh3_128(b"".join([prefix, *entries])).digest()
