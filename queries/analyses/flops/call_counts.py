"""Propagates call counts and dynamic sizes from callers to the kernels that they call."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.exact_flops import FunctionFlops, count_flops
from explorer.queries.ir.tir.expression_tree import ROOT_ORDER, NodesByOrder
from explorer.queries.ir.tir.functions import TIRFunction
from explorer.queries.symbolic.bounded_count import BoundedCount, sum_counts
from explorer.queries.symbolic.formula import ONE, Formula, make_constant, make_floordiv, make_symbol

CALLS = load_query(__package__, "calls.cypher")
# The Relax ops that perform no arithmetic themselves, and every op of another dialect.
_ZERO_COST_OP = re.compile(
    r"(?!relax\.).*|relax\.(?:(?:builtin|memory|vm)\..*|call(?:_\w+)?|bind|return|if|closure|const|global_var|match_cast"
    r"|tuple(?:_item)?|shape(?:_of)?|null_value|prim_value|str|dtype|reshape|permute_dims|expand_dims|squeeze|flatten"
    r"|concat|split|strided_slice|broadcast_to|astype|zeros|ones|full)"
)

SizeBindings = Mapping[str, Formula]
_Shape = list[int | str] | None


class RelaxCall(NamedTuple):
    """A call in a Relax function. `callee` is None if it is indirect. Each argument is its index and its shape."""

    callee: str | None
    is_conditional: bool
    result_shape: _Shape
    arguments: list[tuple[int, _Shape]]


class RelaxCallSummary(NamedTuple):
    """The calls and ops of one function. Each of `dynamic_parameters` is a parameter's index and its dimensions."""

    function_id: int
    dynamic_parameters: list[tuple[int, list[str]]]
    calls: list[RelaxCall]
    op_names: list[str]


class CallTotals(NamedTuple):
    """The number of calls of a kernel during one call of another function, and the FLOPs of all those calls."""

    calls: BoundedCount
    flops: BoundedCount


def fetch_call_summaries(database: Database, function_ids: list[int]) -> dict[int, RelaxCallSummary]:
    summaries = CALLS.fetch_value(database, list[RelaxCallSummary], functions=function_ids)
    return {summary.function_id: summary for summary in summaries}


def sum_call_totals(addends: list[CallTotals]) -> CallTotals:
    if len(addends) == 1:
        return addends[0]
    return CallTotals(sum_counts(addend.calls for addend in addends), sum_counts(addend.flops for addend in addends))


