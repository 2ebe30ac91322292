"""The reader for Relax functions in TVMScript."""

import ast
from collections.abc import Iterator

from explorer.loader.readers.tir.constant_folding import fold_cast
from explorer.loader.readers.tir.function_reader import FunctionReader, require_name, split_assignment
from explorer.loader.readers.tir.intrinsics import to_dtype, to_operand
from explorer.loader.readers.tir.ir_nodes import (
    RELAX_FUNCTION,
    Expr,
    IRNode,
    Suite,
    Var,
    create_call,
    create_constant,
    is_unresolved,
)
from explorer.loader.readers.tir.relax_nodes import create_relax_binding, create_relax_call
from explorer.loader.readers.tir.script_symbols import ModuleMember, require_type

_RESULT_TYPE_KEYWORDS = ("out_sinfo", "out_ty", "sinfo_args", "ty_args")
_OPERAND_KEYWORDS = ("args", "tir_vars")
_NON_ATTRIBUTE_KEYWORDS = (*_RESULT_TYPE_KEYWORDS, *_OPERAND_KEYWORDS, None)  # None is `**keywords`.
_LITERAL_CONSTRUCTORS = ("R.str", "R.dtype", "R.prim_value", "R.ExternFunc")
_TYPE_CONSTRUCTORS = ("R.Tensor", "R.Tuple", "R.Shape", "R.Object", "R.Any", "R.Prim", "R.Callable")


