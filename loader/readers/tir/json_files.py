"""The reader for TVM's JSON files: one saved module or function, or a MetaSchedule workload on each line."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.core.recursion import limit_recursion
from explorer.loader.property_values import to_property_value
from explorer.loader.readers.tir.graph_builder import to_attribute_properties
from explorer.loader.readers.tir.ir_nodes import MAX_NESTING_DEPTH, IRFunction
from explorer.loader.readers.tir.json_functions import FUNCTION_OPS_BY_KIND, read_json_function
from explorer.loader.readers.tir.json_table import JsonNodeTable, NodeCycleError
from explorer.loader.readers.tir.units import create_function_unit
from explorer.loader.records import ModuleSnapshot, ParsedInput, Properties, UnitDescriptor, Warn

_WORKLOAD = re.compile(r'\s*\[\s*"-?\d+",\s*"([A-Za-z0-9+/=]{16,})"\s*\]\s*')
_LENGTH_PREFIX_BYTES = 8  # The payload of a workload is the length of its JSON, then the JSON.
_SAVE_AGAIN_HINT = "Save the module again with tvm.ir.save_json."


def read_json(file: InputFile, warn: Warn) -> ParsedInput:
    """Return one snapshot for a saved module or function, or one lazily parsed snapshot for each workload."""
    if not _WORKLOAD.match(file.text):
        return ParsedInput([_create_snapshot(file, _parse_json(file, file.text), warn)], 1)
    workloads = [(line, text) for line, text in enumerate(file.text.split("\n"), 1) if text.strip()]
    snapshots = (_create_snapshot(file, _parse_workload(file, text, line), warn) for line, text in workloads)
    return ParsedInput(snapshots, len(workloads))


def _parse_workload(file: InputFile, text: str, line: int) -> Any:
    match = _WORKLOAD.fullmatch(text)
    if not match or len(match[1]) % 4:
        raise InputError(file.display_name, "truncated or malformed MetaSchedule workload.", "Remove the line.", line)
    with _translate_table_errors(file):
        payload = base64.b64decode(match[1])[_LENGTH_PREFIX_BYTES:]
        return _parse_json(file, payload.decode(errors="replace"), line)


def _parse_json(file: InputFile, text: str, line: int | None = None) -> Any:
    try:
        with limit_recursion(MAX_NESTING_DEPTH):
            return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            raise _create_unsupported_json_error(file) from error
        cause = f"truncated or malformed JSON: {error.msg} (column {error.colno})."
        raise InputError(file.display_name, cause, "Copy or save the file again.", line or error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise _create_unsupported_json_error(file) from error


def _create_unsupported_json_error(file: InputFile) -> InputError:
    return InputError(
        file.display_name,
        "unsupported JSON document: neither a TVM module nor a PyPTO tile graph.",
        "Load the output of tvm.ir.save_json, MetaSchedule's database_workload.json, or a PyPTO pass dump.",
    )


@contextmanager
def _translate_table_errors(file: InputFile) -> Iterator[None]:
    """Convert the exceptions that a malformed `JsonNodeTable` raises to `InputError`."""
    try:
        yield
    except InputError:  # A subclass of ValueError.
        raise
    except NodeCycleError as error:
        raise InputError(file.display_name, f"the JSON nodes form a cycle: {error}.", _SAVE_AGAIN_HINT) from error
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        detail = f"a node has no field {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(file.display_name, f"malformed TVM JSON: {detail}.", _SAVE_AGAIN_HINT) from error


def _is_tvm_document(document: Any) -> bool:
    nodes = document.get("nodes") if isinstance(document, dict) else None
    first_node = nodes[0] if isinstance(nodes, list) and nodes and isinstance(nodes[0], dict) else {}
    return ("type_key" in first_node and "root" in document) or ("type" in first_node and "root_index" in document)


def _create_snapshot(file: InputFile, document: Any, warn: Warn) -> ModuleSnapshot:
    if not _is_tvm_document(document):
        raise _create_unsupported_json_error(file)
    with _translate_table_errors(file):
        table = JsonNodeTable(document)
        properties: Properties = {"file": file.name}
        if table.version:
            properties["tvm_version"] = to_property_value(table.version)
        if table.kinds[table.root] == "IRModule":
            entries = table.read_map(table.find_child(table.root, "functions"))
            functions = [(table.read_string_field(int(key), "name_hint"), node) for key, node in entries]
            properties |= to_attribute_properties(table.read_attributes(table.find_child(table.root, "attrs")))
        elif table.kinds[table.root] in FUNCTION_OPS_BY_KIND:
            name = table.read_attributes(table.find_child(table.root, "attrs")).get("global_symbol", "main")
            functions = [(str(name), table.root)]
        else:
            cause = f"expected a TVM module or function as the root node, got {table.type_keys[table.root] or 'None'}."
            raise InputError(file.display_name, cause, "Save the IRModule with tvm.ir.save_json.")
        for name, node in functions:
            type_key = table.type_keys[node]
            if table.kinds[node] not in (*FUNCTION_OPS_BY_KIND, "ExternFunc") or type_key.startswith("relay."):
                cause = f"function {name} has the unsupported type {type_key}."
                raise InputError(file.display_name, cause, "Lower the module to TIR or Relax before saving it.")
    units = [
        _create_json_unit(file, table, name, node, warn)
        for name, node in functions
        if table.kinds[node] in FUNCTION_OPS_BY_KIND
    ]
    return ModuleSnapshot(units, properties)


def _create_json_unit(file: InputFile, table: JsonNodeTable, name: str, node: int, warn: Warn) -> UnitDescriptor:
    def read_function() -> IRFunction:
        with _translate_table_errors(file):
            return read_json_function(table, node, name)

    return create_function_unit(FUNCTION_OPS_BY_KIND[table.kinds[node]], name, read_function, file, warn)