class CallCounter:
    """Traverses the call graph of one module. A callee's dynamic sizes are bound to the shapes of its arguments."""

    def __init__(
        self,
        functions: list[TIRFunction],
        trees: dict[int, NodesByOrder],
        summaries: dict[int, RelaxCallSummary],
        user_sizes: SizeBindings,
    ) -> None:
        self.used_size_names: set[str] = set()
        self._functions = {function.name: function for function in functions}
        self._function_names = frozenset(self._functions)
        self._trees, self._summaries, self._user_sizes = trees, summaries, user_sizes
        self._flops_cache: dict[object, FunctionFlops] = {}
        self._totals_cache: dict[object, dict[str, CallTotals]] = {}
        self._call_stack: set[str] = set()

    def count_kernel_flops(self, kernel: TIRFunction, sizes: SizeBindings | None = None) -> FunctionFlops:
        """Return the exact count of one call of `kernel`, excluding its callees. `sizes` default to the user's."""
        sizes = sizes or self._user_sizes
        key = kernel.id, frozenset(sizes.items())
        if key not in self._flops_cache:
            self._flops_cache[key] = count_flops(self._trees[kernel.id][ROOT_ORDER], sizes, self._function_names)
            self.used_size_names |= self._flops_cache[key].size_names
        return self._flops_cache[key]

    def find_root_functions(self) -> list[TIRFunction]:
        """Return the functions that call a function of the module, and that no other function calls."""
        call_graph = {name: self._collect_callees(function) for name, function in self._functions.items()}
        called_names = {callee for name, callees in call_graph.items() for callee in callees if callee != name}
        return [self._functions[name] for name, callees in call_graph.items() if callees and name not in called_names]

    def compute_call_totals(self, function: TIRFunction, sizes: SizeBindings | None = None) -> dict[str, CallTotals]:
        """Return the totals of each kernel, by its name, during one call of `function`. Recursion makes them unknown.

        A Relax function with uncounted ops has an entry too: a lower bound of 0 FLOPs, whose notes name those ops.
        """
        sizes = sizes or self._user_sizes
        key = function.id, frozenset(sizes.items())
        if function.name in self._call_stack:
            unknown_count = BoundedCount(None, notes=(f"{function.name} is recursive",))
            return {function.name: CallTotals(unknown_count, unknown_count)}
        if key not in self._totals_cache:
            self._call_stack.add(function.name)
            self._totals_cache[key] = self._visit_function(function, sizes)
            self._call_stack.remove(function.name)
        return self._totals_cache[key]

    def _collect_callees(self, function: TIRFunction) -> set[str]:
        if function.is_prim_func:
            return {callee for callee, _ in self.count_kernel_flops(function).calls}
        return {call.callee for call in self._summaries[function.id].calls if call.callee in self._function_names}

    def _visit_function(self, function: TIRFunction, sizes: SizeBindings) -> dict[str, CallTotals]:
        addends_by_name: defaultdict[str, list[CallTotals]] = defaultdict(list)
        calls: list[tuple[str, Formula, bool, SizeBindings]] = []
        if function.is_prim_func:
            flops = self.count_kernel_flops(function, sizes)
            addends_by_name[function.name].append(CallTotals(BoundedCount(ONE), flops.count))
            calls = [(callee, call_count, flops.count.may_be_less, sizes) for callee, call_count in flops.calls]
        elif uncounted_ops := self._collect_uncounted_ops(function):
            lower_bound = BoundedCount(may_be_more=True, notes=uncounted_ops)
            addends_by_name[function.name].append(CallTotals(BoundedCount(), lower_bound))
        for call in self._summaries[function.id].calls:
            if call.callee in self._functions:
                callee_sizes = self._bind_callee_sizes(self._functions[call.callee], call, sizes)
                calls.append((call.callee, ONE, call.is_conditional, callee_sizes))
        for callee, call_count, is_conditional, callee_sizes in calls:
            for name, totals in self.compute_call_totals(self._functions[callee], callee_sizes).items():
                counts = [count if call_count is ONE else count * call_count for count in totals]
                if is_conditional:
                    counts = [replace(count, may_be_less=True) for count in counts]
                addends_by_name[name].append(CallTotals(*counts))
        recursive_totals = [totals for totals in addends_by_name[function.name] if totals.calls.formula is None]
        return {
            name: sum_call_totals([*addends, *recursive_totals]) for name, addends in addends_by_name.items() if addends
        }

    def _collect_uncounted_ops(self, function: TIRFunction) -> tuple[str, ...]:
        """Return the Relax operators and external callees of `function`, whose FLOPs are in no kernel."""
        summary = self._summaries[function.id]
        operators = [name for name in summary.op_names if not _ZERO_COST_OP.fullmatch(name)]
        external_calls = [call for call in summary.calls if call.callee not in self._function_names]
        return tuple(dict.fromkeys(operators + [call.callee or "an indirect call" for call in external_calls]))

    def _bind_callee_sizes(self, callee: TIRFunction, call: RelaxCall, caller_sizes: SizeBindings) -> SizeBindings:
        # In destination-passing style, the result is the parameter that follows the arguments.
        shapes = dict(call.arguments) | {len(call.arguments): call.result_shape}
        bindings = dict(self._user_sizes)
        for index, dimensions in self._summaries[callee.id].dynamic_parameters:
            for name, dimension in zip(dimensions, shapes.get(index) or (), strict=False):
                if name.isidentifier() and (value := _parse_dimension(str(dimension), caller_sizes)) is not None:
                    bindings[name] = value
        return {
            name: value for name, value in bindings.items() if name in self._user_sizes or value != make_symbol(name)
        }


def _parse_dimension(text: str, sizes: SizeBindings) -> Formula | None:
    """Return the dimension `text` as a formula, or None unless it has only integers, names, `+`, `-`, `*` and `//`."""

    def to_formula(node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int(value)):
                return make_constant(value)
            case ast.Name(id=name):
                return sizes.get(name, make_symbol(name))
            case ast.BinOp(left=left, op=op, right=right):
                a, b = to_formula(left), to_formula(right)
                if isinstance(op, ast.FloorDiv):
                    return make_floordiv(a, b)
                return {ast.Add: a + b, ast.Sub: a - b, ast.Mult: a * b}[type(op)]
        raise KeyError(type(node))

    try:
        return to_formula(ast.Name(text) if text.isidentifier() else ast.parse(text, mode="eval").body)
    except (SyntaxError, KeyError, ArithmeticError):
        return None
