"""Writing output files atomically."""

import bz2
import gzip
import lzma
import os
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path

import zstandard

from explorer.core.errors import QuestionError
from explorer.core.streams import write_stdout

STANDARD_OUTPUT = "-"
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, mtime=0),
    ".xz": lzma.compress,
    ".bz2": bz2.compress,
    ".zst": zstandard.compress,
}


def write_output(destination: str | Path, data: bytes) -> None:
    """Replace `destination` atomically, compressed according to its suffix. `-` is standard output.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    if destination == STANDARD_OUTPUT:
        write_stdout(data)
        return
    path = Path(destination)
    data = _COMPRESSORS.get(path.suffix, bytes)(data)
    try:
        if path.is_file():
            mode = stat.S_IMODE(path.stat().st_mode)
            write_atomically(path.resolve(), data, mode)
            path.chmod(mode)  # The umask applies only to new files.
        elif path.exists():
            path.write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            write_atomically(path.resolve(), data, 0o666)
    except OSError as error:
        raise QuestionError(f"{destination} cannot be written: {(error.strerror or str(error)).lower()}.") from error


def write_atomically(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Replace `path` by renaming a temporary file. By default only the current user can read the result."""
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}.draft")
    try:
        with open(temporary_path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
