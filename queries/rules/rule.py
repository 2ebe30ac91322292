"""The definition of a rule, and the parser for rule files."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

from explorer.core.errors import QuestionError
from explorer.core.ir import IRS
from explorer.queries.cypher.header import parse_header_lines

if TYPE_CHECKING:
    from explorer.queries.programs.scope import Scope

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_HEADER_KEYS = ("id", "title", "severity", "ir", "at", "examines", "module_attribute")
_ALLOWED_HEADER_VALUES: Mapping[str, Collection[str]] = {"severity": SEVERITIES, "ir": IRS.keys()}
_RULE_ID = re.compile(r"\w[\w./-]*")
# A line such as `WITH 1024 AS max_bytes // parameter: the size limit`.
_PARAMETER_DECLARATION = re.compile(
    r"^(?P<prefix>[ \t]*(?i:WITH\s+(?:\w+,\s*)*)?)"
    r"(?P<default>\S.*?)(?<=\S)[ \t]+(?i:AS)[ \t]+(?P<name>\w+)(?P<comma>,?)"
    r"[ \t]*//\s*parameter\b:?[ \t]*(?P<description>.*)$",
    re.MULTILINE,
)
_KEYWORD_LITERALS = {"null": None, "true": True, "false": False}
_MAX_LINE_CHARACTERS = 20_000


class RuleError(QuestionError):
    """A rule is invalid or could not be run, so it can neither pass nor fail."""

    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}:{line}: {cause}" if line else f"{file}: {cause}")


@dataclass(frozen=True)
class RuleRow:
    """A rule's result for the node with `element_id`.

    `is_unknown` marks a case that cannot be decided from the IR, and `is_skipped` a module to which the rule does not
    apply.
    """

    element_id: str
    message: str | None = None
    is_unknown: bool = False
    is_skipped: bool = False


CheckFunction = Callable[["Scope", Mapping[str, Any]], Iterable[RuleRow]]


@dataclass(frozen=True)
class Parameter:
    """A rule's parameter, which `about` describes. If `default` is None, the rule applies only once it is set."""

    name: str
    default: Any
    about: str


@dataclass(frozen=True)
class Rule:
    """A query whose rows are findings.

    `at` lists the pipeline stages at which the rule applies, and `examines` has globs for the ops that it checks.
    Without such ops, it still applies to a module that has `module_attribute`.
    A built-in rule that needs an analysis or symbolic arithmetic has a `check` function instead of `cypher`, and may
    have a `stages` function that selects the modules to check.
    """

    id: str
    title: str
    severity: Severity
    ir: str | None
    at: tuple[str, ...]
    examines: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    description: str
    file: str
    cypher: str | None
    pack: str | None = None
    module_attribute: str | None = field(default=None, repr=False)
    check: CheckFunction | None = field(default=None, repr=False, compare=False)
    stages: Callable[["Scope"], list["Scope"]] | None = field(default=None, repr=False, compare=False)

    def parameterize_cypher(self) -> str:
        """Return `cypher` with `$name` instead of each declared parameter's default."""
        return _PARAMETER_DECLARATION.sub(r"\g<prefix>$\g<name> AS \g<name>\g<comma>", self.cypher or "")


def parse_rule(text: str, file: str, default_id: str) -> Rule:
    """Parse the text of a rule file. Raise `RuleError` for an invalid header field or parameter default.

    Every header field is optional, so a query from Neo4j Browser is a valid rule without changes.
    """
    if (max_length := max(map(len, text.split("\n")))) > _MAX_LINE_CHARACTERS:
        raise RuleError(file, f"a line of {max_length:,} characters is too long for a rule. Is this a .cypher file?")
    fields, description = _parse_rule_header(text, file)
    rule_id = fields.get("id", default_id)
    return Rule(
        id=rule_id,
        title=fields.get("title", rule_id),
        severity=cast(Severity, fields.get("severity", "warning").lower()),
        ir=fields.get("ir"),
        at=_split_commas(fields.get("at", "")),
        examines=_split_commas(fields.get("examines", "")),
        parameters=tuple(_parse_parameter(match, file) for match in _PARAMETER_DECLARATION.finditer(text)),
        description=description,
        file=file,
        cypher=text,
        module_attribute=fields.get("module_attribute"),
    )


def _parse_rule_header(text: str, file: str) -> tuple[dict[str, str], str]:
    """Return the header's fields, and its other comment lines as the description."""
    fields: dict[str, str] = {}
    description_lines = []
    for line in parse_header_lines(text):
        if line.key in _HEADER_KEYS:
            if problem := "is given twice" if line.key in fields else _check_header_value(line.key, line.value):
                raise RuleError(file, f"`{line.key}` {problem}.", line.number)
            fields[line.key] = line.value
        # "Example:" is common in a description, and similar enough to "examines" to be taken for a misspelling.
        elif line.key != "example" and (suggestions := get_close_matches(line.key, _HEADER_KEYS, n=1, cutoff=0.8)):
            raise RuleError(file, f"a header has no `{line.key}`. Did you mean `{suggestions[0]}`?", line.number)
        else:
            description_lines.append(line.comment)
    return fields, "\n".join(description_lines).strip()


def _check_header_value(key: str, value: str) -> str | None:
    """Return the end of an error message that begins with `key`, or None if `value` is valid."""
    if not value:
        return "has no value"
    if key == "id" and not _RULE_ID.fullmatch(value):
        return "may hold only letters, digits and . / - _"
    allowed_values = _ALLOWED_HEADER_VALUES.get(key)
    if allowed_values and (value.lower() if key == "severity" else value) not in allowed_values:
        return f"is one of {', '.join(allowed_values)}, not {value}"
    return None


def _split_commas(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def _parse_parameter(match: re.Match[str], file: str) -> Parameter:
    literal = match["default"]
    keyword = literal.lower()
    try:
        default = _KEYWORD_LITERALS[keyword] if keyword in _KEYWORD_LITERALS else ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        cause = f"the default of `{match['name']}` must be one number, string, list, true, false or null."
        raise RuleError(file, cause, match.string.count("\n", 0, match.start()) + 1) from None
    return Parameter(match["name"], default, match["description"].strip())
