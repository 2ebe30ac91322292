"""The base class of the TVMScript readers for PrimFuncs and Relax functions."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from explorer.loader.readers.tir.expressions import EVALUATION_ERRORS, Evaluator
from explorer.loader.readers.tir.ir_nodes import (
    RELAX_FUNCTION,
    Buffer,
    IRFunction,
    IRNode,
    Var,
    create_unresolved,
    get_integer_value,
)
from explorer.loader.readers.tir.script_symbols import require_type
from explorer.loader.records import Properties


class FunctionReader:
    """Converts the AST of one function to IR nodes.

    A statement that cannot be evaluated statically becomes `tir.unresolved`, and so do the names that it binds.
    """

    op: str

    def __init__(self, definition: ast.FunctionDef, evaluator: Evaluator, namespace: str) -> None:
        self.definition = definition
        self.source = evaluator.source
        self.namespace = namespace
        self.evaluator = evaluator.create_child()
        self.attributes: Properties = {}
        self.parameters: list[Var | Buffer] = []
        self._size_declarations: set[ast.stmt] = set()
        self._shadowed_symbols: list[tuple[str, object]] = []

    def read_function(self) -> IRFunction:
        definition, source = self.definition, self.source
        name = source.restore_name(definition.name)
        for size_name in source.type_parameters.get(definition.lineno, ()):
            self.bind_name(size_name, Var(size_name, "int64"), definition)
        self._hoist_size_declarations()
        for argument in [*definition.args.posonlyargs, *definition.args.args]:
            try:
                parameter = self.read_parameter(argument)
            except EVALUATION_ERRORS:
                parameter = Var("", None, is_relax=self.op == RELAX_FUNCTION)
            self.parameters.append(parameter)
            self.bind_name(argument.arg, parameter, argument)
        if not self._has_decorator_flag("private"):
            self.attributes["global_symbol"] = name
        if self._has_decorator_flag("s_tir"):
            self.attributes["s_tir"] = True
        body = self.read_body()
        return IRFunction(
            name,
            self.op,
            self.namespace,
            self.parameters,
            body,
            self.attributes,
            line=find_first_line(definition) + source.line_offset,
            end_line=self.compute_end_line(definition),
            text=self._extract_header(definition),
        )

    def read_parameter(self, argument: ast.arg) -> Var | Buffer:
        """Return the variable or buffer that `argument` declares, without binding its name."""
        raise NotImplementedError

    def read_body(self) -> list[IRNode]:
        return self.read_suite(self.definition.body)

    def read_statement(self, statement: ast.stmt, remainder: Iterator[ast.stmt]) -> list[IRNode]:
        """Return the nodes for `statement`, which may consume the `remainder` of its suite as its body.

        Raise one of `EVALUATION_ERRORS` if the statement cannot be evaluated statically.
        """
        raise NotImplementedError

    def read_suite(self, statements: Iterable[ast.stmt]) -> list[IRNode]:
        """Return the nodes for `statements`, binding their names in the current scope."""
        nodes: list[IRNode] = []
        remainder = iter(statements)
        for statement in remainder:
            if statement in self._size_declarations or _is_no_op(statement):
                continue
            try:
                statement_nodes = self.read_statement(statement, remainder)
            except EVALUATION_ERRORS:
                statement_nodes = [create_unresolved(self._extract_header(statement))]
                for descendant in ast.walk(statement):
                    if isinstance(descendant, ast.Name) and isinstance(descendant.ctx, ast.Store):
                        self.bind_name(descendant.id, create_unresolved(descendant.id), statement)
            nodes += [self.attach_location(node, statement) for node in statement_nodes]
        # TVM drops `T.evaluate(0)` from a sequence.
        retained_nodes = [
            node for node in nodes if node.name != "tir.evaluate" or get_integer_value(node.find_operand("value")) != 0
        ]
        return retained_nodes or nodes[:1]

    def attach_location(self, node: IRNode, statement: ast.stmt) -> IRNode:
        """Set the lines and text of `node` from `statement`, unless it has a location already. Return `node`."""
        if node.line is None:
            node.line, node.text = statement.lineno + self.source.line_offset, self._extract_header(statement)
            node.end_line = node.end_line or self.compute_end_line(statement)
        return node

    @contextmanager
    def open_scope(self) -> Iterator[None]:
        """Open a lexical scope. On exit, the names that `bind_name` bound in it get their previous values back."""
        outer_count = len(self._shadowed_symbols)
        try:
            yield
        finally:
            while len(self._shadowed_symbols) > outer_count:
                name, value = self._shadowed_symbols.pop()
                if value is None:
                    self.evaluator.symbols.pop(name, None)
                else:
                    self.evaluator.symbols[name] = value

    def bind_name(self, name: str, value: object, declaration: ast.stmt | ast.arg) -> None:
        """Bind `name` to `value` until the scope ends. An unnamed variable or buffer takes `name` as its name."""
        if isinstance(value, Var | Buffer) and value.line is None:
            value.name = value.name or self.source.restore_name(name)
            value.line = declaration.lineno + self.source.line_offset
        self._shadowed_symbols.append((name, self.evaluator.symbols.get(name)))
        self.evaluator.symbols[name] = value

    def compute_end_line(self, statement: ast.stmt) -> int:
        """Return the line of the file on which `statement` ends."""
        return (statement.end_lineno or statement.lineno) + self.source.line_offset

    def _extract_header(self, statement: ast.stmt) -> str:
        """Return the text of `statement` without its nested suites."""
        body = getattr(statement, "body", None)
        last_line = max(body[0].lineno - 1, statement.lineno) if body else statement.end_lineno or statement.lineno
        while last_line > statement.lineno and self.source.join_lines(last_line, last_line)[:1] in ("", "#", "@"):
            last_line -= 1
        return self.source.join_lines(statement.lineno, last_line)

    def _hoist_size_declarations(self) -> None:
        """Bind the variables that the body declares, as in `n = T.int64()`, because the signature may use them."""
        for statement in self.definition.body:
            if not isinstance(statement, ast.Assign):
                continue
            assignments = split_assignment(statement.targets[0], statement.value)
            if all(isinstance(value, ast.Call) and not value.args for _, value in assignments):
                sizes = [(target, self.evaluator.evaluate_value(value)) for target, value in assignments]
                if all(isinstance(target, ast.Name) and isinstance(size, Var) for target, size in sizes):
                    self._size_declarations.add(statement)
                    for target, size in sizes:
                        self.bind_name(require_name(target), size, statement)

    def _has_decorator_flag(self, flag: str) -> bool:
        return any(
            keyword.arg == flag and self.evaluator.evaluate_value(keyword.value) is True
            for decorator in self.definition.decorator_list
            if isinstance(decorator, ast.Call)
            for keyword in decorator.keywords
        )


def find_first_line(definition: ast.ClassDef | ast.FunctionDef) -> int:
    """Return the line on which `definition` starts, including its decorators."""
    return min([definition.lineno, *(decorator.lineno for decorator in definition.decorator_list)])


def split_assignment(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    """Return the (target, value) pairs of an assignment: two for `a, b = x, y`, and one for `a, b = f()`."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return list(zip(target.elts, value.elts, strict=True))
    return [(target, value)]


def require_name(target: ast.expr | None) -> str:
    """Return the identifier that `target` is. Raise TypeError for any other target."""
    return str(require_type(target, ast.Name).id)


def require_names(target: ast.expr) -> list[str]:
    """Return the identifiers in `target`, which is one name or a flat sequence of names. Otherwise raise TypeError."""
    elements = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    return [require_name(element) for element in elements]


def _is_no_op(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)
