"""The reader for TIR and Relax expressions, variables and buffers in the JSON node table."""

from explorer.loader.readers.tir.constant_folding import BINARY_OPS_BY_CLASS, create_binary
from explorer.loader.readers.tir.ir_nodes import (
    Buffer,
    Expr,
    IRNode,
    Var,
    create_call,
    create_constant,
    create_unresolved,
)
from explorer.loader.readers.tir.json_table import JsonNodeTable
from explorer.loader.readers.tir.relax_nodes import create_relax_call
from explorer.loader.records import Properties

# Maps a node kind to its op, and each operand field of that op to the JSON field.
_OP_SCHEMAS: dict[str, tuple[str, dict[str, str]]] = {
    "BitwiseNot": ("bitwise_not", {"argument": "a"}),
    "Not": ("not", {"a": "a"}),
    "Cast": ("cast", {"value": "value"}),
    "Select": ("select", {"condition": "condition", "then": "true_value", "else": "false_value"}),
    "Let": ("let_in", {"value": "value", "body": "body"}),
}
_RELAX_TYPES = ("Tensor", "Shape", "Tuple", "Any", "Object", "Func", "PackedFunc")


class JsonExpressionReader:
    """Reads the expressions of one function. Results are cached, so one node is always the same variable or buffer."""

    def __init__(self, table: JsonNodeTable) -> None:
        self.table = table
        self.buffers: dict[int, Buffer] = {}  # By the node of the buffer, and by the node of its data pointer.
        self._cached_expressions: dict[int, Expr] = {}

    def read_field(self, node: int, *field_names: str) -> Expr:
        """Return the expression in the first of `field_names` that `node` has. Raise LookupError if there is none."""
        return self.read_expression(self.table.require_child(node, *field_names))

    def read_array_field(self, node: int, field_name: str) -> list[Expr]:
        return [self.read_expression(element) for element in self.table.read_array(node, field_name)]

    def read_expression(self, node: int) -> Expr:
        """Return the expression for `node`. A buffer is read as its data pointer."""
        if node in self.buffers or self.is_buffer(node):
            return IRNode("tir.buffer_data", "handle", buffer=self.read_buffer(node))
        if node not in self._cached_expressions:
            with self.table.visit_node(node):
                self._cached_expressions[node] = self._decode_expression(node)
        return self._cached_expressions[node]

    def read_variable(self, node: int) -> Var:
        variable = self.read_expression(node)
        if not isinstance(variable, Var):
            raise TypeError(f"expected a variable at node {node}, got {self.table.type_keys[node]}")
        return variable

    def is_buffer(self, node: int) -> bool:
        """Return whether `node` is a Buffer or, as newer TVM versions represent one, a Var of BufferType."""
        table = self.table
        if table.kinds[node] != "Var":
            return table.kinds[node] == "Buffer"
        type_node = table.find_child(node, "ty")
        return type_node is not None and table.kinds[type_node] == "BufferType"

    def read_buffer(self, node: int) -> Buffer:
        if node in self.buffers:
            return self.buffers[node]
        table = self.table
        with table.visit_node(node):
            is_legacy = table.kinds[node] == "Buffer"
            type_node = node if is_legacy else table.require_child(node, "ty")
            name = table.read_string_field(node, "name")
            buffer = Buffer(name, table.read_dtype(type_node), self.read_array_field(type_node, "shape"))
            buffer.strides = self.read_array_field(type_node, "strides")
            if table.find_child(type_node, "elem_offset") is not None:
                buffer.offset = self.read_field(type_node, "elem_offset")
            if is_legacy:
                # The first buffer with a data pointer owns the storage, and later ones are views of it.
                pointer = table.require_child(node, "data")
                buffer.scope = self.read_storage_scope(pointer)
                variable = self._cached_expressions.get(pointer)
                buffer.base = self.buffers.get(pointer) or (variable if isinstance(variable, Var) else None)
                if buffer.base is None:
                    self.buffers[pointer] = buffer
            else:
                buffer.scope = table.read_string_field(type_node, "storage_scope") or "global"
        self.buffers[node] = buffer
        return buffer

    def read_storage_scope(self, pointer: int) -> str:
        type_node = self.table.find_child(pointer, "type_annotation", "ty")
        scope = "" if type_node is None else self.table.read_string_field(type_node, "storage_scope")
        return scope or "global"

    def _decode_expression(self, node: int) -> Expr:
        table = self.table
        kind = table.kinds[node]
        if kind in ("Var", "SizeVar", "DataflowVar"):
            return self._decode_variable(node)
        dtype = table.read_dtype(node)
        if (value := table.read_scalar(node)) is not None:
            return create_constant(value, None if isinstance(value, str) else dtype)
        if kind in _OP_SCHEMAS:
            op, json_fields = _OP_SCHEMAS[kind]
            operands = [(field, self.read_field(node, json_field)) for field, json_field in json_fields.items()]
            return IRNode(f"tir.{op}", dtype, operands)
        if kind in BINARY_OPS_BY_CLASS:
            left, right = self.read_field(node, "a"), self.read_field(node, "b")
            return create_binary(BINARY_OPS_BY_CLASS[kind], dtype, left, right)
        match kind:
            case "BufferLoad" | "TensorLoad":
                buffer = self.read_buffer(table.require_child(node, "buffer", "source"))
                operands = [("index", index) for index in self.read_array_field(node, "indices")]
                return IRNode("tir.load", dtype, operands, buffer=buffer)
            case "Ramp" | "Broadcast":
                fields = ("base", "stride", "lanes") if kind == "Ramp" else ("value", "lanes")
                return IRNode(f"tir.{kind.lower()}", dtype, [(field, self.read_field(node, field)) for field in fields])
            case "Shuffle":
                fields = ("vectors", "indices")
                operands = [(field, element) for field in fields for element in self.read_array_field(node, field)]
                return IRNode("tir.shuffle", dtype, operands)
            case "Call":
                return self._decode_call(node, dtype)
            case "IterVar":
                return self.read_field(node, "var")
            case "PrimValue":
                return self.read_field(node, "value")
            case "GlobalVar":
                return IRNode("relax.global_var", callee=table.read_string_field(node, "name_hint"))
            case "ExternFunc":
                return create_constant(table.read_string_field(node, "global_symbol"), None)
            case "Tuple":
                return create_call("relax.tuple", None, self.read_array_field(node, "fields"))
            case "ShapeExpr":
                return create_call("relax.shape", None, self.read_array_field(node, "values"))
            case "TupleGetItem":
                operands = [("value", self.read_field(node, "tuple_value", "tuple"))]
                return IRNode("relax.tuple_item", None, operands, {"index": int(table.get_fields(node)["index"])})
            case "Constant" | "GenericConst":
                value_node = table.find_child(node, "value") if kind == "GenericConst" else None
                value = None if value_node is None else table.read_scalar(value_node)
                return IRNode("relax.const") if value is None else create_constant(value, None)
        return create_unresolved(table.type_keys[node])

    def _decode_variable(self, node: int) -> Var:
        table = self.table
        id_node = table.find_child(node, "vid")
        name = table.read_string_field(node if id_node is None else id_node, "name", "name_hint")
        type_node = table.find_child(node, "ty", "struct_info_")
        type_name = "" if type_node is None else table.kinds[type_node].removesuffix("StructInfo").removesuffix("Type")
        if type_node is None or not (table.type_keys[node].startswith("relax.") or type_name in _RELAX_TYPES):
            return Var(name, table.read_dtype(node), non_negative=table.kinds[node] == "SizeVar")
        variable = Var(name, None, is_relax=True)
        shape_node = type_node if type_name == "Shape" else None
        if type_name == "Tensor":
            variable.dtype = table.read_dtype(type_node)
            shape_node = table.find_child(type_node, "shape")
        if shape_node is not None and table.find_child(shape_node, "values") is not None:
            variable.shape = self.read_array_field(shape_node, "values")
        return variable

    def _decode_call(self, node: int, dtype: str | None) -> Expr:
        table = self.table
        target, arguments = table.require_child(node, "op"), self.read_array_field(node, "args")
        if table.kinds[target] == "GlobalVar":
            return create_call("tir.call", dtype, arguments, table.read_string_field(target, "name_hint"))
        if table.kinds[target] != "Op":
            name = "relax.call_packed" if table.kinds[target] == "ExternFunc" else "relax.invoke"
            return create_call(name, None, [self.read_expression(target), *arguments])
        namespace, _, name = table.read_string(target).partition(".")
        if namespace == "relax":
            attributes = self._read_operator_attributes(table.find_child(node, "attrs"))
            return create_relax_call(f"relax.{name}", arguments, attributes)
        if name == "buffer_data":
            return arguments[0]
        if name == "if_then_else":
            return IRNode("tir.if_then_else", dtype, list(zip(("condition", "then", "else"), arguments, strict=True)))
        return create_call(f"tir.{name}", dtype, arguments)

    def _read_operator_attributes(self, node: int | None) -> Properties:
        """Return `inplace_indices`, or else the Boolean and float attributes.

        Without the schema of the operator, an integer attribute cannot be distinguished from a node reference.
        """
        if node is None:
            return {}
        table = self.table
        fields = table.get_fields(node)
        if "inplace_indices" in fields:
            return {"inplace_indices": table.read_attribute_value(table.require_child(node, "inplace_indices"))}
        return {name: value for name, value in fields.items() if isinstance(value, bool | float)}
