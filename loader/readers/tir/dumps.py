"""Read TVM pass pipelines: a `DumpIR` directory, or the log of `PrintAfterAll` and `PrintBeforeAll`.

The printer's layout is fixed, so a dump is split into functions by indentation, and only new functions are parsed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from xxhash import xxh3_128_digest

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.logs.splitter import DumpHeader, LogFormat, LogSection, parse_complete_dumps, split_log
from explorer.loader.readers.tir.detection import PASS_HEADER, find_dump_files
from explorer.loader.readers.tir.expressions import Evaluator
from explorer.loader.readers.tir.graph_builder import to_attribute_properties
from explorer.loader.readers.tir.ir_nodes import PRIM_FUNC, RELAX_FUNCTION, IRFunction
from explorer.loader.readers.tir.script import detect_namespace, find_script_functions
from explorer.loader.readers.tir.script_file import parse_modules
from explorer.loader.readers.tir.source_fixups import blank_non_script_lines, is_invalid_identifier, parse_script
from explorer.loader.readers.tir.units import create_function_unit
from explorer.loader.records import ModuleSnapshot, ParsedInput, Properties, UnitDescriptor, Warn

_FUNCTION = re.compile(
    r"^    @(?P<decorator>T\.prim_func|R\.function).*\n    def (?P<name>[^\s(\[]+).*(?:\n+        .*)*",
    re.MULTILINE,
)
_PASS_NAME = re.compile(r'name="([^"\n]*)"|pass name: ([^,\n]*)')
_MAX_PASS_INFO_LENGTH = 200
# Constants are numbered across the module, so a change to one function renumbers those of the others.
_METADATA_INDEX = re.compile(r'(metadata\["[^"\n]*"\])\[\d+\]')


@dataclass(frozen=True)
class _ScriptDump:
    """One printed module: a `section` of a log, or all of `file` if `section` is None."""

    file: InputFile
    header: DumpHeader
    section: LogSection[DumpHeader] | None = None

    @property
    def line(self) -> int:
        return self.section.line if self.section else 1

    @property
    def text(self) -> str:
        return self.section.text if self.section else self.file.text

    def release_text(self) -> None:
        """Free the text of the file, unless other dumps share it."""
        if self.section is None:
            self.file.release_text()


def read_dump_directory(files: Sequence[InputFile], warn: Warn) -> ParsedInput:
    """Return the pipeline of the numbered dumps among `files`."""
    dump_files = sorted(find_dump_files(files), key=lambda dump_file: int(dump_file.number))
    dumps = [_ScriptDump(dump_file.file, DumpHeader("after", dump_file.pass_name)) for dump_file in dump_files]
    return _read_pipeline(dumps, warn)


def read_log(file: InputFile, warn: Warn) -> ParsedInput:
    """Return the pipeline that `file` logs. It must have at least one pass header."""
    # Timestamped lines are dropped as unrelated output. Without the timestamp, an indented one would parse as script.
    sections = split_log(file, LogFormat(PASS_HEADER, _parse_header, allows_timestamps=False))

    def parse_dump(section: LogSection[DumpHeader]) -> _ScriptDump | None:
        # Only the last of several dumps counts as truncated. Any other dump without a module is an error.
        is_truncated = len(sections) > 1 and section is sections[-1] and "\nclass " not in section.text
        return None if is_truncated else _ScriptDump(file, section.header, section)

    return _read_pipeline(list(parse_complete_dumps(sections, parse_dump, warn)), warn)


def assign_side_ids(function_names: list[set[str]]) -> list[int]:
    """Return the side compilation id of each dump, given its function names. The main program has id 0.

    TVM runs passes on other modules in the middle of a pipeline: an empty module, a constant to fold, or the device
    part of a build. Such a dump shares no function with the main program, and either the main program resumes later or
    the dump continues an earlier side compilation.
    """
    last_dump_indices = {name: index for index, names in enumerate(function_names) for name in names}
    main_names: set[str] = set()
    side_by_name: dict[str, int] = {}
    sides, side_count = [], 0
    for index, names in enumerate(function_names):
        side = 0
        if not names & main_names:
            side = max((side_by_name.get(name, 0) for name in names), default=0)
            interrupts_main = not names or any(last_dump_indices[name] > index for name in main_names)
            if not side and interrupts_main and last_dump_indices:
                side_count += 1
                side = side_count
        if side:
            side_by_name |= dict.fromkeys(names, side)
        else:
            main_names = names
        sides.append(side)
    return sides


def _parse_header(match: re.Match[str], section_end: int) -> DumpHeader:
    # The printed `PassInfo` may continue on the lines after the header.
    search_end = min(match.end() + _MAX_PASS_INFO_LENGTH, section_end)
    if name_match := _PASS_NAME.search(match.string, match.start(), search_end):
        pass_name = name_match[1] or name_match[2] or ""
    else:
        pass_name = match[2].strip()[:_MAX_PASS_INFO_LENGTH]
    return DumpHeader(match[1].lower(), pass_name)


def _read_pipeline(dumps: list[_ScriptDump], warn: Warn) -> ParsedInput:
    function_names, namespaces = [], set()
    for dump in dumps:
        function_names.append({match["name"] for match in _FUNCTION.finditer(dump.text)})
        namespaces.add(detect_namespace(dump.text))
        dump.release_text()
    snapshots = _generate_snapshots(dumps, assign_side_ids(function_names), max(namespaces), warn)
    source_files = list(dict.fromkeys(dump.file for dump in dumps))
    return ParsedInput(snapshots, len(dumps), is_pipeline=True, source_files=source_files)


def _generate_snapshots(
    dumps: list[_ScriptDump], sides: list[int], namespace: str, warn: Warn
) -> Iterator[ModuleSnapshot]:
    for dump, side in zip(dumps, sides, strict=True):
        file, header, line_offset, raw_text = dump.file, dump.header, dump.line - 1, dump.text
        text = blank_non_script_lines(raw_text)
        skeleton = _FUNCTION.sub(lambda match: "    pass" + "\n" * match[0].count("\n"), text)
        modules = parse_modules(skeleton, file, line_offset)
        if not modules:
            hint = "If the compiler was stopped while printing, remove this dump."
            raise InputError(
                file.display_name, f"there is no module in the dump of {header.pass_name}.", hint, dump.line
            )
        module = modules[0]
        properties: Properties = {
            "pass": header.pass_name,
            "when": header.when,
            "file": file.name,
            "line": dump.line,
            "end_line": dump.line + raw_text.count("\n") - raw_text.endswith("\n"),
        }
        units = list(_generate_function_units(text, file, line_offset, module.evaluator, namespace, warn))
        # An edited dump may have functions in another layout, which remain in the skeleton.
        skeleton_digest = xxh3_128_digest(skeleton.encode())
        units += [
            create_function_unit(
                function.op, function.name, partial(function.read_function, namespace), file, warn, skeleton_digest
            )
            for function in module.functions
        ]
        yield ModuleSnapshot(units, properties | to_attribute_properties(module.attributes), side)
        dump.release_text()


def _generate_function_units(
    text: str, file: InputFile, line_offset: int, module_evaluator: Evaluator, namespace: str, warn: Warn
) -> Iterator[UnitDescriptor]:
    """Yield a lazily parsed unit for each function in the printer's layout. `line_offset` lines precede `text`."""
    matches = list(_FUNCTION.finditer(text))
    invalid_identifiers = [match["name"] for match in matches if is_invalid_identifier(match["name"])]

    def parse_function_text(function_text: str, function_line_offset: int) -> IRFunction:
        script, syntax_tree = parse_script(function_text, file.display_name, function_line_offset, invalid_identifiers)
        return find_script_functions(syntax_tree.body, Evaluator(script, module_evaluator.symbols))[0].read_function(
            namespace
        )

    previous_start = 0
    for match in matches:
        line_offset += text.count("\n", previous_start, match.start())
        previous_start = match.start()
        digest = xxh3_128_digest(_METADATA_INDEX.sub(r"\1", match[0]).encode())
        op_name = PRIM_FUNC if match["decorator"] == "T.prim_func" else RELAX_FUNCTION
        parse_lazily = partial(parse_function_text, match[0], line_offset)
        yield create_function_unit(op_name, match["name"], parse_lazily, file, warn, digest, line_offset + 1)
