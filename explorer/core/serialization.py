"""Conversion of results to the values that JSON can represent."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from explorer.core.paths import escape_surrogates

INT64_RANGE = range(-(2**63), 2**63)


def to_json_value(value: Any) -> Any:
    """Convert `value` recursively to JSON types.

    A dataclass becomes an object without its `repr=False` fields. A field name's trailing underscore is dropped.
    """
    if value is None or type(value) is bool:
        return value
    if type(value) is str:
        # A file name that is not valid UTF-8 contains lone surrogates.
        return value if value.isascii() else escape_surrogates(value)
    if type(value) is int:
        return value if value in INT64_RANGE else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Enum):
        return value.value
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.repr)
        return {name.removesuffix("_"): to_json_value(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [to_json_value(item) for item in value]
    return f"{len(value):,} bytes" if isinstance(value, bytes) else str(value)
