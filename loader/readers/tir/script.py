"""Discovery of the modules in TVMScript: each decorated class, and each decorated function outside such a class."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from explorer.loader.readers.tir.expressions import EVALUATION_ERRORS, Evaluator
from explorer.loader.readers.tir.function_reader import find_first_line
from explorer.loader.readers.tir.ir_nodes import (
    PRIM_FUNC,
    RELAX_FUNCTION,
    TIR_NAMESPACE,
    TIRX_NAMESPACE,
    IRFunction,
    Var,
)
from explorer.loader.readers.tir.prim_func_reader import PrimFuncReader
from explorer.loader.readers.tir.relax_reader import RelaxReader
from explorer.loader.readers.tir.script_symbols import ModuleMember, resolve_import
from explorer.loader.records import Properties

_TIRX_SYNTAX = re.compile(r"s_tir\s*=|\.sblock|import tirx\b|script\.tirx\b")
_TIR_SYNTAX = re.compile(r"\.block\(|import tir\b|script\.tir\b")


@dataclass(frozen=True)
class ScriptFunction:
    """The AST of a decorated function that has not been read yet. `evaluator` has the symbols in its scope."""

    node: ast.FunctionDef
    op: str
    evaluator: Evaluator

    @property
    def name(self) -> str:
        return self.evaluator.source.restore_name(self.node.name)

    def read_function(self, namespace: str) -> IRFunction:
        """Convert the AST to IR nodes, with the semantics of the TVM versions that use `namespace`."""
        reader_class = PrimFuncReader if self.op == PRIM_FUNC else RelaxReader
        return reader_class(self.node, self.evaluator, namespace).read_function()


@dataclass
class ScriptModule:
    """An `@I.ir_module` class or a standalone decorated function. `evaluator` has the symbols in its scope."""

    name: str
    line: int
    end_line: int
    evaluator: Evaluator
    functions: list[ScriptFunction] = field(default_factory=list)
    attributes: Properties = field(default_factory=dict)


def detect_namespace(text: str) -> str:
    """Return `TIR_NAMESPACE` or `TIRX_NAMESPACE`, inferred from the syntax because TVMScript has no version number."""
    is_tirx = _TIRX_SYNTAX.search(text) or ('"tirx.' in text and not _TIR_SYNTAX.search(text))
    return TIRX_NAMESPACE if is_tirx else TIR_NAMESPACE


def find_modules(statements: Sequence[ast.stmt], evaluator: Evaluator) -> Iterator[ScriptModule]:
    """Yield the modules in `statements`, binding the imports and constants that precede each in `evaluator`.

    A name that any other kind of statement may have modified is unbound, so its uses are unresolved.
    """
    for statement in statements:
        match statement:
            case ast.Import(names=aliases):
                for alias in aliases:
                    path = alias.name if alias.asname else alias.name.partition(".")[0]
                    evaluator.symbols[alias.asname or path] = resolve_import(path)
            case ast.ImportFrom(module=package, names=aliases):
                for alias in aliases:
                    evaluator.symbols[alias.asname or alias.name] = resolve_import(f"{package}.{alias.name}")
            case ast.Assign(targets=targets, value=value_node):
                value = evaluator.evaluate_value(value_node)
                for target in targets:
                    _bind_target(target, value, evaluator)
            case ast.AnnAssign(target=target, value=ast.expr() as value_node):
                _bind_target(target, evaluator.evaluate_value(value_node), evaluator)
            case ast.ClassDef() if "ir_module" in _collect_decorator_names(statement, evaluator):
                yield _read_module_class(statement, evaluator)
            case ast.FunctionDef() if _detect_function_op(statement, evaluator):
                module = _create_module(statement, evaluator)
                module.functions += find_script_functions([statement], module.evaluator)
                evaluator.symbols.pop(statement.name, None)
                yield module
            case _:
                yield from _find_nested_modules(statement, evaluator)


def find_script_functions(statements: Sequence[ast.stmt], evaluator: Evaluator) -> list[ScriptFunction]:
    """Return the PrimFuncs and Relax functions among `statements`. Nested suites are not searched."""
    return [
        ScriptFunction(statement, op, evaluator)
        for statement in statements
        if isinstance(statement, ast.FunctionDef) and (op := _detect_function_op(statement, evaluator))
    ]


def _detect_function_op(function: ast.FunctionDef, evaluator: Evaluator) -> str | None:
    decorators = _collect_decorator_names(function, evaluator)
    return PRIM_FUNC if "prim_func" in decorators else RELAX_FUNCTION if "R.function" in decorators else None


def _collect_decorator_names(node: ast.ClassDef | ast.FunctionDef, evaluator: Evaluator) -> set[str]:
    """Return the dotted path of each decorator of `node`, and the last component of each path."""
    functions = [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in node.decorator_list]
    paths = [evaluator.resolve_path(function) or evaluator.source.extract_segment(function) for function in functions]
    return {*paths, *(path.rpartition(".")[2] for path in paths)}


def _create_module(definition: ast.ClassDef | ast.FunctionDef, evaluator: Evaluator) -> ScriptModule:
    source = evaluator.source
    first_line = find_first_line(definition)
    return ScriptModule(
        name=source.restore_name(definition.name),
        line=first_line + source.line_offset,
        end_line=(definition.end_lineno or first_line) + source.line_offset,
        evaluator=evaluator.create_child(),
    )


def _read_module_class(definition: ast.ClassDef, outer_evaluator: Evaluator) -> ScriptModule:
    module = _create_module(definition, outer_evaluator)
    evaluator = module.evaluator
    evaluator.symbols[definition.name] = ModuleMember()
    outer_evaluator.symbols.pop(definition.name, None)
    for statement in definition.body:
        match statement:
            case ast.Expr(value=ast.Call(func=function, args=[attributes])):
                if evaluator.resolve_path(function) == "I.module_attrs":
                    with suppress(*EVALUATION_ERRORS):
                        module.attributes |= evaluator.evaluate_attributes(attributes)
            case ast.Assign(targets=[target], value=value):
                _bind_target(target, evaluator.evaluate_value(value), evaluator)
    # A later definition of a name replaces an earlier one.
    functions_by_name = {function.name: function for function in find_script_functions(definition.body, evaluator)}
    module.functions += functions_by_name.values()
    return module


def _bind_target(target: ast.expr, value: object, evaluator: Evaluator) -> None:
    """Bind the assignment `target` to `value`. If the target is unsupported, unbind every name in it."""
    if isinstance(target, ast.Name):
        if isinstance(value, Var):
            value.name = value.name or target.id
        # `metadata` is the printer's constant table, whose contents no analysis needs.
        evaluator.symbols[target.id] = resolve_import("metadata") if target.id == "metadata" else value
    elif isinstance(target, ast.Tuple | ast.List) and isinstance(value, tuple) and len(value) == len(target.elts):
        for element_target, element_value in zip(target.elts, value, strict=True):
            _bind_target(element_target, element_value, evaluator)
    else:
        for node in ast.walk(target):
            if isinstance(node, ast.Name):
                evaluator.symbols.pop(node.id, None)


def _find_nested_modules(statement: ast.stmt, evaluator: Evaluator) -> Iterator[ScriptModule]:
    """Unbind the names that `statement` may modify, and yield the modules in its suites (a factory, a test, an if)."""
    is_scope = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    inner_evaluator = evaluator.create_child()
    for node in ast.walk(statement):
        modified_outer_names: list[str] = []
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                inner_evaluator.symbols.pop(name, None)
                modified_outer_names = [] if is_scope and node is not statement else [name]
            case ast.Global(names=global_names):
                modified_outer_names = global_names
            case ast.Attribute(value=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                # A method call or an item assignment may mutate a list or a dict.
                modified_outer_names = [name] if isinstance(evaluator.symbols.get(name), tuple | dict) else []
        for name in modified_outer_names:
            evaluator.symbols.pop(name, None)
            inner_evaluator.symbols.pop(name, None)
    for suite_field in ("body", "orelse", "finalbody"):
        yield from find_modules(getattr(statement, suite_field, ()), inner_evaluator.create_child())
