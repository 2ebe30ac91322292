"""The reader for functions and their statements in the JSON node table."""

from explorer.loader.readers.tir.ir_nodes import (
    PRIM_FUNC,
    RELAX_FUNCTION,
    Buffer,
    Expr,
    IRFunction,
    IRNode,
    Suite,
    Var,
    create_axis,
    create_call,
    create_expression_statement,
    create_loop,
    create_unresolved,
    get_literal_value,
)
from explorer.loader.readers.tir.json_expressions import JsonExpressionReader
from explorer.loader.readers.tir.json_table import JsonNodeTable
from explorer.loader.readers.tir.pointers import find_pointee
from explorer.loader.readers.tir.printer import format_expression
from explorer.loader.readers.tir.relax_nodes import create_relax_binding
from explorer.loader.records import Properties

FUNCTION_OPS_BY_KIND = {"PrimFunc": PRIM_FUNC, "Function": RELAX_FUNCTION}
_LOOP_KINDS = ("serial", "parallel", "vectorized", "unroll", "thread_binding")  # Indexed by TVM's ForKind.
_AXIS_KINDS = {0: "spatial", 2: "reduce", 3: "scan"}  # Keyed by TVM's IterVarType.
# Statements that have a `body` in some TVM versions.
_ENCLOSING_KINDS = ("LetStmt", "AssertStmt", "Allocate", "AllocateConst", "DeclBuffer", "Bind", "AllocBuffer")
# The JSON field of each suite.
_CONTROL_FLOW_SUITES = {"then": "then_case", "else": "else_case", "body": "body"}
_BLOCK_SUITES = {"init": "init", "body": "body"}
_RELAX_IF_SUITES = {"then": "true_branch", "else": "false_branch"}


def read_json_function(table: JsonNodeTable, node: int, name: str) -> IRFunction:
    """Return the function at `node`. A handle parameter that is in the `buffer_map` is replaced by its buffer."""
    op = FUNCTION_OPS_BY_KIND[table.kinds[node]]
    expressions = JsonExpressionReader(table)
    buffer_map = dict(table.read_map(table.find_child(node, "buffer_map")))
    parameters: list[Var | Buffer] = []
    for parameter in table.read_array(node, "params"):
        parameter = buffer_map.get(parameter, parameter)
        is_buffer = expressions.is_buffer(parameter)
        parameters.append(expressions.read_buffer(parameter) if is_buffer else expressions.read_variable(parameter))
    statements = _JsonStatementReader(table, expressions)
    if op == PRIM_FUNC:
        body = statements.read_suite(table.find_child(node, "body"))
    else:
        body = statements.read_relax_suite(table.require_child(node, "body"))
    return IRFunction(
        name, op, table.namespace, parameters, body, table.read_attributes(table.find_child(node, "attrs"))
    )


