"""TVM's EstimateTIRFlops, including its quirks."""

from collections.abc import Iterable
from dataclasses import dataclass

from explorer.queries.ir.tir.expression_tree import TreeNode, format_unresolved_error
from explorer.queries.ir.tir.functions import TIRFunction
from explorer.queries.ir.tir.interval_arithmetic import Interval
from explorer.queries.ir.tir.operators import ARITHMETIC_OPS, COMPARISON_OPS
from explorer.queries.ir.tir.tvm_bounds import compute_tvm_bounds

_SKIPPED_EXPRESSIONS = COMPARISON_OPS | {"var", "const", "load", "buffer_data"}  # Their operands are not visited.
_UNSUPPORTED_EXPRESSIONS = {"let_in": "Let", "ramp": "Ramp", "broadcast": "Broadcast", "shuffle": "Shuffle"}
_STATEMENTS_WITH_COUNTED_OPERANDS = ("store", "let", "assert", "while", "attr", "launch_thread")
_MAX_EXACT_DOUBLE = 2**53

_FlopsByDtype = dict[str | None, int]


@dataclass(frozen=True)
class TVMEstimate:
    """TVM's estimate. `flops` is None, with an `error`, if TVM would fail or the script has an unresolved op.

    `notes` describe the inaccuracies of the estimate.
    """

    flops: int | float | None
    error: str | None = None
    notes: tuple[str, ...] = ()


class _NoEstimateError(Exception):
    pass


def estimate_flops(statement: TreeNode, function: TIRFunction) -> TVMEstimate:
    """Return TVM's estimate for `statement` of `function`. Only the variables of loops inside it have a range."""
    estimator = _Estimator(function)
    try:
        total = sum(estimator.visit_statement(statement).values())
    except _NoEstimateError as error:
        return TVMEstimate(None, str(error))
    return TVMEstimate(round_to_double(total), None, tuple(estimator.notes))


def round_to_double(count: int | float) -> int | float:
    """Return `count` unchanged if a double, in which TVM counts, holds it exactly, and otherwise as a float."""
    if abs(count) <= _MAX_EXACT_DOUBLE:
        return count
    return float(count) if abs(count) < 2**1023 else float("inf")


class _Estimator:
    def __init__(self, function: TIRFunction) -> None:
        self.notes: dict[str, None] = {}
        self._loop_ranges: dict[int, Interval] = {}
        # Up to TVM 0.25, `return` is a call, which the estimator supports.
        self._is_return_supported = function.namespace == "tir" or (function.tvm_version or "").startswith(
            ("0.24", "0.25")
        )

    def visit_statement(self, node: TreeNode) -> _FlopsByDtype:
        match node.name:
            case "suite":
                return _sum_by_dtype([self.visit_statement(child) for child in node.children])
            case "for":
                trip_count = self._bind_loop(node)
                return {dtype: flops * trip_count for dtype, flops in self.visit_statement(node["body"]).items()}
            case "block":
                return self.visit_statement(node["body"])
            case "if":
                branches = [self.visit_statement(child) for child in node.children if child.name == "suite"]
                return _sum_by_dtype([self._visit_expression(node["condition"]), _maximize_by_dtype(branches)])
            case "unresolved":
                raise _NoEstimateError(format_unresolved_error(node))
            case "return" if not self._is_return_supported:
                raise _NoEstimateError(f"TVM's estimator has no rule for the Return{node.line_suffix}")
        if node.name == "launch_thread":
            self.notes["TVM doesn't multiply by launched threads"] = None
        elif "mma" in node.name:
            self.notes["TVM counts tensor-core calls as 0"] = None
        has_counted_operands = node.name in _STATEMENTS_WITH_COUNTED_OPERANDS
        return _sum_by_dtype(
            [
                self.visit_statement(child) if child.name == "suite" else self._visit_expression(child)
                for child in node.children
                if has_counted_operands or child.name == "suite"
            ]
        )

    def _visit_expression(self, node: TreeNode) -> _FlopsByDtype:
        if node.name in _SKIPPED_EXPRESSIONS:
            return {}
        if node.name in _UNSUPPORTED_EXPRESSIONS:
            tvm_name = _UNSUPPORTED_EXPRESSIONS[node.name]
            raise _NoEstimateError(f"TVM's estimator has no rule for the {tvm_name}{node.line_suffix}")
        if node.name == "unresolved":
            raise _NoEstimateError(format_unresolved_error(node))
        operands = [self._visit_expression(child) for child in node.children]
        if node.name == "select":
            return _sum_by_dtype([operands[0], _maximize_by_dtype(operands[1:])])
        return _sum_by_dtype([*operands, {node.dtype: 1}] if node.name in ARITHMETIC_OPS else operands)

    def _bind_loop(self, loop: TreeNode) -> int:
        """Record the range of the loop's variable, and return the trip count that TVM assumes: 1 if it is unbounded."""
        extent = static_extent = loop.detail[0]
        if static_extent is None:
            _require_resolved(loop["extent"])
            _, extent = compute_tvm_bounds(loop["extent"], self._loop_ranges)
        start = loop.find_child("min")
        low, high = compute_tvm_bounds(start, self._loop_ranges) if start else (0, 0)
        self._loop_ranges[loop.order] = low, high + extent - 1
        trip_count = extent if isinstance(extent, int) else 1
        if static_extent is None:
            self.notes[f"TVM takes a dynamic extent as {trip_count:,}"] = None
        return trip_count


def _require_resolved(expression: TreeNode) -> None:
    if expression.name == "unresolved":
        raise _NoEstimateError(format_unresolved_error(expression))
    for child in expression.children:
        _require_resolved(child)


def _sum_by_dtype(addends: Iterable[_FlopsByDtype]) -> _FlopsByDtype:
    total: _FlopsByDtype = {}
    for addend in addends:
        for dtype, flops in addend.items():
            total[dtype] = total.get(dtype, 0) + flops
    return total


def _maximize_by_dtype(branches: list[_FlopsByDtype]) -> _FlopsByDtype:
    """Return the maximum for each dtype separately, as TVM does, rather than the counts of the costlier branch."""
    dtypes = [dtype for branch in branches for dtype in branch]
    return {dtype: max(branch[dtype] for branch in branches if dtype in branch) for dtype in dtypes}
