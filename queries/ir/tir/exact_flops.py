"""The exact count of the arithmetic that a PrimFunc executes. docs/tir.md defines it as the "true count"."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from explorer.queries.ir.tir.expression_tree import TreeNode, format_unresolved_error
from explorer.queries.ir.tir.index_formulas import (
    ALWAYS_TRUE,
    IndexConverter,
    Predicate,
    conjoin_predicates,
    negate_predicate,
)
from explorer.queries.ir.tir.intrinsics import WARP_SIZE, get_intrinsic_flops, get_mma_volume, is_opaque_call
from explorer.queries.ir.tir.operators import ARITHMETIC_OPS
from explorer.queries.symbolic.bounded_count import BoundedCount
from explorer.queries.symbolic.formula import (
    ZERO,
    Formula,
    is_induction_variable,
    make_constant,
    make_floordiv,
    make_indicator,
    make_maximum,
    make_symbol,
    sum_formulas,
)
from explorer.queries.symbolic.iteration_count import Extents, count_iterations

_VECTOR_LANES = re.compile(r"x(\d+)$")
_LEAF_OPS = ("const", "buffer_data", "metadata")
_ADDRESS_OPS = ("address_of", "tvm_access_ptr", "handle_add_byte_offset")

# The FLOPs of one evaluation of an expression, and the FLOPs that are already summed over all of its evaluations
# because they have conditions of their own.
_Cost = tuple[int, Formula]
_ZERO_COST: _Cost = (0, ZERO)
_make_cached_symbol = lru_cache(maxsize=4096)(make_symbol)
_make_cached_constant = lru_cache(maxsize=4096)(make_constant)


@dataclass
class FunctionFlops:
    """The exact count of one PrimFunc, excluding its callees.

    `statement_flops` has the count of each loop and block, by its order. `calls` has the callee and the execution count
    of each call to a function of the module. `size_names` are the dynamic sizes that the function uses.
    """

    count: BoundedCount = field(default_factory=BoundedCount)
    statement_flops: dict[int, Formula] = field(default_factory=dict)
    calls: list[tuple[str, Formula]] = field(default_factory=list)
    size_names: set[str] = field(default_factory=set)


class _UnknownCountError(Exception):
    pass


def count_flops(
    root: TreeNode, sizes: Mapping[str, Formula], function_names: frozenset[str] = frozenset()
) -> FunctionFlops:
    """Return the exact count of the function whose tree is `root`. If it has none, the count's note says why.

    `sizes` has values for dynamic sizes. `function_names` are the module's functions: calls to them are only recorded.
    """
    counter = _FlopCounter(sizes, function_names)
    result = counter.result
    try:
        formula = counter.visit_statement(root)
    except (_UnknownCountError, ArithmeticError) as error:
        note = str(error) or "its loops are too tangled to count"
        return FunctionFlops(BoundedCount(None, notes=(note,)), size_names=result.size_names)
    notes = (*counter.notes, *counter.overcount_reasons, *counter.undercount_reasons)
    result.count = BoundedCount(formula, bool(counter.overcount_reasons), bool(counter.undercount_reasons), notes)
    return result


class _FlopCounter:
    """Traverses one function. The count of a statement is summed over the iterations of all enclosing loops."""

    def __init__(self, sizes: Mapping[str, Formula], function_names: frozenset[str]) -> None:
        self.result = FunctionFlops()
        self.notes: dict[str, None] = {}
        self.overcount_reasons: dict[str, None] = {}
        self.undercount_reasons: dict[str, None] = {}
        self._function_names = function_names
        self._extents: Extents = {}
        self._converter = IndexConverter(sizes, self._extents)
        self._thread_variables: dict[str, str] = {}  # The induction variable of each enclosing GPU thread axis.
        self._path_condition = ALWAYS_TRUE
        self._data_dependent_variables: set[int] = set()
        self._fragment_volumes: dict[int | None, int] = {}  # m * n * k of each tensor-core fragment, by its storage.
        self._binding_stack: list[int] = []  # The let variables and scalar locals that have been assigned.
        self._trip_count_names: set[str] = set()

    def visit_statement(self, node: TreeNode) -> Formula:
        match node.name:
            case "suite":
                counts = [self.visit_statement(child) for child in node.children]
                return counts[0] if len(counts) == 1 else sum_formulas(counts)
            case "for" | "launch_thread" | "while" | "block":
                flops = self._visit_block(node) if node.name == "block" else self._visit_loop(node)
                self.result.statement_flops[node.order] = flops
                return flops
            case "if":
                return self._visit_conditional(node)[0]
            case "return" | "break" | "continue":
                if self._extents or self._path_condition is not ALWAYS_TRUE or node.name != "return":
                    self.overcount_reasons[f"the {node.name}{node.line_suffix} may skip work"] = None
            case "store" | "let":
                return self._visit_assignment(node)
            case "assert" | "attr" | "allocate" | "decl_buffer" | "evaluate":
                pass
            case _:
                return self._sum_over_executions(self._visit_expression(node)[0])
        return sum_formulas([self.visit_statement(child) for child in node.children if child.name == "suite"])

    def _visit_assignment(self, node: TreeNode) -> Formula:
        value = node["value"]
        cost, is_data_dependent = self._visit_expression(value)
        definition = node.order if node.name == "let" else node.detail
        if definition is not None:
            self._converter.bindings[definition] = value
            self._binding_stack.append(definition)
            if is_data_dependent:
                self._data_dependent_variables.add(definition)
            # Lowered code loads its dynamic sizes from its arguments.
            may_be_size = node.name == "let" and "int" in (node.dtype or "") and not self._extents
            if may_be_size and self._converter.to_formula(value) is None:
                self._converter.bindings[definition] = self._register_size(node.detail["result"])
        flops = self._sum_over_executions(cost)
        return flops + self.visit_statement(body) if (body := node.find_child("body")) else flops

    def _visit_block(self, node: TreeNode) -> Formula:
        axes = [child for child in node.children if child.name == "axis"]
        self._converter.bindings.update((axis.order, axis["value"]) for axis in axes)
        guard = node.find_child("predicate")
        with self._assume_predicate(self._converter.to_predicate(guard) if guard else ALWAYS_TRUE) as is_exact:
            flops = self.visit_statement(node["body"])
            init = node.find_child("init")
            if init and any(child.name != "store" or child["value"].children for child in init.children):
                with self._assume_predicate(self._build_init_predicate(axes)) as is_init_exact:
                    flops, is_exact = flops + self.visit_statement(init), is_exact and is_init_exact
        if flops and not is_exact:
            self.overcount_reasons["a block runs only where data allows"] = None
        return flops

    def _build_init_predicate(self, axes: list[TreeNode]) -> Predicate | None:
        """Return the condition under which a block's init runs: every reduction axis is 0."""
        indices = [self._converter.to_formula(axis["value"]) for axis in axes if axis.detail["kind"] == "reduce"]
        constraints = tuple(constraint for index in indices if index is not None for constraint in (index, -index))
        return None if None in indices else [(1, constraints)]

    def _visit_loop(self, node: TreeNode) -> Formula:
        start, extent, step = self._compute_loop_range(node)
        thread_axis = node.detail[1] if node.name == "for" else node.detail["thread"]
        constraint = None
        outer_thread_variables, outer_binding_count = self._thread_variables, len(self._binding_stack)
        # A nested binding of the same thread axis refers to the same threads, and adds no iterations.
        if is_new_dimension := thread_axis not in outer_thread_variables or thread_axis == "vthread":
            variable = f"#{node.order}"
            if extent.symbols and (operands := _split_minimum_extent(extent)):
                extent, constraint = operands[0], operands[1] - 1 - make_symbol(variable)
            depends_only_on_sizes = extent.symbols and not any(map(is_induction_variable, extent.symbols))
            self._extents[variable] = make_maximum(extent, ZERO) if depends_only_on_sizes else extent
            if thread_axis:
                self._thread_variables = outer_thread_variables | {thread_axis: variable}
        else:
            variable = outer_thread_variables[thread_axis]
            if extent != self._extents[variable]:
                constraint = extent - 1 - make_symbol(variable)
        # Few induction variables are ever read, so a loop from 0 with step 1 reuses a cached formula.
        index = _make_cached_symbol(variable)
        if start is ZERO and step is None:
            self._converter.bindings[node.order] = index
        else:
            self._converter.bindings[node.order] = None if start is None else start + index * (step or 1)
        if constraint is None:
            flops = self.visit_statement(node["body"])
        else:
            with self._assume_predicate([(1, (constraint,))]):
                flops = self.visit_statement(node["body"])
        if node.name == "while":
            flops += self._sum_over_executions(self._visit_expression(node["condition"])[0])
        if is_new_dimension:
            del self._extents[variable]
        self._thread_variables = outer_thread_variables
        while len(self._binding_stack) > outer_binding_count:
            self._converter.bindings.pop(self._binding_stack.pop(), None)
        return flops

    def _compute_loop_range(self, node: TreeNode) -> tuple[Formula | None, Formula, Formula | None]:
        """Return a loop's start (None if it is unknown), its trip count, and its step (None if it has no step)."""
        if node.name == "while":
            return None, self._make_trip_count_symbol("while", node), None
        if node.name == "for" and node.detail[0] is not None and len(node.children) == 1:
            return ZERO, _make_cached_constant(node.detail[0]), None
        bounds = {child.field: self._convert_loop_bound(child) for child in node.children if child.name != "suite"}
        extent = bounds["extent"] if "extent" in bounds else _make_cached_constant(node.detail[0])
        step = bounds.get("step")
        if step is not None and (step.constant or 0) < 0:
            raise _UnknownCountError(f"the loop{node.line_suffix} has a negative step, and TVM's loops only count up")
        if extent is None or ("step" in bounds and not step):
            loop_name = (node.detail[3] or "loop") if node.name == "for" else "thread"
            return None, self._make_trip_count_symbol(loop_name, node), None
        return bounds.get("min", ZERO), make_floordiv(extent + step - 1, step) if step else extent, step

    def _convert_loop_bound(self, node: TreeNode) -> Formula | None:
        self._visit_expression(node)  # This raises if the bound contains an unresolved op.
        return self._converter.to_formula(node)

    def _make_trip_count_symbol(self, loop_name: str, loop: TreeNode) -> Formula:
        """Return a new dynamic size for the mean trip count of a data-dependent loop."""
        candidates = (f"{loop_name}_trips{n if n > 1 else ''}" for n in range(1, len(self._trip_count_names) + 2))
        name = next(name for name in candidates if name not in self._trip_count_names)
        self._trip_count_names.add(name)
        self.notes[f"{name} is how often the loop{loop.line_suffix} runs on average, which depends on data"] = None
        return self._register_size(name)

    def _register_size(self, name: str) -> Formula:
        self.result.size_names.add(name)
        return self._converter.resolve_size(name)

    def _visit_conditional(self, node: TreeNode) -> tuple[Formula, bool]:
        """Return the count of an `if` or a conditional expression, and whether its value is data-dependent."""
        condition_cost, is_data_dependent = self._visit_expression(node["condition"])
        predicate = self._converter.to_predicate(node["condition"])
        undecided_reason = "data decides" if predicate is None else self._explain_undecided_predicate(predicate)
        if undecided_reason:
            predicate = None
        negation = None if predicate is None else negate_predicate(predicate)
        branch_flops = []
        for branch_field, branch_predicate in (("then", predicate), ("else", negation)):
            with self._assume_predicate(branch_predicate):
                branch = node.find_child(branch_field)
                if branch is None or branch.name == "suite":
                    branch_flops.append(self.visit_statement(branch) if branch else ZERO)
                else:
                    branch_cost, is_branch_data_dependent = self._visit_expression(branch)
                    branch_flops.append(self._sum_over_executions(branch_cost))
                    is_data_dependent |= is_branch_data_dependent
        if undecided_reason and branch_flops[0] != branch_flops[1]:
            reason = f"{undecided_reason} the branch{node.line_suffix}, so its heavier arm is counted"
            self.overcount_reasons[reason] = None
        flops = make_maximum(*branch_flops) if undecided_reason else sum_formulas(branch_flops)
        return self._sum_over_executions(condition_cost) + flops, is_data_dependent

    def _explain_undecided_predicate(self, predicate: Predicate) -> str | None:
        """Return the start of a note if the branches of `predicate` cannot be counted separately."""
        for constraint in (constraint for _, constraints in predicate for constraint in constraints):
            # A chain of branches on sizes has an exact formula, but it would be unreadable.
            if not any(map(is_induction_variable, constraint.symbols)) and make_indicator(constraint).symbols:
                return f"the value of {', '.join(sorted(constraint.symbols))} decides"
        has_too_many_cases = (
            conjoin_predicates(self._path_condition, predicate) is None
            or conjoin_predicates(self._path_condition, negate_predicate(predicate)) is None
        )
        return "too many conditions lead to" if has_too_many_cases else None

    def _visit_expression(self, node: TreeNode) -> tuple[_Cost, bool]:
        """Return the cost of `node`, and whether its value is data-dependent.

        Integer arithmetic that is not data-dependent is address computation, and costs nothing.
        """
        name = node.name
        if name in _LEAF_OPS:
            return _ZERO_COST, False
        if name == "var":
            definition, _, variable_name = node.detail
            if definition not in self._converter.bindings:
                self.result.size_names.add(variable_name)
            return _ZERO_COST, definition in self._data_dependent_variables
        if name == "load":
            local = node.detail
            return _ZERO_COST, local not in self._converter.bindings or local in self._data_dependent_variables
        if name == "unresolved":
            raise _UnknownCountError(format_unresolved_error(node))
        if name in ("select", "if_then_else"):
            flops, is_data_dependent = self._visit_conditional(node)
            return (0, flops), is_data_dependent
        operands = [self._visit_expression(child) for child in node.children]
        if name in _ADDRESS_OPS:
            return _ZERO_COST, False
        flops_per_execution = sum(cost[0] for cost, _ in operands)
        summed_flops = [cost[1] for cost, _ in operands if cost[1]]
        is_data_dependent = any(is_operand_data_dependent for _, is_operand_data_dependent in operands)
        if is_data_dependent or "float" in (node.dtype or ""):
            lanes = _VECTOR_LANES.search(node.dtype or "")
            flops_per_lane = 1 if name in ARITHMETIC_OPS else get_intrinsic_flops(node)
            flops_per_execution += flops_per_lane * (int(lanes[1]) if lanes else 1)
        if name not in ARITHMETIC_OPS and isinstance(node.detail, dict):
            summed_flops.append(self._visit_call(node))
        return (flops_per_execution, sum_formulas(summed_flops) if summed_flops else ZERO), is_data_dependent

    def _visit_call(self, node: TreeNode) -> Formula:
        """Return the count of a matrix intrinsic, or else 0. Record module calls, fragment shapes and opaque calls."""
        if (callee := node.detail["callee"]) in self._function_names:
            self.result.calls.append((callee, self._sum_over_executions((1, ZERO))))
        elif node.name in ("tvm_fill_fragment", "tvm_load_matrix_sync"):
            shape = [self._converter.to_formula(child) for child in node.children[1:4]]
            m, n, k = [(size and size.constant) or 0 for size in [*shape, None, None, None][:3]]
            self._fragment_volumes[node.detail["written"]] = m * n * k
        elif volume := get_mma_volume(node, self._fragment_volumes):
            # The threads of a warp execute one call cooperatively, and only lowered code has a loop over them.
            thread_variable = self._thread_variables.get("threadIdx.x")
            thread_count = self._extents[thread_variable].constant if thread_variable else None
            threads_per_call = WARP_SIZE if thread_count and thread_count % WARP_SIZE == 0 else 1
            return self._sum_over_executions((2 * volume, ZERO)) * Fraction(1, threads_per_call)
        elif is_opaque_call(node):
            self.undercount_reasons[f"the work of {callee or node.name}{node.line_suffix} is not known"] = None
        return ZERO

    def _sum_over_executions(self, cost: _Cost) -> Formula:
        """Return the total of `cost` over the iterations of the enclosing loops that satisfy the path condition."""
        flops_per_execution, summed_flops = cost
        if not flops_per_execution:
            return summed_flops
        try:
            execution_count = sum_formulas(
                [count_iterations(self._extents, constraints) * sign for sign, constraints in self._path_condition]
            )
        except ArithmeticError:
            execution_count = count_iterations(self._extents, ())
            reason = "a condition is too tangled to count, so it is taken to hold; sizes may settle it"
            self.overcount_reasons[reason] = None
        flops = execution_count * flops_per_execution
        return flops + summed_flops if summed_flops else flops

    @contextmanager
    def _assume_predicate(self, predicate: Predicate | None) -> Iterator[bool]:
        """Add `predicate` to the path condition. If it is None or has too many cases, ignore it and yield False."""
        outer_condition = self._path_condition
        conjunction: Predicate | None = outer_condition
        if predicate is not ALWAYS_TRUE:
            conjunction = None if predicate is None else conjoin_predicates(outer_condition, predicate)
        self._path_condition = outer_condition if conjunction is None else conjunction
        yield conjunction is not None
        self._path_condition = outer_condition


def _split_minimum_extent(extent: Formula) -> list[Formula] | None:
    """Return the operands of an extent like `min(16, n - 16 * i)`, the one with fewer symbols first.

    Such a loop is equivalent to a loop over the first operand whose body is guarded by the second.
    """
    match list(extent.terms.items()):
        case [((atom,), 1)] if atom.op == "min" and any(map(is_induction_variable, extent.symbols)):
            return sorted(atom.operands, key=lambda operand: len(operand.symbols))
    return None