class _JsonStatementReader:
    def __init__(self, table: JsonNodeTable, expressions: JsonExpressionReader) -> None:
        self._table = table
        self._expressions = expressions

    def read_suite(self, node: int | None) -> list[IRNode]:
        """Return the TIR statements at `node`. The body of a trailing binding follows the binding, as in TVMScript."""
        table = self._table
        statements: list[IRNode] = []
        visited: set[int] = set()
        # A chain of bindings can be thousands long, so iterate instead of recursing.
        while node is not None:
            with table.visit_node(node):
                if node in visited:
                    raise table.create_cycle_error(node)
                visited.add(node)
                if table.kinds[node] == "SeqStmt":
                    elements = table.read_array(node, "seq")
                    for element in elements[:-1]:
                        if table.kinds[element] == "SeqStmt":
                            statements += self.read_suite(element)
                        else:
                            statements.append(self._read_statement_with_body(element))
                    node = elements[-1] if elements else None
                else:
                    statements.append(self._read_statement(node))
                    node = table.find_child(node, "body") if table.kinds[node] in _ENCLOSING_KINDS else None
                    statements[-1].encloses_remainder = node is not None
        return statements

    def _read_statement_with_body(self, node: int) -> IRNode:
        """Read a statement that is not the last of its sequence. The body of a binding stays nested in it."""
        table = self._table
        with table.visit_node(node):
            statement = self._read_statement(node)
            if table.kinds[node] in _ENCLOSING_KINDS and (body := table.find_child(node, "body")) is not None:
                statement.suites = [Suite("body", self.read_suite(body))]
            return statement

    def _read_suites(self, node: int, json_fields: dict[str, str]) -> list[Suite]:
        children = {field: self._table.find_child(node, json_field) for field, json_field in json_fields.items()}
        return [Suite(field, self.read_suite(child)) for field, child in children.items() if child is not None]

    def _read_statement(self, node: int) -> IRNode:
        table, expressions = self._table, self._expressions
        match kind := table.kinds[node]:
            case "BufferStore":
                operands = [("value", expressions.read_field(node, "value"))]
                operands += [("index", index) for index in expressions.read_array_field(node, "indices")]
                buffer = expressions.read_buffer(table.require_child(node, "buffer"))
                return IRNode("tir.store", None, operands, buffer=buffer)
            case "For":
                return self._read_loop(node)
            case "BlockRealize" | "SBlockRealize":
                return self._read_block(node)
            case "IfThenElse" | "While":
                operands = [("condition", expressions.read_field(node, "condition"))]
                suites = self._read_suites(node, _CONTROL_FLOW_SUITES)
                return IRNode("tir.while" if kind == "While" else "tir.if", None, operands, suites=suites)
            case "AttrStmt":
                return self._read_attr_statement(node)
            case "LetStmt" | "Bind":
                value = expressions.read_field(node, "value")
                variable = expressions.read_variable(table.require_child(node, "var"))
                return IRNode("tir.let", variable.dtype, [("value", value)], defines=variable)
            case "AssertStmt":
                return IRNode("tir.assert", None, [("condition", expressions.read_field(node, "condition"))])
            case "Evaluate":
                return create_expression_statement(expressions.read_field(node, "value"))
            case "Return" | "Break" | "Continue":
                has_value = table.find_child(node, "value") is not None
                operands = [("value", expressions.read_field(node, "value"))] if has_value else []
                return IRNode(f"tir.{kind.lower()}", None, operands)
            case "Allocate" | "AllocateConst":
                pointer = table.require_child(node, "buffer_var")
                name = table.read_string_field(pointer, "name")
                buffer = Buffer(name, table.read_dtype(node), expressions.read_array_field(node, "extents"))
                buffer.scope = expressions.read_storage_scope(pointer)
                expressions.buffers[pointer] = buffer
                return IRNode("tir.allocate", defines=buffer)
            case "AllocBuffer":
                return IRNode("tir.allocate", defines=expressions.read_buffer(table.require_child(node, "buffer")))
            case "DeclBuffer":
                buffer = expressions.read_buffer(table.require_child(node, "buffer"))
                if table.find_child(node, "data") is None:
                    return IRNode("tir.decl_buffer", defines=buffer)
                data = expressions.read_field(node, "data")
                _set_base(buffer, find_pointee(data))
                return IRNode("tir.decl_buffer", None, [("data", data)] if buffer.base is None else [], defines=buffer)
        return create_unresolved(table.type_keys[node])

    def _read_loop(self, node: int) -> IRNode:
        table, expressions = self._table, self._expressions
        attributes = table.read_attributes(table.find_child(node, "annotations"))
        attributes["kind"] = _LOOP_KINDS[int(table.get_fields(node)["kind"])]
        if (thread := table.find_child(node, "thread_binding")) is not None:
            attributes["thread"] = table.read_string_field(thread, "thread_tag")
        variable = expressions.read_variable(table.require_child(node, "loop_var"))
        step = None if table.find_child(node, "step") is None else expressions.read_field(node, "step")
        start, extent = expressions.read_field(node, "min"), expressions.read_field(node, "extent")
        body = self.read_suite(table.require_child(node, "body"))
        return create_loop(variable, start, extent, step, attributes, body)

    def _read_attr_statement(self, node: int) -> IRNode:
        table = self._table
        key, value = table.read_string_field(node, "attr_key"), self._expressions.read_field(node, "value")
        suite = Suite("body", self.read_suite(table.require_child(node, "body")))
        if key not in ("thread_extent", "virtual_thread"):
            return IRNode("tir.attr", None, [("value", value)], {"key": key}, suites=[suite])
        thread = table.require_child(node, "node")
        suite.induction_variable = self._expressions.read_variable(thread)
        attributes: Properties = {"thread": table.read_string_field(thread, "thread_tag")}
        return IRNode("tir.launch_thread", None, [("extent", value)], attributes, suites=[suite])

    def _read_block(self, block_realize: int) -> IRNode:
        table = self._table
        block = table.require_child(block_realize, "block")
        members = self._read_block_members(block_realize, block)
        predicate = self._expressions.read_field(block_realize, "predicate")
        attributes = table.read_attributes(table.find_child(block, "annotations"))
        attributes["name"] = table.read_string_field(block, "name_hint")
        access_regions: Properties = {
            field: [self._format_region(region) for region in table.read_array(block, field)]
            for field in ("reads", "writes")
        }
        return IRNode(
            "tir.block",
            operands=[] if get_literal_value(predicate) == 1 else [("predicate", predicate)],
            attributes=attributes,
            extra_properties=access_regions,
            members=members,
            suites=self._read_suites(block, _BLOCK_SUITES),
        )

    def _read_block_members(self, block_realize: int, block: int) -> list[IRNode]:
        """Return the axes, the allocated buffers and the matched buffers of `block`, in that order."""
        table, expressions = self._table, self._expressions
        members = []
        axes = table.read_array(block, "iter_vars")
        for axis, value in zip(axes, expressions.read_array_field(block_realize, "iter_values"), strict=True):
            kind = _AXIS_KINDS.get(int(table.get_fields(axis)["iter_type"]), "opaque")
            extent = expressions.read_field(table.require_child(axis, "dom"), "extent")
            members.append(create_axis(expressions.read_variable(axis), kind, extent, value))
        for allocation in table.read_array(block, "alloc_buffers"):
            members.append(IRNode("tir.alloc_buffer", defines=expressions.read_buffer(allocation)))
        for match_buffer in table.read_array(block, "match_buffers"):
            base, ranges = self._read_region(table.require_child(match_buffer, "source"))
            buffer = expressions.read_buffer(table.require_child(match_buffer, "buffer"))
            _set_base(buffer, base)
            members.append(IRNode("tir.match_buffer", None, [("index", start) for start, _ in ranges], defines=buffer))
        return members

    def _read_region(self, node: int) -> tuple[Buffer, list[tuple[Expr, Expr]]]:
        """Return the buffer of a BufferRegion, and the (start, extent) of each dimension."""
        expressions = self._expressions
        ranges = [
            (expressions.read_field(range_node, "min"), expressions.read_field(range_node, "extent"))
            for range_node in self._table.read_array(node, "region")
        ]
        return expressions.read_buffer(self._table.require_child(node, "buffer", "source")), ranges

    def _format_region(self, node: int) -> str:
        buffer, ranges = self._read_region(node)
        slices = [_format_slice(format_expression(start), format_expression(extent)) for start, extent in ranges]
        return f"{buffer.name}[{', '.join(slices) or '()'}]"

    def read_relax_suite(self, node: int, result: Var | None = None) -> list[IRNode]:
        """Return the bindings of a function, ending in a return, or of a branch, ending in a binding of `result`."""
        table, expressions = self._table, self._expressions
        statements = []
        with table.visit_node(node):
            if table.kinds[node] == "SeqExpr":
                for block in table.read_array(node, "blocks"):
                    statements += [self._read_relax_binding(binding) for binding in table.read_array(block, "bindings")]
                value = expressions.read_field(node, "body")
            else:
                value = expressions.read_expression(node)
        if result is None:
            return [*statements, IRNode("relax.return", None, [("value", value)])]
        branch_result = Var(result.name, result.dtype, is_relax=True, shape=result.shape)
        return [*statements, create_relax_binding(value, branch_result)]

    def _read_relax_binding(self, node: int) -> IRNode:
        table, expressions = self._table, self._expressions
        variable = expressions.read_variable(table.require_child(node, "var"))
        value_node = table.require_child(node, "value")
        if table.kinds[value_node] == "If":
            suites = [
                Suite(field, self.read_relax_suite(table.require_child(value_node, json_field), variable))
                for field, json_field in _RELAX_IF_SUITES.items()
            ]
            condition = expressions.read_field(value_node, "cond")
            return IRNode("relax.if", None, [("condition", condition)], defines=variable, suites=suites)
        if table.kinds[value_node] == "Function":
            body = self.read_relax_suite(table.require_child(value_node, "body"))
            return IRNode("relax.closure", defines=variable, suites=[Suite("body", body)])
        value = expressions.read_expression(value_node)
        if table.kinds[node] == "MatchCast":
            value = create_call("relax.match_cast", None, [value])
        if isinstance(value, IRNode) and value.name == "tir.call":
            return IRNode("relax.call", None, value.operands, defines=variable, callee=value.callee)
        return create_relax_binding(value, variable)


def _format_slice(start: str, extent: str) -> str:
    if extent == "1":
        return start
    return f"0:{extent}" if start == "0" else f"{start}:{start} + {extent}"


def _set_base(buffer: Buffer, base: Buffer | Var | None) -> None:
    """Make `buffer` a view of `base`, unless that would form a cycle of views."""
    ancestor = base
    while isinstance(ancestor, Buffer):
        if ancestor is buffer:
            return
        ancestor = ancestor.base
    buffer.base = base
