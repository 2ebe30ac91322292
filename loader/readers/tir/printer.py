"""Formatting of IR nodes in a syntax close to TVMScript, mainly for JSON input, which has no source text."""

import json
from collections.abc import Iterable

from explorer.loader.readers.tir.ir_nodes import (
    PRIM_FUNC,
    Buffer,
    Expr,
    IRFunction,
    IRNode,
    Var,
    get_integer_value,
    get_literal_value,
)

_INFIX_OPERATORS = {
    f"tir.{name}": (symbol, precedence)
    for precedence, operators in enumerate(
        [
            {"or": "or"},
            {"and": "and"},
            {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
            {"add": "+", "sub": "-"},
            {"mul": "*", "div": "/", "floordiv": "//", "floormod": "%"},
        ]
    )
    for name, symbol in operators.items()
}
_ADD_PRECEDENCE = _INFIX_OPERATORS["tir.add"][1]


def format_expression(expression: Expr, min_precedence: int = 0) -> str:
    """Return the text of `expression`, parenthesized if its operator's precedence is below `min_precedence`."""
    if isinstance(expression, Var):
        return expression.name
    if (value := get_literal_value(expression)) is not None:
        return json.dumps(value) if isinstance(value, str) else str(value)
    operands = [operand for _, operand in expression.operands]
    if expression.name in _INFIX_OPERATORS and len(operands) == 2:
        symbol, precedence = _INFIX_OPERATORS[expression.name]
        text = f"{format_expression(operands[0], precedence)} {symbol} {format_expression(operands[1], precedence + 1)}"
        return f"({text})" if precedence < min_precedence else text
    if expression.buffer:
        is_load = expression.name == "tir.load"
        return expression.buffer.name + (f"[{_join_expressions(operands) or '()'}]" if is_load else ".data")
    if expression.name == "tir.unresolved":
        return str((expression.attributes or {})["text"])
    if expression.name == "relax.bind":
        return _join_expressions(operands)
    if expression.name == "tir.cast":
        return f'T.Cast("{expression.dtype}", {_join_expressions(operands)})'
    namespace, _, name = expression.name.partition(".")
    if expression.callee and name == "call":
        return f"Module.{expression.callee}({_join_expressions(operands)})"
    arguments = [expression.callee, _join_expressions(operands)]
    arguments += [f"{key}={value}" for key, value in (expression.attributes or {}).items()]
    return f"{'R' if namespace == 'relax' else 'T'}.{name}({', '.join(filter(None, arguments))})"


def format_type(value: Var | Buffer) -> str | None:
    """Return the type annotation of `value`, or None if its type is unknown."""
    if isinstance(value, Var) and value.shape is None:
        return value.dtype
    dimensions = value.shape or ()
    shape = _join_expressions(dimensions) + ("," if len(dimensions) == 1 else "")
    dtype = f', "{value.dtype}"' if value.dtype else ""
    if isinstance(value, Var):
        return f"R.Tensor(({shape}){dtype})"
    scope = "" if value.scope == "global" else f', scope="{value.scope}"'
    return f"T.Buffer(({shape}){dtype}{scope})"


def format_signature(function: IRFunction) -> str:
    """Return the decorator and the `def` header of `function`, on one line."""
    decorator = "@T.prim_func" if function.op == PRIM_FUNC else "@R.function"
    parameters = (
        f"{parameter.name}: {annotation}" if (annotation := format_type(parameter)) else parameter.name
        for parameter in function.parameters
    )
    return f"{decorator} def {function.name}({', '.join(parameters)}):"


def format_statement(node: IRNode) -> str:
    """Return the text of the statement `node`, without its nested suites."""
    attributes, operands = node.attributes or {}, [operand for _, operand in node.operands]
    assignment = f"{node.defines.name} = " if node.defines else ""
    induction_variable = node.suites[0].induction_variable if node.suites else None
    match node.name:
        case "tir.for" if induction_variable:
            return f"for {induction_variable.name} in {_format_loop_range(node)}:"
        case "tir.launch_thread" if induction_variable:
            extent_text = _join_expressions(operands)
            return f'with T.launch_thread("{attributes["thread"]}", {extent_text}) as {induction_variable.name}:'
        case "tir.block":
            predicate_comment = f"  # where {_join_expressions(operands)}" if operands else ""
            return f'with T.block("{attributes["name"]}"):{predicate_comment}'
        case "tir.axis":
            extent = "?" if attributes["extent"] == -1 else attributes["extent"]
            return f"{assignment}T.axis.{attributes['kind']}({extent}, {_join_expressions(operands)})"
        case "tir.store" if node.buffer:
            indices = _join_expressions(operand for field, operand in node.operands if field == "index")
            return f"{node.buffer.name}[{indices or '()'}] = {format_expression(operands[0])}"
        case "tir.if" | "relax.if" | "tir.while":
            return f"{node.name.partition('.')[2]} {_join_expressions(operands)}:"
        case "tir.assert" | "tir.return" | "relax.return" | "tir.break" | "tir.continue":
            return f"{node.name.partition('.')[2]} {_join_expressions(operands)}".rstrip()
        case "tir.let":
            return assignment + _join_expressions(operands)
        case "tir.attr":
            return f'with T.attr("{attributes["key"]}", {_join_expressions(operands)}):'
    if isinstance(node.defines, Buffer):
        arguments = (format_type(node.defines) or "").removeprefix("T.Buffer")
        base_comment = f"  # in {node.defines.base.name}" if node.defines.base else ""
        return f"{assignment}T.{node.name.removeprefix('tir.')}{arguments}{base_comment}"
    return assignment + format_expression(node)


def _format_loop_range(loop: IRNode) -> str:
    attributes = loop.attributes or {}
    start, extent, step = loop.find_operand("min"), loop.find_operand("extent"), loop.find_operand("step")
    assert extent is not None
    arguments = [format_expression(extent)]
    if start is not None:
        static_start, static_extent = get_integer_value(start), get_integer_value(extent)
        if static_start is None or static_extent is None:
            stop = f"{format_expression(start, _ADD_PRECEDENCE)} + {format_expression(extent, _ADD_PRECEDENCE + 1)}"
        else:
            stop = str(static_start + static_extent)
        arguments = [format_expression(start), stop]
    if step:
        arguments.append(f"step={format_expression(step)}")
    if "thread" in attributes:
        arguments.append(f'thread="{attributes["thread"]}"')
    range_function = "range" if attributes["kind"] == "serial" else f"T.{attributes['kind']}"
    return f"{range_function}({', '.join(arguments)})"


def _join_expressions(expressions: Iterable[Expr]) -> str:
    return ", ".join([format_expression(expression) for expression in expressions])
