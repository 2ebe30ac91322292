"""Shipped Cypher files: their headers, placeholders, parameters and rows.

A file begins with comment lines of the form `// key: value`; an indented comment line continues the one before.
`// parameters:` declares every `$parameter` of the statement. `// placeholder: NAME = default` declares `«NAME»`,
for the parts of a statement that Cypher cannot parameterize. `«key(node)»` expands to the node's packed key,
and `«edge_key(edge)»` to the edge's.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from typing import Any, TypeVar

import msgspec

from explorer.core.database import Database
from explorer.core.ids import format_edge_key_expression, format_node_key_expression
from explorer.queries.cypher.header import parse_header_fields

RowT = TypeVar("RowT")

_PARAMETER = re.compile(r"\$([A-Za-z_]\w*)")
_PLACEHOLDER = re.compile(r"«(\w+)»")
_EDGE_KEY = re.compile(r"«edge_key\((\w+)\)»")
_NODE_KEY = re.compile(r"«key\((\w+)\)»")


@dataclass(frozen=True)
class Query:
    """One Cypher file, which is read on first use.

    The `fetch_*` methods decode rows with `msgspec.convert`, by position: use a `NamedTuple`, a `tuple[...]` or an
    `array_like` Struct. A row that does not have the declared type raises `msgspec.ValidationError`.
    """

    package: str
    filename: str
    fragments: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _template(self) -> str:
        return files(self.package).joinpath(self.filename).read_text(encoding="utf-8")

    @cached_property
    def _header_fields(self) -> list[tuple[str, str]]:
        return parse_header_fields(self._template)

    @cached_property
    def _resolved_fragments(self) -> dict[str, str]:
        declarations = (value.partition(" =") for key, value in self._header_fields if key == "placeholder")
        defaults = {name: default.strip() for name, _, default in declarations}
        used_names = set(_PLACEHOLDER.findall(self._template))
        if invalid_names := (defaults.keys() ^ used_names) | (self.fragments.keys() - defaults.keys()):
            raise ValueError(f"{self.filename} does not both declare and use the placeholder {min(invalid_names)}")
        return defaults | dict(self.fragments)

    @cached_property
    def text(self) -> str:
        """The statement, with its placeholders replaced."""
        fragments = self._resolved_fragments
        text = _PLACEHOLDER.sub(lambda match: fragments[match[1]], self._template)
        text = _EDGE_KEY.sub(lambda match: format_edge_key_expression(match[1]), text)
        return _NODE_KEY.sub(lambda match: format_node_key_expression(match[1]), text)

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        """The parameters that the header declares, and those that the placeholders' fragments use."""
        declarations = [value for key, value in self._header_fields if key == "parameters"]
        return frozenset(_PARAMETER.findall(" ".join([*declarations, *self._resolved_fragments.values()])))

    def substitute_placeholders(self, **fragments: str) -> "Query":
        """Return this query with `fragments` instead of the placeholders' defaults. Never pass user input."""
        return replace(self, fragments={**self.fragments, **fragments})

    def fetch_all(self, database: Database, row_type: type[RowT], /, **parameters: Any) -> list[RowT]:
        """Return every row as a `row_type`."""
        self._check_parameters(parameters)
        return [msgspec.convert(tuple(row), row_type) for row in database.fetch_all(self.text, **parameters)]

    def fetch_one(self, database: Database, row_type: type[RowT], /, **parameters: Any) -> RowT:
        """Return the only row as a `row_type`."""
        [row] = self.fetch_all(database, row_type, **parameters)
        return row

    def fetch_value(self, database: Database, value_type: type[RowT], /, **parameters: Any) -> RowT:
        """Return the only column of the only row, which is typically a collected list, as a `value_type`."""
        self._check_parameters(parameters)
        [value] = database.fetch_one(self.text, **parameters)
        return msgspec.convert(value, value_type)

    def write_autocommit(self, database: Database, /, **parameters: Any) -> None:
        """Run a statement that stores derived properties."""
        self._check_parameters(parameters)
        database.write_autocommit(self.text, **parameters)

    def _check_parameters(self, parameters: Mapping[str, Any]) -> None:
        if parameters.keys() != self.parameter_names:
            raise TypeError(f"{self.filename} takes {sorted(self.parameter_names)}; got {sorted(parameters)}")


def load_query(package: str | None, filename: str) -> Query:
    """Return the query in `filename`, a resource of `package`. Pass `__package__` for a file beside the caller."""
    if package is None:
        raise ValueError(f"{filename} must belong to a package")
    return Query(package, filename)
