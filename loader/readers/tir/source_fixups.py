"""Parsing of printed TVMScript, with fixups for text that is not valid Python. Every fixup preserves line numbers."""

import ast
import keyword
import re
import warnings
from dataclasses import dataclass, field
from textwrap import dedent

from explorer.core.errors import InputError
from explorer.core.recursion import limit_recursion
from explorer.loader.readers.tir.ir_nodes import MAX_NESTING_DEPTH

_NUMBERED_LINE = re.compile(r"\s*?( *\d+ )(?:#|@|from |metadata|\w+ = )")
# Groups: the text before the name, the name, the type parameters.
_FUNCTION_HEADER = re.compile(r"^([ \t]*def )([^\s(\[]+)(?:\[([^\]\n]*)\])?\(", re.MULTILINE)
_KEYWORDS = "|".join(name for name in keyword.kwlist if name.islower())
_KEYWORD_AS_NAME = re.compile(rf"(?:[(,] ?|^ +)({_KEYWORDS})(?:: [TR]\.| = [TR]\.)", re.MULTILINE)
_TOP_LEVEL_LINE = re.compile(
    r"#|@[\w.]+(?:\(.*\))?\s*$|(?:class|def) .*:\s*$|from __future__ |\w+ = (?:TypeVar\(|[TI]\.)"
)
_METADATA = re.compile(r'^metadata = tvm\.ir\.load_json\(""".*?"""\)', re.MULTILINE | re.DOTALL)


@dataclass
class ScriptSource:
    """TVMScript text whose first line is line `line_offset + 1` of its file, and the fixups that were applied to it."""

    lines: list[str]
    line_offset: int = 0
    original_names: dict[str, str] = field(default_factory=dict)  # By placeholder.
    type_parameters: dict[int, list[str]] = field(default_factory=dict)  # By the line of the `def`.
    parsed_lines: list[str] = field(default_factory=list)  # After the fixups. AST columns refer to these.

    @classmethod
    def from_text(cls, text: str, line_offset: int = 0) -> "ScriptSource":
        lines = text.split("\n")
        return cls(lines, line_offset, parsed_lines=lines)

    def restore_name(self, name: str) -> str:
        """Return the original name if `name` is a placeholder, otherwise `name`."""
        return self.original_names.get(name, name)

    def join_lines(self, first_line: int, last_line: int) -> str:
        """Return the original lines in the inclusive, 1-based range, stripped and joined into one line."""
        return " ".join([line.strip() for line in self.lines[first_line - 1 : last_line]])

    def extract_segment(self, node: ast.expr) -> str:
        """Return the parsed text of `node`, joined into one line."""
        # AST columns are UTF-8 byte offsets.
        lines = [line.encode() for line in self.parsed_lines[node.lineno - 1 : node.end_lineno]] or [b""]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return b" ".join([line.strip() for line in lines]).decode(errors="replace")


def strip_line_numbers(text: str) -> str:
    """Remove the column of line numbers that TVM's printer can emit, if `text` has one."""
    match = _NUMBERED_LINE.match(text)
    return re.sub(rf"(?m)^(?:[ \d]{{{len(match[1]) - 1}}}(?<=\d)(?: |$))", "", text) if match else text


def blank_non_script_lines(text: str) -> str:
    """Blank the metadata table and the lines that cannot belong to a printed module, such as other log output."""
    lines = _METADATA.sub(lambda match: "\n" * match[0].count("\n"), text).split("\n")
    is_in_definition = False
    for index, line in enumerate(lines):
        if _TOP_LEVEL_LINE.match(line):
            if line.startswith(("class", "def")):
                is_in_definition = True
            elif line.startswith("# Metadata"):
                is_in_definition = False
        elif not (is_in_definition and line.startswith("    ")):
            lines[index] = ""
    return "\n".join(lines)


def parse_script(
    text: str, display_name: str, line_offset: int = 0, invalid_names: list[str] | None = None
) -> tuple[ScriptSource, ast.Module]:
    """Apply the fixups to `text` and parse it. Raise `InputError` if it is invalid or nested too deeply.

    `invalid_names` are the functions, defined outside `text`, for which `is_invalid_identifier` is true.
    """
    source = ScriptSource.from_text(text, line_offset)
    is_indented = text.lstrip("\n")[:1] in (" ", "\t")
    text = _apply_fixups(source, dedent(text) if is_indented else text, invalid_names or [])
    source.parsed_lines = text.split("\n")
    try:
        with limit_recursion(MAX_NESTING_DEPTH), warnings.catch_warnings(action="ignore"):
            return source, ast.parse(text)
    except SyntaxError as error:
        raise InputError(
            display_name,
            f"not valid TVMScript (Python syntax error): {error.msg}.",
            "Correct the line. If the file was truncated or edited, print the module again.",
            error.lineno and error.lineno + line_offset,
        ) from error
    except (RecursionError, MemoryError) as error:
        cause = f"the script is nested over {MAX_NESTING_DEPTH:,} deep, which is the limit."
        raise InputError(display_name, cause, "Split the longest expression.", line_offset + 1) from error
    except ValueError as error:
        raise InputError(display_name, f"not valid TVMScript: {error}.", "Print the module again.") from error


def is_invalid_identifier(name: str) -> bool:
    """Return whether Python rejects `name` as an identifier. TVM allows any string as a function name."""
    return not name.isidentifier() or keyword.iskeyword(name)


def _apply_fixups(source: ScriptSource, text: str, invalid_names: list[str]) -> str:
    """Return `text` without type parameters and with placeholders for invalid names. Record both in `source`."""
    placeholders: dict[str, str] = {}
    line, scanned_length = 1, 0

    def assign_placeholder(name: str) -> str:
        # The prefix can occur in stored text, through `extract_segment`.
        return placeholders.setdefault(name, f"_odd_name_{len(placeholders)}")

    def rewrite_header(match: re.Match[str]) -> str:
        nonlocal line, scanned_length
        prefix, name, type_parameters = match.groups()
        if type_parameters:
            line += match.string.count("\n", scanned_length, match.start())
            scanned_length = match.start()
            source.type_parameters[line] = [
                parameter.partition(":")[0].strip() for parameter in type_parameters.split(",")
            ]
        return f"{prefix}{assign_placeholder(name) if is_invalid_identifier(name) else name}("

    text = _FUNCTION_HEADER.sub(rewrite_header, text)
    if function_names := sorted({*placeholders, *invalid_names}, key=len, reverse=True):
        reference_pattern = rf"\b(cls\.|Module\.)({'|'.join(map(re.escape, function_names))})(?!\w)"
        text = re.sub(reference_pattern, lambda match: match[1] + assign_placeholder(match[2]), text)
    for name in sorted(_find_keyword_names(text)):
        use_pattern = rf'(?<![\w."]){name}(?=[\[.,)]|: [TR]\.| = |$)'
        text = re.sub(use_pattern, assign_placeholder(name), text, flags=re.MULTILINE)
    source.original_names = {placeholder: name for name, placeholder in placeholders.items()}
    return text


def _find_keyword_names(text: str) -> set[str]:
    """Return the Python keywords that `text` uses as variable names."""
    # These keywords can precede `: T.` in valid Python, as in `lambda: T.exp(x)`.
    names = set(_KEYWORD_AS_NAME.findall(text)) - {"else", "try", "finally", "except", "lambda"}
    if "lambda: T.Buffer(" in text:
        names.add("lambda")
    return names
