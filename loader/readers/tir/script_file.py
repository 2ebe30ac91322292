"""The reader for a TVMScript file, whose modules are independent of each other."""

import re
from functools import partial

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.readers.tir.expressions import Evaluator
from explorer.loader.readers.tir.graph_builder import to_attribute_properties
from explorer.loader.readers.tir.ir_nodes import SizeLimitError
from explorer.loader.readers.tir.script import ScriptModule, detect_namespace, find_modules
from explorer.loader.readers.tir.script_symbols import create_builtin_symbols
from explorer.loader.readers.tir.source_fixups import blank_non_script_lines, parse_script, strip_line_numbers
from explorer.loader.readers.tir.units import create_function_unit
from explorer.loader.records import ModuleSnapshot, ParsedInput, Properties, Warn

_PRINTER_HEADER = re.compile(r"^# from tvm\.script import ", re.MULTILINE)


def read_script(file: InputFile, warn: Warn) -> ParsedInput:
    """Return one snapshot for each module in `file`. Raise `InputError` if it is invalid or has no module."""
    text = strip_line_numbers(file.text)
    try:
        modules = parse_modules(text, file)
    except InputError:
        # Captured output may have other text around the module. A Python program must be valid as it is.
        if file.uncompressed_name.endswith(".py") and not _PRINTER_HEADER.search(text):
            raise
        filtered_text = blank_non_script_lines(text)
        if not (modules := parse_modules(filtered_text, file)):
            raise
        _check_blanked_lines(file, text, filtered_text, modules, warn)
    if not modules:
        raise InputError(
            file.display_name,
            "the file is Python with no TIR: it has no @I.ir_module, @T.prim_func or @R.function decorator.",
            "Scripts are never executed. If this one builds a module, save `mod.script()` to a file and load that.",
        )
    namespace = detect_namespace(text)
    line_count = text.count("\n") + (not text.endswith("\n"))
    snapshots = []
    for module in modules:
        line, end_line = (module.line, module.end_line) if len(modules) > 1 else (1, line_count)
        properties: Properties = {"file": file.name, "name": module.name, "line": line, "end_line": end_line}
        units = [
            create_function_unit(
                function.op,
                function.name,
                partial(function.read_function, namespace),
                file,
                warn,
                line=function.node.lineno,
            )
            for function in module.functions
        ]
        snapshots.append(ModuleSnapshot(units, properties | to_attribute_properties(module.attributes)))
    return ParsedInput(snapshots, len(snapshots), source_files=[file])


def parse_modules(text: str, file: InputFile, line_offset: int = 0) -> list[ScriptModule]:
    """Parse `text`, which starts on line `line_offset + 1` of `file`, and return its modules."""
    source, syntax_tree = parse_script(text, file.display_name, line_offset)
    try:
        return list(find_modules(syntax_tree.body, Evaluator(source, create_builtin_symbols())))
    except SizeLimitError as error:
        raise InputError(file.display_name, f"{error}, which is the limit.", "Split the expression.") from error


def _check_blanked_lines(
    file: InputFile, original_text: str, filtered_text: str, modules: list[ScriptModule], warn: Warn
) -> None:
    """Report the lines of `modules` that `blank_non_script_lines` removed, since they may be corrupted IR.

    An indented line, inside a module or directly after it, is an error. Any other line inside one is a warning.
    """
    original_lines, filtered_lines = original_text.split("\n"), filtered_text.split("\n")
    for module in modules:
        for line in range(module.line, min(module.end_line + 1, len(original_lines)) + 1):
            original_line = original_lines[line - 1]
            if original_line == filtered_lines[line - 1] or not original_line.strip():
                continue
            if original_line.startswith((" ", "\t")):
                cause = f"invalid indentation in module {module.name}."
                raise InputError(file.display_name, cause, "Print the module again.", line)
            if line <= module.end_line:
                warn(file.display_name, line, "this line is not TVMScript, and was skipped.")
