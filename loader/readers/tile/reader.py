"""The `Reader` for PyPTO tile graphs: single JSON dumps and output directories."""

import re
from collections.abc import Sequence

from explorer.core.files import InputFile
from explorer.loader.readers.registry import Confidence, ReaderContext
from explorer.loader.readers.tile.dump_directory import group_dumps, parse_dump_name
from explorer.loader.records import ParsedInput

_TOP_LEVEL_KEY = re.compile(r'"(?:entryhash|curr_funcmagic)"')
_FUNCTIONS_KEY = re.compile(r'"functions"\s*:\s*\[')
_INNER_KEY = re.compile(r'"(?:_funcid|_opseed|func_magicname|funcmagic|rawname|opmagic|ioperands|rawmagic|rawtensor)"')


def detect_file(file: InputFile, *, is_scan: bool = False) -> Confidence:
    """Detect a dump by its file name or by the keys in its head."""
    if is_scan and not file.uncompressed_name.endswith(".json"):
        return Confidence.NONE
    head = file.read_head().lstrip()
    has_dump_name = parse_dump_name(file) is not None
    if not head.startswith("{"):
        # A compiler that crashes may leave its last dump empty.
        is_dump = has_dump_name and not head
    elif _FUNCTIONS_KEY.search(head):
        is_dump = has_dump_name or bool(_TOP_LEVEL_KEY.search(head) or _INNER_KEY.search(head))
    else:
        is_dump = has_dump_name or (not is_scan and bool(_TOP_LEVEL_KEY.search(head)))
    return Confidence.HIGH if is_dump else Confidence.NONE


def detect_directory(files: Sequence[InputFile]) -> Confidence:
    """Detect an output directory by its paths alone."""
    return Confidence.HIGH if group_dumps(files) else Confidence.NONE


def read_file(file: InputFile, context: ReaderContext) -> ParsedInput:
    from explorer.loader.readers.tile.snapshots import read_dump

    return read_dump(file, context.warn)


def read_directory(files: Sequence[InputFile], context: ReaderContext) -> ParsedInput:
    from explorer.loader.readers.tile.snapshots import read_dump_groups

    return read_dump_groups(group_dumps(files), context.warn)


def strip_locations(line: str) -> str:
    """Return `line` unchanged: a printed tile graph has no location annotations."""
    return line
