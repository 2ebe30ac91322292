"""Reading input files as text: decompression, encodings, line endings and terminal escapes."""

import hashlib
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from xxhash import xxh3_128

from explorer.core.errors import InputError

MAX_FILE_BYTES = 2 * 2**30
COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_BYTECODE_MAGIC = b"ML\xefR"
_BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\(B)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL_BYTE = re.compile(r"[\x00-\x08\x0e-\x1a\udc80-\udcff]")


@dataclass(eq=False)
class InputFile:
    """One input file. `name` is stored in the graph, and `display_name` appears in messages."""

    name: str
    display_name: str
    origin: Path | bytes

    @property
    def uncompressed_name(self) -> str:
        """The name without a compression suffix."""
        stem, dot, suffix = self.name.rpartition(".")
        return stem if dot + suffix in COMPRESSED_SUFFIXES else self.name

    def read_head(self, size: int = 4096) -> str:
        """Return the normalized text of the first `size` decompressed bytes, for format detection."""
        return normalize_text(_decode_text(self._read_bytes(size))[0])

    @cached_property
    def raw_text_and_encoding(self) -> tuple[str, str]:
        """The unnormalized text, and the encoding that restores its bytes with `surrogateescape`."""
        data = self._read_bytes(MAX_FILE_BYTES // 8)
        if len(data) == MAX_FILE_BYTES // 8:
            # A small file may decompress to any size, so measure it before holding it in memory.
            self._check_size(sum(map(len, self._read_chunks(MAX_FILE_BYTES + 1))))
            data = self._read_bytes(MAX_FILE_BYTES)
        if data.startswith(_BYTECODE_MAGIC):
            raise InputError(
                self.display_name,
                "unsupported input format: MLIR bytecode.",
                "Convert it to text with the compiler that wrote it, for example: mlir-opt model.mlirbc -o model.mlir",
            )
        text, encoding = _decode_text(data)
        if len(_CONTROL_BYTE.findall(text, 0, 4096)) > max(2, min(len(text), 4096) // 20):
            raise InputError(
                self.display_name,
                "unsupported input format: binary file.",
                "Load the IR as text, as the compiler prints it.",
            )
        return text, encoding

    @cached_property
    def text(self) -> str:
        """The text without byte order mark, carriage returns and color codes. Line numbers are unchanged."""
        return normalize_text(self.raw_text_and_encoding[0])

    def compute_digest(self) -> bytes:
        """Return a digest of the bytes on disk."""
        if isinstance(self.origin, bytes):
            return xxh3_128(self.origin).digest()
        try:
            self._check_size(self.origin.stat().st_size)
            with self.origin.open("rb") as stream:
                return hashlib.file_digest(stream, xxh3_128).digest()
        except OSError as error:
            raise create_read_error(self.display_name, error) from error

    def release_text(self) -> None:
        """Free the cached text. The next access reads the file again."""
        vars(self).pop("raw_text_and_encoding", None)
        vars(self).pop("text", None)

    def _check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise InputError(self.display_name, "the file exceeds the size limit of 2 GiB.", "Load a part of it.")

    def _read_bytes(self, max_bytes: int) -> bytes:
        return _join_chunks(self._read_chunks(max_bytes))

    def _read_chunks(self, max_bytes: int) -> Iterator[bytes]:
        from xopen import xopen

        try:
            raw = io.BytesIO(self.origin) if isinstance(self.origin, bytes) else self.origin.open("rb")
            with raw, xopen(raw, "rb", threads=0) as stream:
                yield from _read_stream_chunks(stream, max_bytes)
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise create_read_error(self.display_name, error) from error
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(
                self.display_name,
                f"the compressed file is damaged or truncated ({error}).",
                "Copy or compress it again.",
            ) from error


def read_stream(stream: IO[bytes], display_name: str) -> InputFile:
    return InputFile("stdin", display_name, _join_chunks(_read_stream_chunks(stream, MAX_FILE_BYTES + 1)))


def create_read_error(display_name: str, error: OSError) -> InputError:
    return InputError(
        display_name, f"{(error.strerror or 'the file cannot be read').lower()}.", "Check the path and its permissions."
    )


def list_files(directory: Path, display_name: str) -> list[InputFile]:
    """Return the files below `directory`, except hidden ones, named and sorted by their relative paths."""
    names = sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
    return [
        InputFile(name, str(Path(display_name, name)), directory / name)
        for name in names
        if not any(component.startswith(".") for component in name.split("/"))
    ]


def normalize_text(raw_text: str) -> str:
    """Remove the byte order mark, carriage returns and terminal escapes. Line numbers are unchanged."""
    text = raw_text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r", "") if "\n" in text else text.replace("\r", "\n")
    if "\x1b" in text:
        text = TERMINAL_ESCAPE.sub("", text)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def detect_line_separator(raw_text: str) -> str:
    """Return the character that ends a line of `raw_text`, consistently with `normalize_text`."""
    return "\r" if "\n" not in raw_text and "\r" in raw_text else "\n"


def _read_stream_chunks(stream: IO[bytes], max_bytes: int) -> Iterator[bytes]:
    """Yield at most `max_bytes`. A single `read(max_bytes)` would allocate that much even for a short stream."""
    while max_bytes > 0 and (chunk := stream.read(min(max_bytes, 2**22))):
        yield chunk
        max_bytes -= len(chunk)


def _join_chunks(chunks: Iterable[bytes]) -> bytes:
    """Concatenate `chunks` without holding two copies in memory, as `bytes.join` would."""
    buffer = io.BytesIO()
    buffer.writelines(chunks)
    return buffer.getvalue()


def _decode_text(data: bytes) -> tuple[str, str]:
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), "utf-8")
    return data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace"), encoding