class RelaxReader(FunctionReader):
    """Converts the AST of an `@R.function` to IR nodes. A dataflow block is inlined into the enclosing suite."""

    op = RELAX_FUNCTION

    def read_parameter(self, argument: ast.arg) -> Var:
        return self._create_variable(argument.annotation)

    def read_statement(self, statement: ast.stmt, remainder: Iterator[ast.stmt]) -> list[IRNode]:
        match statement:
            case ast.With(items=[ast.withitem(context_expr=ast.Call(func=function))], body=body):
                if self.evaluator.resolve_path(function) == "R.dataflow":
                    return self.read_suite(body)
            case ast.Assign(targets=[target], value=value):
                pairs = split_assignment(target, value)
                return [node for pair in pairs for node in self._read_assignment(statement, *pair, None)]
            case ast.AnnAssign(target=target, annotation=annotation, value=ast.expr() as value):
                return self._read_assignment(statement, target, value, annotation)
            case ast.Expr(value=ast.Call() as call):
                path = self.evaluator.resolve_path(call.func)
                if path == "R.func_attr":
                    self.attributes |= self.evaluator.evaluate_attributes(call.args[0])
                if path in ("R.func_attr", "R.output"):
                    return []
                return [create_relax_binding(self._read_expression(call), None)]
            case ast.Return(value=ast.expr() as value):
                return [IRNode("relax.return", None, [("value", self._read_expression(value))])]
            case ast.If():
                return [self._read_if_statement(statement)]
            case ast.FunctionDef():
                return [self._read_closure(statement)]
        raise TypeError

    def _read_assignment(
        self, statement: ast.stmt, target: ast.expr, value: ast.expr, annotation: ast.expr | None
    ) -> list[IRNode]:
        if isinstance(target, ast.Tuple):
            return self._read_tuple_unpacking(statement, target, value)
        evaluator = self.evaluator
        path = evaluator.resolve_path(value.func) if isinstance(value, ast.Call) else None
        symbol = None if path and path.startswith("R.") else evaluator.evaluate_value(value)
        # `cls = Module` and `n = T.int64()` only bind a name.
        if isinstance(symbol, ModuleMember) or (isinstance(symbol, Var) and not symbol.name):
            self.bind_name(require_name(target), symbol, statement)
            return []
        expression = self._read_expression(value)
        if annotation is None and isinstance(value, ast.Call):
            result_types = (keyword.value for keyword in value.keywords if keyword.arg in _RESULT_TYPE_KEYWORDS)
            annotation = value.args[-1] if path == "R.match_cast" else next(result_types, None)
        variable = self._create_variable(annotation)
        if annotation is None and isinstance(expression, Var):
            variable.dtype, variable.shape = expression.dtype, expression.shape
        self.bind_name(require_name(target), variable, statement)
        return [create_relax_binding(expression, variable)]

    def _read_tuple_unpacking(self, statement: ast.stmt, target: ast.Tuple, value: ast.expr) -> list[IRNode]:
        tuple_variable = Var("tuple", None, is_relax=True)
        nodes = [create_relax_binding(self._read_expression(value), tuple_variable)]
        for index, element in enumerate(target.elts):
            variable = self._create_variable(None)
            self.bind_name(require_name(element), variable, statement)
            operands = [("value", tuple_variable)]
            nodes.append(IRNode("relax.tuple_item", None, operands, {"index": index}, defines=variable))
        return nodes

    def _read_if_statement(self, statement: ast.If) -> IRNode:
        condition = self._read_expression(statement.test)
        with self.open_scope():
            then_nodes = self.read_suite(statement.body)
        with self.open_scope():
            else_nodes = self.read_suite(statement.orelse)
        # Each branch ends by binding the result of the `if`.
        branch_result = require_type(then_nodes[-1].defines, Var)
        result = Var("", branch_result.dtype, is_relax=True, shape=branch_result.shape)
        self.bind_name(branch_result.name, result, statement)
        suites = [Suite("then", then_nodes), Suite("else", else_nodes)]
        return IRNode("relax.if", None, [("condition", condition)], defines=result, suites=suites)

    def _read_closure(self, statement: ast.FunctionDef) -> IRNode:
        variable = self._create_variable(None)
        self.bind_name(statement.name, variable, statement)
        with self.open_scope():
            for argument in statement.args.args:
                self.bind_name(argument.arg, self.read_parameter(argument), argument)
            return IRNode("relax.closure", defines=variable, suites=[Suite("body", self.read_suite(statement.body))])

    def _create_variable(self, annotation: ast.expr | None) -> Var:
        variable = Var("", None, is_relax=True)
        if isinstance(annotation, ast.Call) and self.evaluator.resolve_path(annotation.func) in ("R.Tensor", "R.Shape"):
            arguments, keywords = self.evaluator.evaluate_arguments(annotation)
            keywords |= dict(zip(("shape", "dtype"), arguments, strict=False))
            variable.dtype = to_dtype(keywords.get("dtype"))
            if isinstance(shape := keywords.get("shape"), tuple):
                variable.shape = self.evaluator.convert_shape(shape)
        return variable

    def _read_expression(self, node: ast.expr) -> Expr:
        match node:
            case ast.Call():
                if (call := self._read_call(node)) is not None:
                    return call
            case ast.Tuple(elts=elements) | ast.List(elts=elements):
                return create_call("relax.tuple", None, [self._read_expression(element) for element in elements])
            case ast.Subscript(value=ast.Name() as tuple_name, slice=ast.Constant(value=int(index))):
                if isinstance(tuple_variable := self._read_expression(tuple_name), Var):
                    return IRNode("relax.tuple_item", None, [("value", tuple_variable)], {"index": index})
        value = self.evaluator.evaluate_value(node)
        if isinstance(value, ModuleMember) and value.name:
            return IRNode("relax.global_var", callee=value.name)
        if isinstance(value, IRNode) and value.name == "tir.metadata":
            return IRNode("relax.const")
        if type(value) is int:
            return create_constant(value, "int64")
        return IRNode("relax.null_value") if value is None else to_operand(value)

    def _read_call(self, call: ast.Call) -> Expr | None:
        """Return the Relax expression for `call`, or None if its target is unresolved or a library other than `R`."""
        evaluator = self.evaluator
        path = evaluator.resolve_path(call.func)
        if path is None:
            target = evaluator.evaluate_value(call.func)
            arguments = [self._read_expression(argument) for argument in call.args]
            if isinstance(target, ModuleMember):
                return create_call("relax.call", None, arguments, require_type(target.name, str))
            if is_unresolved(target):
                return None
            return create_call("relax.invoke", None, [require_type(target, Var), *arguments])
        if not path.startswith("R."):
            return None
        if path in _LITERAL_CONSTRUCTORS:
            return evaluator.evaluate_expression(call.args[0])
        if path == "R.const":
            return IRNode("relax.const", attributes={"value": evaluator.evaluate_attribute_value(call.args[0])})
        if path == "R.shape":
            dimensions = evaluator.convert_shape(evaluator.evaluate_value(call.args[0]))
            return create_call("relax.shape", None, [fold_cast(dimension, "int64") for dimension in dimensions])
        operand_nodes = [argument for argument in call.args if not self._is_type_annotation(argument)]
        operand_nodes += [keyword.value for keyword in call.keywords if keyword.arg in _OPERAND_KEYWORDS]
        attributes = {
            str(keyword.arg): evaluator.evaluate_attribute_value(keyword.value)
            for keyword in call.keywords
            if keyword.arg not in _NON_ATTRIBUTE_KEYWORDS
        }
        attributes = {key: value for key, value in attributes.items() if value != "None"}
        operands = [self._read_expression(node) for node in operand_nodes]
        return create_relax_call(f"relax.{path.removeprefix('R.')}", operands, attributes)

    def _is_type_annotation(self, node: ast.expr) -> bool:
        if isinstance(node, ast.List | ast.Tuple):
            return bool(node.elts) and self._is_type_annotation(node.elts[0])
        return self.evaluator.resolve_path(node.func if isinstance(node, ast.Call) else node) in _TYPE_CONSTRUCTORS
