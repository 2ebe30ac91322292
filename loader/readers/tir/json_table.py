"""Access to the flat node table that `tvm.ir.save_json` writes, in its legacy and current formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from explorer.loader.readers.tir.ir_nodes import MAX_NESTING_DEPTH, TIR_NAMESPACE, TIRX_NAMESPACE, SizeLimitError
from explorer.loader.records import Properties, Property, Scalar

_MAX_FORMAT_DEPTH = 4
_MAX_FORMAT_ITEMS = 16
_MAX_EXPANSION_FACTOR = 50


class NodeCycleError(Exception):
    """A node of the table contains itself."""


class JsonNodeTable:
    """The nodes of a JSON document. Every `node` parameter and result is an index into the table.

    On a malformed table, any method may raise LookupError, TypeError, ValueError or AttributeError.
    """

    def __init__(self, document: dict[str, Any]) -> None:
        self.is_legacy = "root_index" not in document
        self._nodes: list[dict[str, Any]] = document["nodes"]
        self.type_keys: list[str] = [node["type_key" if self.is_legacy else "type"] for node in self._nodes]
        kinds_by_key = {type_key: type_key.rpartition(".")[2] for type_key in set(self.type_keys)}
        # A kind is a type key without its namespace, which differs between TVM versions.
        self.kinds: list[str] = [kinds_by_key[type_key] for type_key in self.type_keys]
        is_tirx = any(type_key.startswith(("tirx.", "s_tir.")) for type_key in kinds_by_key)
        self.namespace = TIRX_NAMESPACE if is_tirx else TIR_NAMESPACE
        self.root = self._resolve_reference(document["root" if self.is_legacy else "root_index"])
        self.version = (document.get("attrs" if self.is_legacy else "metadata") or {}).get("tvm_version")
        major_minor = tuple(int(component) for component in str(self.version).split(".")[:2] if component.isdigit())
        self._has_boxed_integers = not self.is_legacy and major_minor >= (0, 27)
        self._active_nodes: set[int] = set()
        self._remaining_visits = _MAX_EXPANSION_FACTOR * len(self.type_keys) + 100_000

    def get_fields(self, node: int) -> dict[str, Any]:
        """Return the raw fields of `node`, in which references are not resolved."""
        fields = self._nodes[node].get("attrs" if self.is_legacy else "data")
        return fields if isinstance(fields, dict) else {}

    def find_child(self, node: int, *field_names: str) -> int | None:
        """Return the child in the first of `field_names` that `node` has, or None if it has none or that is null."""
        fields = self.get_fields(node)
        for name in field_names:
            if name in fields:
                if fields[name] == "null":
                    return None
                child = self._resolve_reference(fields[name])
                return None if self.kinds[child] in ("", "None") else child
        return None

    def require_child(self, node: int, *field_names: str) -> int:
        """Return the result of `find_child`, raising LookupError instead of returning None."""
        child = self.find_child(node, *field_names)
        if child is None:
            raise LookupError(f"node {node} ({self.type_keys[node]}) has no field {field_names[0]!r}")
        return child

    def read_array(self, node: int, field_name: str | None = None) -> list[int]:
        """Return the elements of the array `node`, or of the array in its field `field_name`. Null is empty."""
        array = node if field_name is None else self.find_child(node, field_name)
        if array is None:
            return []
        return [self._resolve_reference(reference) for reference in self._nodes[array].get("data", ())]

    def read_map(self, node: int | None) -> list[tuple[int | str, int]]:
        """Return the (key, value) entries of the map `node`. A key is a node or an inline string."""
        if node is None:
            return []
        elements = self.read_array(node)
        if "keys" in self._nodes[node]:
            return list(zip(self._nodes[node]["keys"], elements, strict=True))
        return list(zip(elements[::2], elements[1::2], strict=True))

    def read_string(self, node: int | str | None) -> str:
        """Return the value of a string node or of an inline string, or "" for None."""
        if node is None or isinstance(node, str):
            return node or ""
        text = self._nodes[node].get("repr_str" if self.is_legacy else "data", "")
        if not isinstance(text, str):
            raise TypeError(f"expected a string at node {node}, got {self.type_keys[node]}")
        return text

    def read_string_field(self, node: int, *field_names: str) -> str:
        """Return the string in the first of `field_names` that `node` has, or "". Before TVM 0.22 some are inline."""
        fields = self.get_fields(node)
        raw_value = next((fields[name] for name in field_names if name in fields), None)
        if isinstance(raw_value, str) and raw_value != "null" and not raw_value.isdigit():
            return raw_value
        return self.read_string(self.find_child(node, *field_names))

    def read_dtype(self, node: int) -> str | None:
        """Return the dtype of an expression, a buffer or a type, or None if it is void or absent."""
        fields = self.get_fields(node)
        for _ in range(3):  # The longest chain is expression, buffer type, element type.
            dtype = fields.get("dtype", fields.get("ty"))
            if not isinstance(dtype, int):
                return dtype if isinstance(dtype, str) and dtype not in ("", "void") else None
            if self.kinds[dtype] == "PointerType":
                return "handle"
            fields = self.get_fields(dtype)
        return None

    def read_scalar(self, node: int) -> Scalar | None:
        """Return the value of an immediate or a boxed primitive, or None for any other node."""
        kind, fields = self.kinds[node], self.get_fields(node)
        if kind == "IntImm":
            value = fields["value"]
            # From TVM 0.27, the value is a reference to a boxed integer.
            number = int(self._nodes[value]["data"] if self._has_boxed_integers else value)
            return bool(number) if self.read_dtype(node) == "bool" else number
        if kind == "FloatImm":
            return float(fields["value"])
        if kind in ("StringImm", "DataTypeImm"):
            return str(fields["value"]) if kind == "DataTypeImm" else self.read_string_field(node, "value")
        if kind in ("String", "DataType"):
            return self.read_string(node)
        if kind in ("bool", "int", "float", "BoxBool", "BoxInt", "BoxFloat"):
            raw_node = self._nodes[node]
            value = next(iter(fields.values())) if fields else raw_node["data" if "data" in raw_node else "repr_str"]
            if kind in ("bool", "BoxBool"):
                return value not in (False, "0", "false")
            return float(value) if kind in ("float", "BoxFloat") else int(value)
        return None

    def read_attributes(self, node: int | None) -> Properties:
        """Return the IR attributes in `node`, which is a map or a DictAttrs."""
        if node is not None and self.kinds[node] == "DictAttrs":
            node = self.find_child(node, "__dict__")
        return {self.read_string(key): self.read_attribute_value(value) for key, value in self.read_map(node)}

    def read_attribute_value(self, node: int) -> Property:
        """Return the value of an IR attribute if it is a scalar or a flat list, otherwise a summary as text."""
        if self.kinds[node] == "Array":
            scalars = [self.read_scalar(element) for element in self.read_array(node)]
            if None not in scalars:
                return [scalar for scalar in scalars if scalar is not None]
        scalar = self.read_scalar(node)
        return self._format_node(node, _MAX_FORMAT_DEPTH) if scalar is None else scalar

    def _format_node(self, node: int, max_depth: int) -> str:
        kind, scalar = self.kinds[node], self.read_scalar(node)
        if scalar is not None or not max_depth:
            return "…" if scalar is None else repr(scalar)
        if kind == "Array":
            elements = self.read_array(node)[:_MAX_FORMAT_ITEMS]
            return f"[{', '.join(self._format_node(element, max_depth - 1) for element in elements)}]"
        if kind == "Map":
            entries = self.read_map(node)[:_MAX_FORMAT_ITEMS]
            keys = [repr(key) if isinstance(key, str) else self._format_node(key, 0) for key, _ in entries]
            values = [self._format_node(value, max_depth - 1) for _, value in entries]
            return "{" + ", ".join(map("{}: {}".format, keys, values)) + "}"
        if kind == "Target":
            children = (self.find_child(node, name) for name in ("keys", "attrs"))
            arguments = (self._format_node(child, max_depth - 1) for child in children if child is not None)
            return f"Target({', '.join(arguments)})"
        return kind or "None"

    @contextmanager
    def visit_node(self, node: int) -> Iterator[None]:
        """Mark `node` as being traversed. Raise `NodeCycleError` if it already is, or `SizeLimitError` at a limit."""
        if node in self._active_nodes:
            raise self.create_cycle_error(node)
        self._remaining_visits -= 1
        if len(self._active_nodes) > 3 * MAX_NESTING_DEPTH:
            raise SizeLimitError(f"nodes are nested over {MAX_NESTING_DEPTH:,} deep")
        if self._remaining_visits < 0:
            raise SizeLimitError(f"shared nodes expand to over {_MAX_EXPANSION_FACTOR} times the table's size")
        self._active_nodes.add(node)
        yield
        self._active_nodes.remove(node)

    def create_cycle_error(self, node: int) -> NodeCycleError:
        return NodeCycleError(f"node {node} ({self.type_keys[node]}) contains itself")

    def _resolve_reference(self, reference: Any) -> int:
        index = int(reference)
        if not 0 <= index < len(self._nodes):
            raise LookupError(f"there is no node {index} in the table of {len(self._nodes)} nodes")
        return index
