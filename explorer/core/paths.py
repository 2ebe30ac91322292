"""Conversions of file names and paths for storage."""

import os
from pathlib import Path

StrPath = str | os.PathLike[str]


def to_absolute_path(path: Path) -> Path:
    """Resolve `path`, except that a symbolic link to a file keeps its name, which becomes the program's name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def escape_surrogates(name: str) -> str:
    """Escape the lone surrogates that stand for the bytes of a file name that is not valid UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def to_stored_path(path: Path) -> str:
    return escape_surrogates(str(to_absolute_path(path)))


def to_relative_path(path: StrPath, start: StrPath = os.curdir) -> str:
    """Return `path` relative to `start`, or unchanged if they are on different Windows drives."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.fspath(path)
