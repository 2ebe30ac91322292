"""The interface through which a reader locates ops in raw source text, so that the text can be edited in place."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


class SpanNotFoundError(LookupError):
    """The source text does not contain, in an editable form, something that the graph has. The message names it."""


class Span(NamedTuple):
    """The characters from `start` up to `end` of the raw text."""

    start: int
    end: int


class AttributeSpan(NamedTuple):
    """One entry of an attribute dictionary. A unit attribute has no `value`."""

    name: str
    key: Span
    value: Span | None
    end: int


@dataclass(frozen=True)
class OpSpans:
    """The parts of a printed function or module.

    `symbol_end` is the offset just after the last character of the symbol's name, inside any quotes.
    `symbol_reference` is how another op refers to it. Both are None for an op without a symbol.
    An op without an `attribute_dictionary` gets one by inserting `dictionary_prefix` and it at `dictionary_offset`.
    """

    op: str
    span: Span
    symbol: str
    symbol_end: int | None
    symbol_reference: str | None
    attribute_dictionary: Span | None
    attributes: Sequence[AttributeSpan]
    dictionary_offset: int
    dictionary_prefix: str


class SymbolUse(NamedTuple):
    """An `op` that refers to `symbol`. `symbol_end` is as in `OpSpans`."""

    op: str
    symbol: str
    symbol_end: int


class SourceMap(Protocol):
    """The locations of one module's ops. `top_level_spans` has the whole lines of each outermost op."""

    raw_text: str
    newline: str
    top_level_spans: Sequence[Span]

    def find_module(self) -> OpSpans | None:
        """Return the module op that encloses everything, if the text has one."""

    def find_functions(self, op_names: Collection[str], *, is_top_level: bool) -> list[OpSpans]:
        """Return the `op_names` functions that are not nested in another, in source order.

        With `is_top_level`, functions in nested modules are excluded.
        """

    def find_symbol_uses(self, attribute_by_op: Mapping[str, str]) -> Iterator[SymbolUse]:
        """Yield the symbol that each op of `attribute_by_op` holds in the given attribute, in source order."""

    def find_line_start(self, offset: int) -> int:
        """Return the offset of the first character of the line that contains `offset`."""


class SourceMapper(Protocol):
    """Creates the source maps of one program."""

    def map_source(self, raw_text: str) -> SourceMap:
        """Parse the text of one module."""

    def extract_module(self, dump_text: str) -> str:
        """Return the IR of one dump of a log, without its header, diagnostics and other output."""
