"""The patterns that identify TVM's formats. This module imports no parser."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from explorer.core.files import InputFile

PASS_HEADER = re.compile(r"(Before|After) Running Pass:(.*)")
_UNQUOTED_PASS_HEADER = re.compile(r"""^[^"'#\n]*(?:Before|After) Running Pass:""", re.MULTILINE)
_DUMP_FILE_NAME = re.compile(r"(?:(?P<number>\d{1,9})_(?P<name>[^/]+)|debug-phase(?P<phase>\d{1,3}))\.py")
_DECORATOR = re.compile(r"^[ \t\d]*@(?:[\w.]*\b(?:prim_func|ir_module)|R\.function)\b", re.MULTILINE)
_DECORATOR_NAMES = ("prim_func", "ir_module", "R.function")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*["{])')
_TVM_JSON_MARKER = re.compile(r'"(?:root_index|type_key)"\s*:|\A\s*\["\d+",\s*"[A-Za-z0-9+/]{40}')


class NumberedDumpFile(NamedTuple):
    """A file of a `DumpIR` directory. `number` is its sequence number as written, with any leading zeros."""

    file: InputFile
    number: str
    pass_name: str


def is_json(text: str) -> bool:
    """Return whether `text` starts like a JSON document."""
    return _JSON_START.match(text) is not None


def has_tvm_json_marker(text: str) -> bool:
    """Return whether `text` has the keys that `save_json` writes, or starts like a MetaSchedule workload record."""
    return _TVM_JSON_MARKER.search(text) is not None


def has_script_decorator(text: str) -> bool:
    """Return whether a line of `text` is the decorator of a TVMScript module or function."""
    # Substring searches reject a large file of another IR much faster than the regular expression does.
    return any(name in text for name in _DECORATOR_NAMES) and _DECORATOR.search(text) is not None


def is_pass_log(text: str) -> bool:
    """Return whether `text` has a pass header outside a string or a comment, where a script may quote one."""
    return "Running Pass:" in text and _UNQUOTED_PASS_HEADER.search(text) is not None


def find_dump_files(files: Sequence[InputFile]) -> list[NumberedDumpFile]:
    """Return the top-level files that are named like dumps, in the order of `files`."""
    return [
        NumberedDumpFile(file, match["number"] or match["phase"], match["name"] or f"phase{match['phase']}")
        for file in files
        if (match := _DUMP_FILE_NAME.fullmatch(file.uncompressed_name))
    ]


def is_dump_directory(files: Sequence[InputFile]) -> bool:
    """Return whether most of `files` are uniquely numbered, printed modules, with no further dumps below them."""
    dumps = find_dump_files(files)
    nested_names = (file.uncompressed_name.rpartition("/")[2] for file in files if "/" in file.name)
    return (
        len({dump.number for dump in dumps}) == len(dumps) > 1
        and not any(map(_DUMP_FILE_NAME.fullmatch, nested_names))
        and 2 * len(dumps) > len(files)
        # The last dump may be truncated, so it is never sampled.
        and all("# from tvm.script import" in dump.file.read_head() for dump in dumps[:-1][:3])
    )
