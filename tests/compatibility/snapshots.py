"""Convert results to JSON snapshots, and compare them with those that release 0.1.0 produced."""

import dataclasses
import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path

import explorer

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "compatibility"

# `{SUBSEQUENCE: [...]}` matches a list that has the recorded items in order, with or without others.
SUBSEQUENCE = "<subsequence>"
PROSE_KEYS = {"about", "cypher", "description", "doubts", "message", "note", "notes", "pass_note", "title", "warnings"}
# These hold either an enumerated value, which has no space and is compared, or a sentence.
ENUM_OR_PROSE_KEYS = {"also", "error", "expected", "found", "reason"}
VOLATILE_KEYS = {"callee_id", "caller_id", "digest", "element_id", "id", "load", "loaded", "owner"}
# The manual names these classes, although `explorer` does not export them.
DOCUMENTED_CLASSES = {"DeviceCopies", "Dispatchability", "Fallback"}
# Fields of the results of `Program.modules` that are neither documented nor in the JSON output.
INTERNAL_MODULE_FIELDS = {"element_id", "position"}
DOCUMENTED_PROPERTIES = {"Audit": ["ok"], "Budget": ["exceeded"]}


def create_snapshot(value, key=None):
    """Return `value` as JSON data, with placeholders for prose, database ids, times and the working directory."""
    if isinstance(value, Enum):
        value = value.value
    if key in PROSE_KEYS and value:
        return "<prose>" if isinstance(value, str) else ["<prose>"]
    if key in ENUM_OR_PROSE_KEYS and isinstance(value, str) and " " in value:
        return "<prose>"
    if key in VOLATILE_KEYS and value is not None and not (key == "id" and isinstance(value, str)):
        return f"<{type(value).__name__}>"
    if dataclasses.is_dataclass(value):
        return create_snapshot(_get_attributes(value))
    if isinstance(value, Mapping):
        return {str(name): create_snapshot(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [create_snapshot(item) for item in value]
    if isinstance(value, str):
        return value.replace(str(Path.cwd()), "<working directory>")
    if value is None or isinstance(value, int | float):
        return value
    return f"<{type(value).__name__}>"


def _get_attributes(result):
    class_name = type(result).__name__
    names = [field.name for field in dataclasses.fields(result) if field.repr]
    if set(names) >= INTERNAL_MODULE_FIELDS:
        names = [name for name in names if name not in INTERNAL_MODULE_FIELDS]
    attributes = {name: getattr(result, name) for name in names + DOCUMENTED_PROPERTIES.get(class_name, [])}
    if isinstance(result, explorer.Edge):
        attributes |= {name: f"<{type(attributes[name]).__name__}>" for name in ("source", "target")}
    is_public = class_name in DOCUMENTED_CLASSES or type(result) is getattr(explorer, class_name, None)
    return attributes | ({"<class>": class_name} if is_public else {})


def read_snapshot(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text(encoding="utf-8"))


def find_differences(expected, actual, path="$"):
    """Yield a description of each part of `expected` that `actual` lacks or changes. Added keys are allowed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, item in expected.items():
            if key not in actual:
                yield f"{path}.{key}: missing"
            elif key != SUBSEQUENCE:
                yield from find_differences(item, actual[key], f"{path}.{key}")
            elif [entry for entry in actual[key] if entry in item] != item:
                yield f"{path}: expected the subsequence {item}, got {actual[key]}"
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            yield f"{path}: expected {len(expected)} items, got {len(actual)}"
        for index, (expected_item, actual_item) in enumerate(zip(expected, actual, strict=False)):
            yield from find_differences(expected_item, actual_item, f"{path}[{index}]")
    elif type(expected) is not type(actual) or expected != actual:
        yield f"{path}: expected {expected!r}, got {actual!r}"


def assert_compatible(expected, actual):
    differences = list(find_differences(expected, json.loads(json.dumps(actual))))
    assert not differences, "\n".join(differences[:30])
