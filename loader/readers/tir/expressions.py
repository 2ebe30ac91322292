"""Static evaluation of TVMScript expressions with TVM's semantics. No code is executed."""

import ast
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from explorer.loader.readers.tir.constant_folding import (
    apply_python_operator,
    compute_extent,
    fold_binary,
    fold_conditional,
    fold_logical_not,
    to_expression,
)
from explorer.loader.readers.tir.intrinsics import evaluate_library_call, evaluate_method_call, to_operand
from explorer.loader.readers.tir.ir_nodes import (
    Buffer,
    Expr,
    IRNode,
    Var,
    create_call,
    create_constant,
    create_unresolved,
    get_integer_value,
    get_literal_value,
    infer_access_dtype,
    is_unresolved,
)
from explorer.loader.readers.tir.script_symbols import ImportedSymbol, ModuleMember, require_type, resolve_import
from explorer.loader.readers.tir.source_fixups import ScriptSource
from explorer.loader.records import Properties, Property

# Raised by a construct that cannot be evaluated statically. The catcher replaces it with `tir.unresolved`.
EVALUATION_ERRORS = (TypeError, ValueError, LookupError, ArithmeticError)
OPS_BY_AST_OPERATOR: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floordiv",
    ast.Mod: "floormod",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
    ast.Pow: "pow",
    ast.And: "and",
    ast.Or: "or",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_MAX_SEQUENCE_LENGTH = 4096  # Characters of a string, or elements of a tuple.
_MAX_LITERAL_BITS = 1024


