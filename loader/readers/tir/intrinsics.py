"""Static evaluation of calls to the `T` namespace, to Python builtins, and to methods of buffers and expressions.

A call evaluates to a literal, an operator, an intrinsic, or a variable or buffer that has no name yet.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from explorer.loader.readers.tir.constant_folding import (
    BINARY_OPS_BY_CLASS,
    create_typed_constant,
    create_unfolded_binary,
    fold_abs,
    fold_binary,
    fold_cast,
    fold_conditional,
    fold_logical_not,
    is_float,
    promote_operands,
    to_expression,
)
from explorer.loader.readers.tir.ir_nodes import (
    DTYPE_PATTERN,
    Buffer,
    Expr,
    IRNode,
    Var,
    count_lanes,
    create_call,
    create_constant,
    get_integer_value,
    get_literal_value,
    replace_lanes,
)
from explorer.loader.readers.tir.pointers import find_pointee
from explorer.loader.readers.tir.script_symbols import ImportedSymbol, require_type

# Takes a shape and, optionally, the dtype of the size variables that it declares.
ShapeConverter = Callable[..., list[Expr]]

_BINARY_OPS_BY_FUNCTION = {
    **{name: name for name in ("min", "max", "floordiv", "floormod", "div", "shift_left", "shift_right")},
    **{name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "truncdiv": "div",
    "truncmod": "mod",
    "indexdiv": "floordiv",
    "indexmod": "floormod",
    "all": "and",
    "any": "or",
}
_ROUNDING_INTRINSICS = ("floor", "ceil", "round", "trunc", "nearbyint")
_PREDICATE_INTRINSICS = ("isnan", "isinf", "isfinite", "isnullptr")
_POINTER_INTRINSICS = (
    "address_of",
    "tvm_access_ptr",
    "handle_add_byte_offset",
    "tvm_stack_alloca",
    "tvm_stack_make_array",
)
_BUFFER_PARAMETERS = ("shape", "dtype", "data", "strides", "elem_offset")
_PYTHON_BUILTINS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs, "int": int, "float": float}
# The value says whether the variable is non-negative.
_VARIABLE_CONSTRUCTORS = {"tvm.te.var": False, "tvm.te.size_var": True, "T.Var": False, "T.SizeVar": True}
_MAX_FLOAT_VALUES = {"float16": 65504.0, "float32": 3.4028234663852886e38, "float64": 1.7976931348623157e308}


def _to_expressions(value: object, dtype: str = "int64") -> list[Expr]:
    """Convert a tuple or a single value. As a `ShapeConverter`, this declares no variables and ignores `dtype`."""
    return [to_expression(element) for element in (value if isinstance(value, tuple) else (value,))]


def evaluate_library_call(
    path: str, arguments: list[Any], keywords: dict[str, Any], convert_shape: ShapeConverter = _to_expressions
) -> Any:
    """Return the result of calling `path`. Raise one of `EVALUATION_ERRORS` if it is not statically known."""
    name = path.removeprefix("T.")
    if path in _VARIABLE_CONSTRUCTORS:
        dtype = keywords.get("dtype", arguments[1] if len(arguments) > 1 else "int32")
        return Var(require_type(arguments[0], str), to_dtype(dtype), non_negative=_VARIABLE_CONSTRUCTORS[path])
    if name == path:
        return _evaluate_python_builtin(path, arguments)
    if DTYPE_PATTERN.fullmatch(name):
        return _evaluate_dtype_call(name, arguments, keywords)
    if name in BINARY_OPS_BY_CLASS:
        return create_unfolded_binary(BINARY_OPS_BY_CLASS[name], *arguments)
    if name in _BINARY_OPS_BY_FUNCTION:
        return reduce(partial(fold_binary, _BINARY_OPS_BY_FUNCTION[name]), arguments)
    match name:
        case "Buffer" | "buffer" | "buffer_decl" | "Tensor":
            return create_buffer(arguments, keywords, convert_shape)
        case "var" | "Ptr" | "buffer_var":
            return Var("", to_dtype(arguments[0]) if name == "var" else "handle")
        case "env_thread":
            return Var("", keywords.get("dtype", "int32"), thread=require_type(arguments[0], str))
        case "meta_var":
            return arguments[0]
        case "const":
            return fold_cast(arguments[0], to_dtype(arguments[1] if len(arguments) > 1 else keywords.get("dtype")))
        case "IntImm" | "FloatImm":
            return fold_cast(arguments[1], to_dtype(arguments[0]))
        case "Cast":
            return IRNode("tir.cast", to_dtype(arguments[0]), [("value", to_expression(arguments[1]))])
        case "cast":
            return fold_cast(arguments[0], to_dtype(arguments[1] if len(arguments) > 1 else keywords["dtype"]))
        case "Select" | "if_then_else":
            return fold_conditional(name.lower(), *arguments)
        case "BitwiseNot":
            return _create_intrinsic("bitwise_not", arguments, keywords)
        case "Not":
            return fold_logical_not(*arguments)
        case "abs":
            return fold_abs(*arguments)
        case "ceildiv":
            return fold_binary("floordiv", fold_binary("sub", fold_binary("add", *arguments), 1), arguments[1])
        case "min_value" | "max_value" | "infinity":
            return _create_numeric_limit(name, require_type(arguments[0], str))
        case "Ramp" | "ramp" | "Broadcast" | "broadcast" | "Shuffle":
            return _create_vector(name.lower(), arguments)
    return _create_intrinsic(name, arguments, keywords)


def to_dtype(value: object) -> str | None:
    """Return the dtype that a string, `T.float32` or `T.handle("float32")` denotes, or None if it is unresolved."""
    if isinstance(value, ImportedSymbol):
        name = value.path.removeprefix("T.")
        return name if DTYPE_PATTERN.fullmatch(name) else None
    return value.dtype if isinstance(value, Var) else value if isinstance(value, str) else None


def create_buffer(arguments: list[Any], keywords: dict[str, Any], convert_shape: ShapeConverter) -> Buffer:
    """Return the unnamed buffer that `T.Buffer(*arguments, **keywords)` declares."""
    keywords = dict(zip(_BUFFER_PARAMETERS, arguments, strict=False)) | keywords
    scope, data, offset = keywords.get("scope"), keywords.get("data"), keywords.get("elem_offset")
    buffer = Buffer("", to_dtype(keywords.get("dtype", "float32")), convert_shape(keywords["shape"]))
    buffer.scope = scope if isinstance(scope, str) and scope else "global"
    buffer.base = find_pointee(data) if isinstance(data, IRNode | Var) else data if isinstance(data, Buffer) else None
    index_dtype = (buffer.shape[0].dtype if buffer.shape else None) or "int32"
    buffer.strides = convert_shape(keywords.get("strides") or (), index_dtype)
    if offset is not None:
        buffer.offset = convert_shape(offset, index_dtype)[0]
    elif keywords.get("offset_factor"):
        buffer.offset = Var("elem_offset", index_dtype)
    return buffer


def evaluate_method_call(receiver: Buffer | Expr, name: str, arguments: list[Any], keywords: dict[str, Any]) -> object:
    """Return the result of the method `name`. Raise one of `EVALUATION_ERRORS` if it is not statically known."""
    if not isinstance(receiver, Buffer):
        return evaluate_library_call({"astype": "T.cast", "equal": "T.EQ"}[name], [receiver, *arguments], keywords)
    if name == "access_ptr":
        mask = arguments[0] if arguments else keywords["access_mask"]
        mask = ("r" in mask) + 2 * ("w" in mask) if isinstance(mask, str) else mask
        element_count = reduce(partial(fold_binary, "mul"), receiver.shape, to_expression(1))
        type_annotation = evaluate_library_call("T.type_annotation", [receiver.dtype], {})
        offset, extent = keywords.get("offset", receiver.offset or 0), keywords.get("extent", element_count)
        return evaluate_library_call("T.tvm_access_ptr", [type_annotation, receiver, offset, extent, mask], {})
    if name == "vload":
        indices = [("index", index) for index in _to_expressions(arguments[0])]
        dtype = keywords.get("dtype", arguments[1] if len(arguments) > 1 else receiver.dtype)
        return IRNode("tir.load", dtype, indices, buffer=receiver)
    if name not in ("view", "local", "permute"):
        raise TypeError
    view = replace(receiver, name="", line=None, base=receiver, is_scalar=False)
    if arguments and isinstance(arguments[0], str):
        return replace(view, dtype=arguments[0])
    return replace(view, shape=_to_expressions(tuple(arguments))) if arguments and name != "permute" else view


def _evaluate_python_builtin(name: str, arguments: list[Any]) -> object:
    if name in ("TypeVar", "typing.TypeVar"):
        return Var(require_type(arguments[0], str), "int64")
    if name == "len":
        return len(require_type(arguments[0], tuple))
    is_numeric = all(isinstance(argument, int | float) for argument in arguments)
    if is_numeric or (name == "float" and isinstance(arguments[0], str)):
        return _PYTHON_BUILTINS[name](*arguments)
    raise TypeError


def _evaluate_dtype_call(dtype: str, arguments: list[Any], keywords: dict[str, Any]) -> Expr:
    """Evaluate `T.int32()` to a new variable, and `T.int32(x)` to a literal or a cast."""
    if dtype == "handle" or not arguments:
        return Var("", dtype, non_negative=keywords.get("is_size_var") is True)
    value = float(arguments[0]) if isinstance(arguments[0], str) else arguments[0]
    if isinstance(value, int | float) and "x" not in dtype:
        return create_typed_constant(value, dtype)
    return fold_cast(value, dtype)


def _create_numeric_limit(name: str, dtype: str) -> Expr:
    match = require_type(DTYPE_PATTERN.fullmatch(dtype), object)
    bit_width = int(match[2] or 1)
    if name == "infinity":
        return create_constant(math.inf, dtype)
    if is_float(dtype):
        if dtype not in _MAX_FLOAT_VALUES:
            return create_call(f"tir.{name}", dtype, [])
        minimum, maximum = -_MAX_FLOAT_VALUES[dtype], _MAX_FLOAT_VALUES[dtype]
    elif match[1] == "int":
        minimum, maximum = -(2 ** (bit_width - 1)), 2 ** (bit_width - 1) - 1
    else:
        minimum, maximum = 0, 2**bit_width - 1
    return create_constant(maximum if name == "max_value" else minimum, dtype)


def _create_vector(name: str, arguments: list[Any]) -> IRNode:
    if name == "shuffle":
        vectors, indices = _to_expressions(arguments[0]), _to_expressions(arguments[1])
        operands = [("vectors", vector) for vector in vectors] + [("indices", index) for index in indices]
        return IRNode("tir.shuffle", replace_lanes(vectors[0].dtype, len(indices)), operands)
    fields = ("base", "stride", "lanes") if name == "ramp" else ("value", "lanes")
    expressions = [to_expression(argument) for argument in arguments]
    element_dtype = expressions[0].dtype
    if name == "ramp":
        expressions[1] = fold_cast(expressions[1], element_dtype)
    lane_count = get_integer_value(expressions[-1])
    dtype = replace_lanes(element_dtype, lane_count * count_lanes(element_dtype)) if lane_count else None
    return IRNode(f"tir.{name}", dtype, list(zip(fields, expressions, strict=True)))


def _create_intrinsic(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Expr:
    dtype = to_dtype(keywords.get("dtype"))
    # If the result dtype cannot be inferred, the printer emits it as the first argument (`tvm_struct_get`: the last).
    dtype_index = -1 if name == "tvm_struct_get" else 0
    candidate = arguments[dtype_index] if arguments else None
    if isinstance(candidate, str) and (DTYPE_PATTERN.fullmatch(candidate) or candidate in ("", "void")):
        dtype = arguments.pop(dtype_index)
    if name == "call_intrin":
        name = require_type(arguments.pop(0), str).partition(".")[2]
    flat_arguments = [
        element
        for argument in arguments
        for element in (argument if isinstance(argument, tuple) else (argument,))
        if element is not None
    ]
    operands = [to_operand(argument) for argument in flat_arguments]
    if name in _ROUNDING_INTRINSICS and operands[0].dtype and not is_float(operands[0].dtype):
        return operands[0]
    if name in ("pow", "power"):
        name, operands = "pow", list(promote_operands(*flat_arguments))
    if name == "likely" and get_literal_value(operands[0]) is not None:
        return operands[0]
    if dtype is None:
        value_index = 1 if name.startswith("tvm_warp_shuffle") else 0  # A warp shuffle takes a mask first.
        value_dtype = operands[value_index].dtype if operands else None
        dtype = "bool" if name in _PREDICATE_INTRINSICS else "handle" if name in _POINTER_INTRINSICS else value_dtype
    return create_call(f"tir.{name}", dtype or None, operands)


def to_operand(value: object) -> Expr:
    """Return `value` as an expression. Unlike `to_expression`, this accepts a buffer, as its data pointer."""
    if isinstance(value, Buffer):
        return IRNode("tir.buffer_data", "handle", buffer=value)
    return to_expression(value)
