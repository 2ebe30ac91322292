"""Constructors for the Relax nodes that the TVMScript and JSON readers share."""

from explorer.loader.readers.tir.ir_nodes import Expr, IRNode, Var, create_call
from explorer.loader.records import Properties

# The name prefixes of operators that take a function and a tuple of its arguments.
_DESTINATION_PASSING_CALLS = ("relax.call_tir", "relax.call_dps_packed", "relax.vm.call_tir_dyn")


def create_relax_call(name: str, arguments: list[Expr], attributes: Properties) -> IRNode:
    """Return a call of the operator `name`. For `call_tir` and the like, set the callee and unpack the tuple."""
    callee = None
    if name.startswith(_DESTINATION_PASSING_CALLS) and len(arguments) > 1:
        target, argument_tuple = arguments[:2]
        if isinstance(argument_tuple, IRNode) and argument_tuple.name == "relax.tuple":
            arguments = [target, *(operand for _, operand in argument_tuple.operands), *arguments[2:]]
        if isinstance(target, IRNode) and target.name == "relax.global_var":
            callee, arguments = target.callee, arguments[1:]
    node = create_call(name, None, arguments, callee)
    node.attributes = attributes
    return node


def create_relax_binding(value: Expr, variable: Var | None) -> IRNode:
    """Return the statement that binds `variable` to `value`.

    A Relax op is itself that statement. Only a copy of a variable or of a TIR expression needs a `relax.bind`.
    """
    if isinstance(value, Var) or not value.name.startswith(("relax.", "tir.unresolved")):
        value = IRNode("relax.bind", None, [("value", value)])
    return IRNode(
        value.name, None, value.operands, value.attributes, defines=variable, callee=value.callee, suites=value.suites
    )