class Evaluator:
    """Evaluates the AST expressions of `source` against the symbol table `symbols`.

    A value is a Python scalar, a tuple or dict of values, an `Expr`, a `Buffer`, an `ImportedSymbol` or a
    `ModuleMember`. A name that is not in `symbols` is unresolved.
    """

    def __init__(self, source: ScriptSource, symbols: dict[str, object]) -> None:
        self.source = source
        self.symbols = symbols

    def create_child(self) -> "Evaluator":
        """Return an evaluator for a nested scope, with a copy of the symbol table."""
        return Evaluator(self.source, dict(self.symbols))

    def evaluate_value(self, node: ast.expr) -> Any:
        """Return the value of `node`, or a `tir.unresolved` node if it is not statically known."""
        try:
            return _EVALUATORS_BY_AST_TYPE[type(node)](self, node)
        except EVALUATION_ERRORS:
            return create_unresolved(self.source.extract_segment(node))

    def evaluate_expression(self, node: ast.expr) -> Expr:
        """Return the value of `node` as an IR expression. A buffer evaluates to its data pointer."""
        return to_operand(self.evaluate_value(node))

    def evaluate_arguments(self, call: ast.Call) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and keyword arguments of `call`, with `*` and `**` unpacked."""
        keywords: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self.evaluate_value(keyword.value)
            keywords |= {keyword.arg: value} if keyword.arg else require_type(value, dict)
        return list(self._evaluate_elements(call.args)), keywords

    def resolve_path(self, node: ast.expr) -> str | None:
        """Return the dotted path of `node` if it names an imported symbol, otherwise None."""
        value = self.evaluate_value(node) if isinstance(node, ast.Name | ast.Attribute) else None
        return value.path if isinstance(value, ImportedSymbol) else None

    def evaluate_attributes(self, node: ast.expr) -> Properties:
        """Return the IR attributes in the dictionary `node`."""
        if isinstance(node, ast.Dict) and all(node.keys):
            return {
                require_type(self.evaluate_value(key), str): self.evaluate_attribute_value(value)
                for key, value in zip(node.keys, node.values, strict=True)
                if key
            }
        attributes = require_type(self.evaluate_value(node), dict)
        return {require_type(key, str): require_type(_to_property(value), object) for key, value in attributes.items()}

    def evaluate_attribute_value(self, node: ast.expr) -> Property:
        """Return the value of an IR attribute if it is a literal or a flat list, otherwise its source text."""
        value = _to_property(self.evaluate_value(node))
        return self.source.extract_segment(node) if value is None else value

    def convert_shape(self, shape: object, dtype: str = "int64") -> list[Expr]:
        """Return the dimensions of `shape`, which is a tuple or a single dimension.

        A string is parsed as an expression, and its unbound names are declared as size variables of `dtype`.
        """
        dimensions = shape if isinstance(shape, tuple) else (shape,)
        return [self._convert_dimension(dimension, dtype) for dimension in dimensions]

    def _convert_dimension(self, dimension: object, dtype: str) -> Expr:
        if isinstance(dimension, int | float | IRNode | Var):
            return to_expression(dimension)
        if not isinstance(dimension, str):
            return create_unresolved("a size")
        try:
            root = ast.parse(dimension.strip()[:_MAX_SEQUENCE_LENGTH], mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            return create_unresolved(dimension)
        for node in ast.walk(root):
            if isinstance(node, ast.Name) and not isinstance(self.symbols.get(node.id), Var | ImportedSymbol):
                self.symbols[node.id] = Var(node.id, dtype)
        return Evaluator(ScriptSource.from_text(dimension.strip()), self.symbols).evaluate_expression(root)

    def evaluate_indices(self, node: ast.expr) -> list[Expr]:
        """Return the indices in the subscript `node`. A slice becomes a ramp, which makes the access a vector."""
        return [_convert_index(index) for index in self._evaluate_as_tuple(node)]

    def evaluate_region(self, node: ast.expr) -> tuple[Buffer, list[Expr]]:
        """Return the buffer and the start indices of a region such as `A[i, j:j + 16]`."""
        if not isinstance(node, ast.Subscript):
            return require_type(self.evaluate_value(node), Buffer), []
        indices = self._evaluate_as_tuple(node.slice)
        starts = ((index.start or 0) if isinstance(index, slice) else index for index in indices)
        return require_type(self.evaluate_value(node.value), Buffer), [to_expression(start) for start in starts]

    def _evaluate_as_tuple(self, node: ast.expr) -> tuple[Any, ...]:
        value = self.evaluate_value(node)
        return value if isinstance(value, tuple) else (value,)

    def _evaluate_elements(self, nodes: Sequence[ast.expr]) -> tuple[Any, ...]:
        elements: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                elements += require_type(self.evaluate_value(node.value), tuple)[:_MAX_SEQUENCE_LENGTH]
            else:
                elements.append(self.evaluate_value(node))
        return tuple(elements)

    def _evaluate_constant(self, node: ast.Constant) -> object:
        if isinstance(node.value, int) and node.value.bit_length() > _MAX_LITERAL_BITS:
            raise OverflowError
        return node.value

    def _evaluate_name(self, node: ast.Name) -> object:
        value = self.symbols[node.id]
        if isinstance(value, Buffer) and value.is_scalar:
            return IRNode("tir.load", value.dtype, [("index", create_constant(0, "int32"))], buffer=value)
        return value

    def _evaluate_sequence(self, node: ast.Tuple | ast.List) -> object:
        return self._evaluate_elements(node.elts)

    def _evaluate_dictionary(self, node: ast.Dict) -> object:
        return {
            require_type(self.evaluate_value(require_type(key, ast.expr)), str): self.evaluate_value(value)
            for key, value in zip(node.keys, node.values, strict=True)
        }

    def _evaluate_slice(self, node: ast.Slice) -> object:
        return slice(*(bound and self.evaluate_value(bound) for bound in (node.lower, node.upper, node.step)))

    def _evaluate_member_access(self, node: ast.Attribute) -> object:
        base = self.evaluate_value(node.value)
        if isinstance(base, ImportedSymbol):
            return resolve_import(f"{base.path}.{node.attr}")
        if base == ModuleMember():
            return ModuleMember(self.source.restore_name(node.attr))
        if isinstance(base, IRNode) and base.buffer and base.buffer.is_scalar and node.attr in ("buffer", "source"):
            return base.buffer
        if isinstance(base, Buffer) and node.attr != "dtype":
            fields = {"shape": tuple(base.shape), "strides": tuple(base.strides), "elem_offset": base.offset or 0}
            return to_operand(base) if node.attr == "data" else fields[node.attr]
        if isinstance(base, Buffer | IRNode | Var) and node.attr in ("dtype", "ty"):
            return require_type(base.dtype, str)
        raise TypeError

    def _evaluate_subscript(self, node: ast.Subscript) -> object:
        base = self.evaluate_value(node.value)
        if isinstance(base, Buffer):
            indices = self.evaluate_indices(node.slice)
            operands = [("index", index) for index in indices]
            return IRNode("tir.load", infer_access_dtype(base, indices), operands, buffer=base)
        if isinstance(base, ImportedSymbol):
            if base.path == "metadata":
                return base if isinstance(self.evaluate_value(node.slice), str) else IRNode("tir.metadata")
            return evaluate_library_call(base.path, list(self._evaluate_as_tuple(node.slice)), {}, self.convert_shape)
        index = self.evaluate_value(node.slice)
        return require_type(base, tuple | dict)[get_literal_value(index) if isinstance(index, IRNode) else index]

    def _evaluate_call(self, node: ast.Call) -> object:
        if (path := self.resolve_path(node.func)) is not None:
            if path == "T.Let":
                return self._evaluate_let(node)
            return evaluate_library_call(path, *self.evaluate_arguments(node), self.convert_shape)
        if isinstance(node.func, ast.Attribute):
            receiver = self.evaluate_value(node.func.value)
            if isinstance(receiver, Buffer | IRNode | Var) and not is_unresolved(receiver):
                return evaluate_method_call(receiver, node.func.attr, *self.evaluate_arguments(node))
        callee = require_type(require_type(self.evaluate_value(node.func), ModuleMember).name, str)
        arguments, _ = self.evaluate_arguments(node)
        return create_call("tir.call", None, [to_operand(argument) for argument in arguments], callee)

    def _evaluate_let(self, node: ast.Call) -> IRNode:
        bindings = require_type(node.keywords[0].value, ast.Dict)
        value, body = self.evaluate_expression(bindings.values[0]), self.evaluate_expression(node.args[0])
        return IRNode("tir.let_in", body.dtype, [("value", value), ("body", body)])

    def _evaluate_binary_op(self, node: ast.BinOp) -> object:
        op = OPS_BY_AST_OPERATOR[type(node.op)]
        return apply_operator(op, self.evaluate_value(node.left), self.evaluate_value(node.right))

    def _evaluate_boolean_op(self, node: ast.BoolOp) -> object:
        op = OPS_BY_AST_OPERATOR[type(node.op)]
        return reduce(lambda left, right: apply_operator(op, left, right), self._evaluate_elements(node.values))

    def _evaluate_comparison(self, node: ast.Compare) -> object:
        operands = self._evaluate_elements([node.left, *node.comparators])
        comparisons = [
            apply_operator(OPS_BY_AST_OPERATOR[type(operator)], operands[index], operands[index + 1])
            for index, operator in enumerate(node.ops)
        ]
        return reduce(lambda left, right: apply_operator("and", left, right), comparisons)

    def _evaluate_unary_op(self, node: ast.UnaryOp) -> object:
        operand = self.evaluate_value(node.operand)
        is_python_number = isinstance(operand, int | float)
        match node.op:
            case ast.USub():
                return -operand if is_python_number else fold_binary("mul", operand, -1)
            case ast.Not():
                return not operand if is_python_number else fold_logical_not(operand)
            case ast.Invert():
                return ~operand if is_python_number else evaluate_library_call("T.bitwise_not", [operand], {})
        return operand

    def _evaluate_conditional(self, node: ast.IfExp) -> object:
        condition = self.evaluate_value(node.test)
        if isinstance(condition, int | float | str):
            return self.evaluate_value(node.body if condition else node.orelse)
        if is_unresolved(condition):
            raise TypeError
        true_value, false_value = self.evaluate_value(node.body), self.evaluate_value(node.orelse)
        return fold_conditional("if_then_else", condition, true_value, false_value)


def apply_operator(op: str, left: Any, right: Any) -> Any:
    """Apply the binary `op`, with Python's semantics if both operands are Python values, otherwise with TVM's."""
    if isinstance(left, int | float) and isinstance(right, int | float):
        return apply_python_operator(op, left, right)
    if isinstance(left, str | tuple) and type(left) is type(right):
        is_string_comparison = op in ("eq", "ne") and isinstance(left, str)
        if not is_string_comparison and (op != "add" or len(left) + len(right) > _MAX_SEQUENCE_LENGTH):
            raise TypeError
        return apply_python_operator(op, left, right)
    if op == "pow":
        return evaluate_library_call("T.pow", [left, right], {})
    if isinstance(left, str) or isinstance(right, str):
        raise TypeError
    return fold_binary(op, left, right)


def _convert_index(index: Any) -> Expr:
    if not isinstance(index, slice):
        return to_expression(index)
    start, step = to_expression(index.start or 0), index.step or 1
    extent = require_type(get_integer_value(compute_extent(index.stop, start)), int)
    static_step = require_type(get_integer_value(to_expression(step)), int)
    lane_count = -(-extent // static_step)  # Ceiling division.
    return evaluate_library_call("T.Ramp", [start, step, lane_count], {}) if lane_count > 1 else start


def _to_property(value: object) -> Property | None:
    """Return `value` as a scalar or a flat list of scalars, or None if it is neither."""
    if isinstance(value, tuple):
        elements = [None if isinstance(element, tuple) else _to_property(element) for element in value]
        scalars = [element for element in elements if isinstance(element, bool | int | float | str)]
        return scalars if len(scalars) == len(elements) else None
    return value if isinstance(value, bool | int | float | str) else get_literal_value(value)


_EVALUATORS_BY_AST_TYPE: dict[type, Callable[[Evaluator, Any], object]] = {
    ast.Constant: Evaluator._evaluate_constant,
    ast.Name: Evaluator._evaluate_name,
    ast.Tuple: Evaluator._evaluate_sequence,
    ast.List: Evaluator._evaluate_sequence,
    ast.Dict: Evaluator._evaluate_dictionary,
    ast.Slice: Evaluator._evaluate_slice,
    ast.Attribute: Evaluator._evaluate_member_access,
    ast.Subscript: Evaluator._evaluate_subscript,
    ast.Call: Evaluator._evaluate_call,
    ast.BinOp: Evaluator._evaluate_binary_op,
    ast.BoolOp: Evaluator._evaluate_boolean_op,
    ast.Compare: Evaluator._evaluate_comparison,
    ast.UnaryOp: Evaluator._evaluate_unary_op,
    ast.IfExp: Evaluator._evaluate_conditional,
}
