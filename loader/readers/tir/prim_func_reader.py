"""The reader for PrimFuncs in the TVMScript of any TVM version."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from explorer.loader.readers.tir.constant_folding import compute_extent, fold_cast, promote_operands, to_expression
from explorer.loader.readers.tir.expressions import OPS_BY_AST_OPERATOR, apply_operator
from explorer.loader.readers.tir.function_reader import FunctionReader, require_name, require_names, split_assignment
from explorer.loader.readers.tir.intrinsics import create_buffer, to_dtype, to_operand
from explorer.loader.readers.tir.ir_nodes import (
    PRIM_FUNC,
    TIR_NAMESPACE,
    TIRX_NAMESPACE,
    Buffer,
    Expr,
    IRNode,
    Suite,
    Var,
    create_axis,
    create_constant,
    create_expression_statement,
    create_loop,
    get_literal_value,
    infer_access_dtype,
    is_unresolved,
)
from explorer.loader.readers.tir.script_symbols import require_type
from explorer.loader.records import Properties

_LOOP_KINDS = {"range": "serial"} | {
    f"T.{kind}": kind for kind in ("serial", "parallel", "vectorized", "unroll", "thread_binding")
}
_AXIS_KINDS = {
    "S": "spatial",
    "R": "reduce",
    "spatial": "spatial",
    "reduce": "reduce",
    "scan": "scan",
    "opaque": "opaque",
}
_SCOPES_BY_ALLOCATOR = {"T.alloc_local": "local", "T.alloc_shared": "shared", "T.alloc_fragment": "local.fragment"}
_ROOT_BLOCK_COMMENT = re.compile(r'\s*# with T\.s?block\("root"\)')


@dataclass
class _BlockFrame:
    """The fields of a block, which the statements in its body set while it is being read."""

    attributes: Properties
    members: list[IRNode] = field(default_factory=list)
    access_regions: Properties = field(default_factory=dict)
    predicate: Expr | None = None
    init: list[IRNode] | None = None

    def create_node(self, body: list[IRNode]) -> IRNode:
        init_suites = [] if self.init is None else [Suite("init", self.init)]
        is_guarded = self.predicate is not None and get_literal_value(self.predicate) is not True
        return IRNode(
            "tir.block",
            operands=[("predicate", self.predicate)] if self.predicate and is_guarded else [],
            attributes=self.attributes,
            suites=[*init_suites, Suite("body", body)],
            members=sorted(self.members, key=lambda member: member.name != "tir.axis"),
            extra_properties=self.access_regions,
        )


class PrimFuncReader(FunctionReader):
    """Converts the AST of a `@T.prim_func` to IR nodes."""

    op = PRIM_FUNC

    def read_parameter(self, argument: ast.arg) -> Var | Buffer:
        annotation = argument.annotation
        declared = self.evaluator.evaluate_value(annotation) if annotation else None
        if isinstance(declared, Buffer):
            return Buffer(
                "", declared.dtype, declared.shape, declared.scope, strides=declared.strides, offset=declared.offset
            )
        if is_unresolved(declared) and annotation and "Buffer" in self.source.extract_segment(annotation):
            return Buffer("", None, [to_expression(declared)])
        # A shape earlier in the signature may have declared this parameter already.
        symbol = self.evaluator.symbols.get(argument.arg)
        variable = symbol if isinstance(symbol, Var) and symbol.line is None else Var("", None)
        variable.dtype = to_dtype(declared)
        return variable

    def read_body(self) -> list[IRNode]:
        """Return the function body, wrapped in the root block if TVM would add one."""
        self._block_frame = root_frame = _BlockFrame({"name": "root"})
        self._loop_extents: dict[Var, Expr] = {}
        self._has_block = False
        body = self.read_suite(self.definition.body)
        has_explicit_root = len(body) == 1 and body[0].name == "tir.block" and not _has_axes(body[0])
        is_root_frame_empty = not root_frame.members and len(root_frame.attributes) == 1
        if is_root_frame_empty and (has_explicit_root or not self._has_block):
            return body
        root = root_frame.create_node(body)
        root.text = 'with T.block("root"):'
        # The printer emits the implicit root block as a comment before the first statement.
        first_statement_line = (body[0].line or 0) - self.source.line_offset if body else 0
        for line in range(self.definition.lineno, first_statement_line):
            if _ROOT_BLOCK_COMMENT.match(self.source.lines[line - 1]):
                root.line, root.end_line = line + self.source.line_offset, self.compute_end_line(self.definition)
        return [root]

    def read_statement(self, statement: ast.stmt, remainder: Iterator[ast.stmt]) -> list[IRNode]:
        evaluator = self.evaluator
        match statement:
            case ast.For(target=target, iter=ast.Call() as call, orelse=[]):
                return [self._read_loop_nest(statement, require_names(target), call)]
            case ast.With(items=items):
                return self._read_with_statement(statement, items)
            case ast.Assign(targets=[target], value=value):
                pairs = split_assignment(target, value)
                if len(pairs) > 1 and not all(isinstance(right, ast.Call) for _, right in pairs):
                    # Evaluate every value before any target is rebound, as in `a, b = b, a`.
                    values = [(left, evaluator.evaluate_value(right)) for left, right in pairs]
                    return [node for left, right in values for node in self._assign_value(statement, left, right)]
                return [node for pair in pairs for node in self._read_assignment(statement, *pair, remainder)]
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=value):
                return self._read_annotated_assignment(statement, name, annotation, value)
            case ast.AugAssign(target=target, op=operator, value=value):
                op = OPS_BY_AST_OPERATOR[type(operator)]
                result = apply_operator(op, evaluator.evaluate_value(target), evaluator.evaluate_value(value))
                return self._assign_value(statement, target, result)
            case ast.Expr(value=value):
                return self._read_call_statement(statement, require_type(value, ast.Call), remainder)
            case ast.If():
                return self._read_if_statement(statement)
            case ast.While(test=test, body=body):
                operands = [("condition", evaluator.evaluate_expression(test))]
                return [IRNode("tir.while", None, operands, suites=[Suite("body", self._read_scoped_suite(body))])]
            case ast.Assert(test=test):
                operands = [("condition", evaluator.evaluate_expression(test))]
                return [IRNode("tir.assert", None, operands, encloses_remainder=self._is_legacy)]
            case ast.Return(value=value):
                return [IRNode("tir.return", None, [("value", evaluator.evaluate_expression(value))] if value else [])]
            case ast.Break():
                return [IRNode("tir.break")]
            case ast.Continue():
                return [IRNode("tir.continue")]
        raise TypeError

    @property
    def _is_legacy(self) -> bool:
        """Whether the script is from TVM 0.23 or earlier."""
        return self.namespace == TIR_NAMESPACE

    def _read_scoped_suite(self, statements: Iterable[ast.stmt]) -> list[IRNode]:
        with self.open_scope():
            return self.read_suite(statements)

    def _read_if_statement(self, statement: ast.If) -> list[IRNode]:
        value = self.evaluator.evaluate_value(statement.test)
        if value is None or isinstance(value, int | float | str):
            return self.read_suite(statement.body if value else statement.orelse)
        condition = to_expression(value)
        if _is_unresolved_constant(condition):
            raise TypeError  # If it is a Python constant, the IR has only one of the branches.
        suites = [Suite("then", self._read_scoped_suite(statement.body))]
        if statement.orelse:
            suites.append(Suite("else", self._read_scoped_suite(statement.orelse)))
        return [IRNode("tir.if", None, [("condition", condition)], suites=suites)]

    def _read_loop_nest(self, statement: ast.For, names: list[str], call: ast.Call) -> IRNode:
        """Return the outermost loop of a `for` statement. `T.grid` creates one loop for each of `names`."""
        path = self.evaluator.resolve_path(call.func)
        arguments, keywords = self.evaluator.evaluate_arguments(call)
        attributes: Properties = {}
        for keyword in call.keywords:
            if keyword.arg == "annotations" and keywords["annotations"] is not None:
                attributes |= self.evaluator.evaluate_attributes(keyword.value)
        attributes["kind"] = "serial" if path == "T.grid" else _LOOP_KINDS[path or ""]
        if path == "T.grid":
            ranges = [(*bounds, None) if isinstance(bounds, tuple) else (0, bounds, None) for bounds in arguments]
        else:
            if path == "T.thread_binding":
                thread = keywords["thread"] if "thread" in keywords else arguments.pop()
                attributes["thread"] = require_type(thread, str)
            arguments += [keywords[name] for name in ("start", "stop") if name in keywords]
            start, stop = arguments[:2] if len(arguments) > 1 else (0, arguments[0])
            ranges = [(start, stop, arguments[2] if len(arguments) > 2 else keywords.get("step"))]
        with self.open_scope():
            headers = []
            for name, (start, stop, step) in zip(names, ranges, strict=True):
                extent = compute_extent(stop, start)
                variable = Var("", extent.dtype)
                start, step = fold_cast(start, extent.dtype), fold_cast(step, extent.dtype) if step else None
                headers.append((variable, start, extent, step))
                self._loop_extents[variable] = extent
                self.bind_name(name, variable, statement)
            body = self.read_suite(statement.body)
        for variable, start, extent, step in reversed(headers):
            body = [self.attach_location(create_loop(variable, start, extent, step, attributes, body), statement)]
        return body[0]

    def _read_with_statement(self, statement: ast.With, items: list[ast.withitem]) -> list[IRNode]:
        if len(items) > 1:
            inner = ast.copy_location(ast.With(items[1:], statement.body), statement)
            return self._read_with_statement(ast.copy_location(ast.With(items[:1], [inner]), statement), items[:1])
        call, target = require_type(items[0].context_expr, ast.Call), items[0].optional_vars
        path = self.evaluator.resolve_path(call.func)
        with self.open_scope():
            if path in ("T.block", "T.sblock"):
                return [self._read_block(statement, call)]
            if path == "T.init":
                self._block_frame.init = self.read_suite(statement.body)
                return []
            if (nodes := self._read_attr_statement(statement, path, call, target, statement.body)) is not None:
                return nodes
            if path == "T.Assert":
                nodes = [IRNode("tir.assert", None, [("condition", self.evaluator.evaluate_expression(call.args[0]))])]
            else:
                nodes = require_type(self._read_declaration(statement, path, call, target), list)
            nodes[-1].suites = [Suite("body", self.read_suite(statement.body))]
            nodes[-1].encloses_remainder = False
            return nodes

    def _read_block(self, statement: ast.With, call: ast.Call) -> IRNode:
        arguments, keywords = self.evaluator.evaluate_arguments(call)
        self._has_block = True
        name = require_type(arguments[0] if arguments else keywords.get("name", ""), str)
        outer_frame = self._block_frame
        self._block_frame = frame = _BlockFrame({"name": name})
        try:
            return frame.create_node(self.read_suite(statement.body))
        finally:
            self._block_frame = outer_frame

    def _read_attr_statement(
        self, statement: ast.stmt, path: str | None, call: ast.Call, target: ast.expr | None, body: Iterable[ast.stmt]
    ) -> list[IRNode] | None:
        """Return the nodes for `T.launch_thread` or `T.attr` (TVM's AttrStmt), or None for any other call.

        `body` is the body of the `with` statement or, for a bare call or an assignment, the remainder of the suite.
        """
        if path == "T.launch_thread":
            (thread, thread_count), _ = self.evaluator.evaluate_arguments(call)
            extent = to_expression(thread_count)
            variable = thread if isinstance(thread, Var) else Var("", extent.dtype, thread=require_type(thread, str))
            attributes: Properties = {"thread": require_type(variable.thread, str)}
            if target:
                self.bind_name(require_name(target), variable, statement)
            variable.name = variable.name or str(variable.thread)
            self._loop_extents[variable] = extent
            suites = [Suite("body", self.read_suite(body), variable)]
            nodes = [IRNode("tir.launch_thread", None, [("extent", extent)], attributes, suites=suites)]
        elif path == "T.attr":
            arguments, _ = self.evaluator.evaluate_arguments(call)
            pairs = arguments[0].items() if len(arguments) == 1 and isinstance(arguments[0], dict) else [arguments[1:]]
            headers = [(require_type(key, str), to_operand(value)) for key, value in pairs]
            nodes = self.read_suite(body)
            for key, value in reversed(headers):
                children = [self.attach_location(node, statement) for node in nodes]
                nodes = [IRNode("tir.attr", None, [("value", value)], {"key": key}, suites=[Suite("body", children)])]
                nodes[0].end_line = children[-1].end_line if children else None
        else:
            return None
        if nodes and nodes[0].suites and nodes[0].suites[0].statements:
            nodes[0].end_line = nodes[0].suites[0].statements[-1].end_line
        return nodes

    def _read_call_statement(self, statement: ast.stmt, call: ast.Call, remainder: Iterator[ast.stmt]) -> list[IRNode]:
        evaluator, frame = self.evaluator, self._block_frame
        match path := evaluator.resolve_path(call.func):
            case "T.reads" | "T.writes":
                regions = [self.source.extract_segment(region) for region in call.args]
                frame.access_regions[path.removeprefix("T.")] = regions
            case "T.func_attr":
                self.attributes |= evaluator.evaluate_attributes(call.args[0])
            case "T.block_attr" | "T.sblock_attr":
                frame.attributes = evaluator.evaluate_attributes(call.args[0]) | frame.attributes
            case "T.where":
                frame.predicate = evaluator.evaluate_expression(call.args[0])
            case "T.func_name" | "T.func_ret":
                pass
            case "T.evaluate":
                return [create_expression_statement(evaluator.evaluate_expression(call.args[0]))]
            case "T.buffer_store":
                buffer, value, indices = evaluator.evaluate_arguments(call)[0][:3]
                return [_create_store(require_type(buffer, Buffer), evaluator.convert_shape(indices), value)]
            case _ if isinstance(call.func, ast.Attribute) and call.func.attr == "vstore":
                indices, value = evaluator.evaluate_arguments(call)[0][:2]
                buffer = require_type(evaluator.evaluate_value(call.func.value), Buffer)
                return [_create_store(buffer, evaluator.convert_shape(indices), value)]
            case _:
                nodes = self._read_attr_statement(statement, path, call, None, remainder)
                return [create_expression_statement(evaluator.evaluate_expression(call))] if nodes is None else nodes
        return []

    def _read_assignment(
        self, statement: ast.stmt, target: ast.expr, value: ast.expr, remainder: Iterator[ast.stmt]
    ) -> list[IRNode]:
        if isinstance(value, ast.Call) and not isinstance(target, ast.Subscript):
            path = self.evaluator.resolve_path(value.func)
            if path and path.startswith("T.axis."):
                self._add_axes(statement, path.removeprefix("T.axis."), value, require_names(target))
                return []
            if path == "T.meta_var":
                self.bind_name(require_name(target), self.evaluator.evaluate_value(value), statement)
                return []
            if (nodes := self._read_attr_statement(statement, path, value, target, remainder)) is not None:
                return nodes
            if (nodes := self._read_declaration(statement, path, value, target)) is not None:
                return nodes
        return self._assign_value(statement, target, self.evaluator.evaluate_value(value))

    def _assign_value(self, statement: ast.stmt, target: ast.expr, value: Any) -> list[IRNode]:
        """Return the nodes that assign the evaluated `value` to `target`: none if it only binds a Python name."""
        if isinstance(target, ast.Subscript):
            buffer = require_type(self.evaluator.evaluate_value(target.value), Buffer)
            return [_create_store(buffer, self.evaluator.evaluate_indices(target.slice), value)]
        if isinstance(target, ast.Tuple | ast.List):
            pairs = zip(target.elts, require_type(value, tuple), strict=True)
            return [node for pair in pairs for node in self._assign_value(statement, *pair)]
        name = require_name(target)
        symbol = self.evaluator.symbols.get(name)
        if isinstance(symbol, Buffer) and symbol.is_scalar:
            return [_create_store(symbol, [create_constant(0, "int32")], value)]
        if isinstance(value, Buffer) and not value.name and isinstance(value.base, Buffer) and not self._is_legacy:
            self.bind_name(name, value, statement)
            return [IRNode("tir.decl_buffer", defines=value)]
        if not isinstance(value, IRNode | Var | int | float) or (isinstance(value, Var) and not value.name):
            self.bind_name(name, value, statement)
            return []
        expression = to_expression(value)
        if self.namespace == TIRX_NAMESPACE and expression.dtype != "handle":
            return self._declare_scalar_buffer(statement, name, expression.dtype, expression)
        return self._declare_let(statement, name, expression.dtype, expression)

    def _read_annotated_assignment(
        self, statement: ast.stmt, name: str, annotation: ast.expr, value: ast.expr | None
    ) -> list[IRNode]:
        evaluator = self.evaluator
        annotation_base = getattr(annotation, "value", annotation)  # `T.let` in `T.let[T.int32]`.
        is_let = evaluator.resolve_path(annotation_base) == "T.let" or evaluator.resolve_path(annotation) == "T.let"
        declared_type = annotation.slice if is_let and isinstance(annotation, ast.Subscript) else annotation
        expression = evaluator.evaluate_expression(value) if value else None
        dtype = to_dtype(evaluator.evaluate_value(declared_type)) or (expression.dtype if expression else None)
        if expression and (is_let or self._is_legacy or dtype == "handle"):
            return self._declare_let(statement, name, dtype, expression)
        return self._declare_scalar_buffer(statement, name, dtype, expression)

    def _declare_let(self, statement: ast.stmt, name: str, dtype: str | None, value: Expr) -> list[IRNode]:
        variable = Var("", dtype)
        self.bind_name(name, variable, statement)
        return [self._create_let(variable, value)]

    def _create_let(self, variable: Var, value: Expr) -> IRNode:
        operands = [("value", value)]
        return IRNode("tir.let", variable.dtype, operands, defines=variable, encloses_remainder=self._is_legacy)

    def _declare_scalar_buffer(
        self, statement: ast.stmt, name: str, dtype: str | None, initial_value: Expr | None
    ) -> list[IRNode]:
        """Return the allocation and the initializing store of a mutable local variable."""
        buffer = Buffer("", dtype, [create_constant(1, "int32")], "local", is_scalar=True)
        self.bind_name(name, buffer, statement)
        nodes = [IRNode("tir.allocate", defines=buffer)]
        if initial_value:
            nodes.append(_create_store(buffer, [create_constant(0, "int32")], initial_value))
        return nodes

    def _add_axes(self, statement: ast.stmt, axis_function: str, call: ast.Call, names: list[str]) -> None:
        """Add the block variables that `T.axis.<axis_function>` declares to the current block."""
        arguments, _ = self.evaluator.evaluate_arguments(call)
        if axis_function == "remap":
            pairs = zip(require_type(arguments[0], str), require_type(arguments[1], tuple), strict=True)
            axes = [(kind, self._loop_extents.get(variable, variable), variable) for kind, variable in pairs]
        else:
            domain = arguments[0]  # An extent, or (start, stop).
            extent = compute_extent(*reversed(domain)) if isinstance(domain, tuple) else domain
            axes = [(axis_function, extent, arguments[1])]
        for name, (kind, extent, value) in zip(names, axes, strict=True):
            extent, value = promote_operands(extent, value)
            variable = Var("", value.dtype)
            self.bind_name(name, variable, statement)
            self._add_block_member(create_axis(variable, _AXIS_KINDS[kind], extent, value), statement)

    def _add_block_member(self, member: IRNode, statement: ast.stmt) -> None:
        self._block_frame.members.append(self.attach_location(member, statement))

    def _read_declaration(
        self, statement: ast.stmt, path: str | None, call: ast.Call, target: ast.expr | None
    ) -> list[IRNode] | None:
        """Return the nodes for a call that declares a buffer or binds a variable, or None for any other call."""
        evaluator = self.evaluator
        if path == "T.match_buffer":
            self._declare_match_buffer(statement, call, require_name(target))
            return []
        if path in ("T.LetStmt", "T.Bind", "T.bind"):
            value = evaluator.evaluate_expression(call.args[0])
            _, keywords = evaluator.evaluate_arguments(call)
            if isinstance(variable := keywords.get("var"), Var):
                return [self._create_let(variable, value)]
            return self._declare_let(statement, require_name(target), value.dtype, value)
        if path in ("T.allocate", "T.allocate_const"):
            arguments, keywords = evaluator.evaluate_arguments(call)
            parameter_names = ("shape", "dtype", "scope") if path == "T.allocate" else ("constants", "dtype", "shape")
            keywords |= dict(zip(parameter_names, arguments, strict=False))
            if "extents" in keywords:
                keywords["shape"] = keywords["extents"]
            buffer = create_buffer([], keywords, evaluator.convert_shape)
        elif path in ("T.alloc_buffer", "T.sblock_alloc_buffer", "T.decl_buffer", *_SCOPES_BY_ALLOCATOR):
            arguments, keywords = evaluator.evaluate_arguments(call)
            defaults = {"scope": _SCOPES_BY_ALLOCATOR.get(path or "")}
            buffer = create_buffer(arguments, defaults | keywords, evaluator.convert_shape)
        else:
            return None
        self.bind_name(require_name(target), buffer, statement)
        if path == "T.sblock_alloc_buffer" or (path == "T.alloc_buffer" and self._is_legacy):
            self._add_block_member(IRNode("tir.alloc_buffer", defines=buffer), statement)
            return []
        data = keywords.get("data")
        if path != "T.decl_buffer" or data is None:
            return [IRNode("tir.allocate", defines=buffer, encloses_remainder=self._is_legacy)]
        operands = [("data", data)] if buffer.base is None and isinstance(data, IRNode) else []
        return [IRNode("tir.decl_buffer", None, operands, defines=buffer, encloses_remainder=self._is_legacy)]

    def _declare_match_buffer(self, statement: ast.stmt, call: ast.Call, name: str) -> None:
        """Replace the matched handle parameter with the buffer, or add a view of the matched region to the block."""
        evaluator, matched_node = self.evaluator, call.args[0]
        handle = evaluator.evaluate_value(matched_node) if isinstance(matched_node, ast.Name) else None
        arguments, keywords = evaluator.evaluate_arguments(ast.Call(call.func, call.args[1:], call.keywords))
        previous_names = set(evaluator.symbols)
        buffer = create_buffer(arguments, keywords, evaluator.convert_shape)
        # Rebind the size variables that quoted dimensions declared, so that they go out of scope with the block.
        for size_name in sorted(evaluator.symbols.keys() - previous_names):
            self.bind_name(size_name, evaluator.symbols.pop(size_name), statement)
        if isinstance(handle, Var):
            self.parameters[self.parameters.index(handle)] = buffer
        else:
            buffer.base, starts = evaluator.evaluate_region(matched_node)
            operands = [("index", start) for start in starts]
            self._add_block_member(IRNode("tir.match_buffer", None, operands, defines=buffer), statement)
        self.bind_name(name, buffer, statement)


def _create_store(buffer: Buffer, indices: list[Expr], value: object) -> IRNode:
    stored_value = fold_cast(value, infer_access_dtype(buffer, indices))
    return IRNode("tir.store", None, [("value", stored_value), *[("index", index) for index in indices]], buffer=buffer)


def _has_axes(block: IRNode) -> bool:
    return any(member.name == "tir.axis" for member in block.members)


def _is_unresolved_constant(condition: Expr) -> bool:
    """Return whether `condition` contains an unresolved node and no variable or buffer."""
    expressions: list[Expr] = [condition]
    for expression in expressions:  # The list is also the worklist: appended operands are visited.
        if isinstance(expression, Var) or expression.buffer:
            return False
        expressions += [operand for _, operand in expression.operands]
    return any(map(is_unresolved, expressions))
