"""The tree representation of a function, independent of the TVM version and of the format (TVMScript or JSON)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.loader.property_values import to_property_value
from explorer.loader.records import Properties, Scalar

MAX_NESTING_DEPTH = 2000
MAX_EXPRESSION_NODES = 500_000
PRIM_FUNC = "tir.prim_func"
RELAX_FUNCTION = "relax.function"
TIR_NAMESPACE = "tir"  # Up to TVM 0.23.
TIRX_NAMESPACE = "tirx"  # From TVM 0.24.
# Groups: type code, bit width, float format, lane count.
DTYPE_PATTERN = re.compile(r"(bool|handle|u?int|b?float)(\d{0,3})(_e\dm\d\w*?)?(?:x(\d{1,4}))?")
_CALL_WITH_STRING_CALLEE = re.compile(r"\w+\.call_((pure_)?extern|(c|pure_|dps_)?packed(_lowered)?|ffi_kernel)")
_JUMPS_BY_INTRINSIC = {"tir.break_loop": "tir.break", "tir.continue_loop": "tir.continue"}


class SizeLimitError(Exception):
    """The input exceeds the size or nesting limit that the message names."""


@dataclass(eq=False, slots=True)
class Var:
    """A TIR scalar variable or, if `is_relax`, a Relax variable of any type."""

    name: str
    dtype: str | None
    line: int | None = None
    non_negative: bool = False
    thread: str | None = None  # The GPU axis that the variable was declared for.
    is_relax: bool = False
    shape: "Sequence[Expr] | None" = None
    extent: "Expr | None" = None  # Set only for a block variable with a dynamic extent.


@dataclass(eq=False, slots=True)
class Buffer:
    """A TIR buffer. `base` is the buffer that it is a view of, or its data pointer."""

    name: str
    dtype: str | None
    shape: "Sequence[Expr]"
    scope: str = "global"
    base: "Buffer | Var | None" = None
    line: int | None = None
    strides: "Sequence[Expr]" = ()
    offset: "Expr | None" = None
    is_scalar: bool = False  # A one-element local, which TVMScript accesses without a subscript.


@dataclass(eq=False, slots=True)
class Suite:
    """The statements in one `field` of a compound statement: "body", "init", "then" or "else"."""

    field: str
    statements: "list[IRNode]"
    induction_variable: Var | None = None


@dataclass(eq=False, slots=True)
class IRNode:
    """A statement or an expression. Construction raises `SizeLimitError` if the expression tree exceeds a limit.

    `operands` are (field, expression) pairs. `members` are the axes and buffers of a block.
    If `encloses_remainder`, TVM nests the remainder of the suite in this statement; here they are its siblings.
    """

    name: str
    dtype: str | None = None
    operands: "Sequence[tuple[str, Expr]]" = ()
    attributes: Properties | None = None
    buffer: Buffer | None = None
    defines: Var | Buffer | None = None
    callee: str | None = None
    suites: Sequence[Suite] = ()
    members: "Sequence[IRNode]" = ()
    extra_properties: Properties | None = None  # Stored without the `attr_` prefix.
    encloses_remainder: bool = False
    line: int | None = None
    end_line: int | None = None
    text: str | None = None
    node_count: int = field(init=False)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        # A shared subexpression is stored once per use, so a small input can expand exponentially.
        node_count = depth = 1
        for _, operand in self.operands:
            if isinstance(operand, IRNode):
                node_count += operand.node_count
                depth = max(depth, operand.depth + 1)
        if node_count > MAX_EXPRESSION_NODES:
            raise SizeLimitError(f"an expression has over {MAX_EXPRESSION_NODES:,} nodes")
        if depth > MAX_NESTING_DEPTH:
            raise SizeLimitError(f"an expression is nested over {MAX_NESTING_DEPTH:,} deep")
        self.node_count, self.depth = node_count, depth

    def find_operand(self, field_name: str) -> "Expr | None":
        """Return the first operand in the field `field_name`, or None."""
        return next((operand for name, operand in self.operands if name == field_name), None)


Expr = IRNode | Var


@dataclass(eq=False, slots=True)
class IRFunction:
    """A PrimFunc or a Relax function. `line`, `end_line` and `text` are None if it was read from JSON."""

    name: str
    op: str
    namespace: str
    parameters: list[Var | Buffer]
    body: list[IRNode]
    attributes: Properties
    line: int | None = None
    end_line: int | None = None
    text: str | None = None


def create_constant(value: Scalar, dtype: str | None) -> IRNode:
    return IRNode("tir.const", dtype, attributes={"value": value})


def get_literal_value(expression: object) -> Scalar | None:
    """Return the value of `expression` if it is a literal, otherwise None."""
    if isinstance(expression, IRNode) and expression.name == "tir.const" and expression.attributes:
        value = expression.attributes["value"]
        return value if isinstance(value, bool | int | float | str) else None
    return None


def get_integer_value(expression: object) -> int | None:
    """Return the value of `expression` if it is an integer or Boolean literal, otherwise None."""
    value = get_literal_value(expression)
    return value if isinstance(value, int) else None


def create_unresolved(text: str) -> IRNode:
    """Return a placeholder for the source `text`, which cannot be evaluated statically."""
    return IRNode("tir.unresolved", attributes={"text": to_property_value(text[:200])})


def is_unresolved(value: object) -> bool:
    return isinstance(value, IRNode) and value.name == "tir.unresolved"


def create_call(name: str, dtype: str | None, arguments: Sequence[Expr], callee: str | None = None) -> IRNode:
    """Return an intrinsic or a call. For `call_extern` and the like, a leading string argument becomes the callee."""
    name = name.replace(".tvm_call_", ".call_")
    if callee is None and arguments and _CALL_WITH_STRING_CALLEE.fullmatch(name):
        target = get_literal_value(arguments[0])
        if isinstance(target, str):
            callee, arguments = target, arguments[1:]
    return IRNode(name, dtype, [("argument", argument) for argument in arguments], callee=callee)


def create_expression_statement(expression: Expr) -> IRNode:
    """Return the statement that evaluates `expression`: a call itself, or otherwise a `tir.evaluate`."""
    is_call = isinstance(expression, IRNode) and all(name == "argument" for name, _ in expression.operands)
    if isinstance(expression, IRNode) and is_call and expression.name not in ("tir.const", "tir.load"):
        if expression.name == "tir.ret":
            return IRNode("tir.return", operands=[("value", operand) for _, operand in expression.operands])
        name = _JUMPS_BY_INTRINSIC.get(expression.name, expression.name)
        return IRNode(name, None, expression.operands, expression.attributes, callee=expression.callee)
    return IRNode("tir.evaluate", operands=[("value", expression)])


def create_loop(
    induction_variable: Var, start: Expr, extent: Expr, step: Expr | None, attributes: Properties, body: list[IRNode]
) -> IRNode:
    """Return a `tir.for`. A `start` of 0 and a `step` of 1 are omitted from its operands."""
    operands = [] if get_integer_value(start) == 0 else [("min", start)]
    operands.append(("extent", extent))
    if step is not None and get_integer_value(step) != 1:
        operands.append(("step", step))
    return IRNode("tir.for", None, operands, attributes, suites=[Suite("body", body, induction_variable)])


def create_axis(variable: Var, kind: str, extent: Expr, value: Expr) -> IRNode:
    """Return the `tir.axis` that binds the block variable `variable`, and record a dynamic `extent` on the variable."""
    static_extent = get_integer_value(extent)
    variable.extent = extent if static_extent is None else None
    attributes: Properties = {"kind": kind, "extent": -1 if static_extent is None else static_extent}
    return IRNode("tir.axis", variable.dtype, [("value", value)], attributes, defines=variable)


def count_lanes(dtype: str | None) -> int:
    """Return the number of vector lanes in `dtype`: 1 if it is scalar or unknown."""
    match = DTYPE_PATTERN.fullmatch(dtype) if dtype and "x" in dtype else None
    return int(match[4]) if match and match[4] else 1


def replace_lanes(dtype: str | None, lane_count: int) -> str | None:
    """Return the dtype that has the element type of `dtype` and `lane_count` lanes."""
    if dtype is None:
        return None
    element_dtype = dtype.rpartition("x")[0] if count_lanes(dtype) > 1 else dtype
    return f"{element_dtype}x{lane_count}" if lane_count > 1 else element_dtype


def infer_access_dtype(buffer: Buffer, indices: Sequence[Expr]) -> str | None:
    """Return the dtype of a load or store of `buffer` at `indices`. A vector as the last index multiplies the lanes."""
    lane_count = count_lanes(buffer.dtype) * (count_lanes(indices[-1].dtype) if indices else 1)
    return replace_lanes(buffer.dtype, lane_count) if lane_count > 1 else buffer.dtype
