"""Convert Python values to property values that Neo4j can store."""

import json

from explorer.core.serialization import INT64_RANGE
from explorer.loader.records import Property

MAX_ATTRIBUTE_LENGTH = 4096
MAX_LIST_LENGTH = 1024


def to_property_value(value: object) -> Property:
    """Return `value` if Neo4j can store it exactly, and otherwise its text.

    Neo4j rejects integers beyond 64 bits, lone surrogates and nested lists, and it coerces the items of mixed lists.
    A list with more than `MAX_LIST_LENGTH` items becomes text, and all text goes through `truncate_text`.
    """
    if isinstance(value, str):
        return truncate_text(value).encode(errors="backslashreplace").decode()
    if isinstance(value, int):
        return value if value in INT64_RANGE else str(value)
    if isinstance(value, float):
        return value
    if isinstance(value, list | tuple) and len(value) <= MAX_LIST_LENGTH and _is_storable_list(value):
        return [item if not isinstance(item, str) else str(to_property_value(item)) for item in value]
    return to_property_value(json.dumps(value, ensure_ascii=False, default=str))


def truncate_text(text: str, max_length: int = MAX_ATTRIBUTE_LENGTH) -> str:
    """Return `text`, or if it is too long, its first `max_length` characters followed by its original length."""
    return text if len(text) <= max_length else f"{text[:max_length]}… ({len(text):,} characters)"


def _is_storable_list(items: list[object] | tuple[object, ...]) -> bool:
    item_types = {type(item) for item in items}
    if item_types == {int}:
        return all(item in INT64_RANGE for item in items)
    return len(item_types) <= 1 and item_types <= {bool, float, str}
