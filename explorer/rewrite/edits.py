"""Text edits, and the edits that set attributes or insert ops."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from explorer.loader.source_map import OpSpans, SourceMap

_INDENTATION = re.compile(r"[ \t]*")
_TRAILING_COMMENT = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=[\r\n]|\Z)")


class TextEdit(NamedTuple):
    """Replaces the characters from `start` up to `end` by `text`."""

    start: int
    end: int
    text: str


def insert_text(offset: int, text: str) -> TextEdit:
    return TextEdit(offset, offset, text)


def apply_edits(text: str, edits: Iterable[TextEdit], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with non-overlapping `edits` applied. Insertions at one offset keep their order."""
    chunks: list[str] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        chunks += text[start : edit.start], edit.text
        start = edit.end
    return "".join([*chunks, text[start:end]])


def set_attributes(source: SourceMap, op: OpSpans, values: Mapping[str, str]) -> list[TextEdit]:
    """Return the edits that overwrite or add attributes of `op`. New ones are inserted in sorted order."""
    if not op.attributes:
        entries = ", ".join(f"{name} = {value}" for name, value in sorted(values.items()))
        if op.attribute_dictionary:
            return [insert_text(op.attribute_dictionary.end - 1, entries)]
        return [insert_text(op.dictionary_offset, f"{op.dictionary_prefix}{{{entries}}}")]
    existing = {attribute.name: attribute for attribute in op.attributes}
    edits = []
    for name, value in sorted(values.items()):
        if attribute := existing.get(name):
            if attribute.value is None:
                edits.append(TextEdit(attribute.key.end, attribute.end, f" = {value}"))
            elif source.raw_text[attribute.value.start : attribute.value.end] != value:
                edits.append(TextEdit(*attribute.value, value))
        elif successor := next((other for other in existing.values() if other.name > name), None):
            edits.append(insert_text(successor.key.start, f"{name} = {value}, "))
        else:
            edits.append(insert_text(op.attributes[-1].end, f", {name} = {value}"))
    return edits


def insert_sibling(source: SourceMap, op: OpSpans, text: str) -> TextEdit:
    """Return the edit that inserts `text` after `op`, on an equally indented line unless more code follows `op`."""
    if not (line_end := _TRAILING_COMMENT.match(source.raw_text, op.span.end)):
        return insert_text(op.span.end, f" {text}")
    indentation = _INDENTATION.match(source.raw_text, source.find_line_start(op.span.start))
    return insert_text(line_end.end(), f"{source.newline}{indentation[0] if indentation else ''}{text}")
