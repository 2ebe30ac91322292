"""Writing to standard output and standard error, with control characters escaped."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PRINTABLE_BYTES = bytes(code for code in range(128) if not CONTROL_CHARACTER.match(chr(code)))
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that text from an input file cannot control the terminal."""
    # This check is five times as fast as the regular expression on megabytes of IR.
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_BYTES):
        return text
    return CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_diagnostic(message: str) -> None:
    with _handle_write_errors(sys.stderr, "Standard error"):
        print(escape_control_characters(message), file=sys.stderr)


def write_stdout(content: str | bytes) -> None:
    """Write all of `content` to standard output, or raise OSError. A `str` is encoded for the terminal."""
    remainder = memoryview(
        content.encode(sys.stdout.encoding, "backslashreplace") if isinstance(content, str) else content
    )
    with _handle_write_errors(sys.stdout, "Standard output"):
        sys.stdout.flush()
        # Under PYTHONUNBUFFERED, print() ignores a short write to a full disk.
        while remainder:
            remainder = remainder[sys.stdout.buffer.write(remainder) :]
        sys.stdout.buffer.flush()


@contextmanager
def _handle_write_errors(stream: TextIO, name: str) -> Iterator[None]:
    """Ignore a closed pipe, as with `| head`, so that the command keeps its exit status. Raise other errors."""
    try:
        yield
    except OSError as error:
        # Otherwise flushing the buffer fails again when Python exits.
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), stream.fileno())
        if error.errno not in _CLOSED_PIPE:
            raise OSError(f"{name} cannot be written: {str(error.strerror).lower()}.") from error
