"""Finds the block that TVM selects as a function's main computation, and the one that exact FLOP counts select."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.core.recursion import allow_deep_recursion
from explorer.queries.analyses.entry.analysis import find_entry_function
from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.exact_flops import FunctionFlops, count_flops
from explorer.queries.ir.tir.expression_tree import ROOT_ORDER, NodesByOrder, fetch_expression_trees, format_line_suffix
from explorer.queries.ir.tir.functions import TIRFunction, fetch_tir_functions, filter_prim_funcs
from explorer.queries.ir.tir.sizes import validate_size_names
from explorer.queries.ir.tir.tvm_estimate import TVMEstimate, estimate_flops
from explorer.queries.programs.scope import Scope
from explorer.queries.symbolic.bounded_count import BoundedCount, to_size_formulas
from explorer.queries.symbolic.formula import ZERO

CANDIDATES = load_query(__package__, "candidates.cypher")
_ASYMPTOTIC_SIZE = 2**40  # Evaluating formulas at this size orders them by growth rate.


@dataclass(frozen=True)
class AnchorCandidate:
    """A block that has an init.

    `loop` is the variable of its enclosing loop, `score` is TVM's estimate for that loop, and `true_score` is the exact
    count. All three are None if TVM finds no enclosing loop. `true_flops` is the exact count of the block alone.
    """

    block: str
    line: int | None
    loop: str | None
    loop_line: int | None
    score: int | float | None
    true_score: int | str | None
    true_flops: int | str | None
    is_anchor: bool


@dataclass(frozen=True)
class FunctionAnchor:
    """The anchor block of one PrimFunc, or the `error` with which TVM would fail.

    `true_anchor` is the block that exact counts select for large dynamic sizes.
    """

    function: str
    anchor: str | None
    error: str | None = None
    true_anchor: str | None = None
    differs: bool = False
    candidates: list[AnchorCandidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AnchorResult:
    """The anchor blocks of one module.

    `anchor`, `error`, `true_anchor` and `candidates` are those of the entry function. `functions` has every PrimFunc.
    """

    module: int
    entry: str | None
    entry_rule: str | None
    entry_any_of: list[str] | None
    anchor: str | None
    error: str | None
    true_anchor: str | None
    candidates: list[AnchorCandidate]
    anchor_per_func: dict[str, str | None]
    functions: list[FunctionAnchor]


class _ReductionBlock(NamedTuple):
    order: int
    name: Any  # An attribute, which JSON input does not restrict to a string.
    line: int | None
    loop_order: int | None
    loop_line: int | None
    loop_variable: str | None


class _CandidatesRow(NamedTuple):
    function_id: int
    has_sequence: bool
    blocks: list[_ReductionBlock]
    unresolved_statement: tuple[Any, int | None] | None  # Its text and line.


def analyze_anchor(scope: Scope, sizes: Mapping[str, int] | None = None) -> list[AnchorResult]:
    """Return the anchor blocks of each module in `scope`.

    `sizes` has values for dynamic sizes. They affect only the exact counts, not TVM's scores.
    """
    size_formulas, functions_by_module = to_size_formulas(sizes), fetch_tir_functions(scope)
    prim_funcs = [function for functions in functions_by_module.values() for function in filter_prim_funcs(functions)]
    rows = CANDIDATES.fetch_all(scope.database, _CandidatesRow, functions=[function.id for function in prim_funcs])
    rows_by_id = {row.function_id: row for row in rows}
    scored_ids = [row.function_id for row in rows if row.blocks and not row.unresolved_statement]
    trees = fetch_expression_trees(scope.database, scored_ids)
    anchors: dict[int, FunctionAnchor] = {}
    used_size_names: set[str] = set()
    with allow_deep_recursion():
        for function in prim_funcs:
            row = rows_by_id[function.id]
            if function.id in trees:
                flops = count_flops(trees[function.id][ROOT_ORDER], size_formulas)
                used_size_names |= flops.size_names
                anchors[function.id] = _select_anchor(function, row.blocks, row.has_sequence, trees[function.id], flops)
            elif row.unresolved_statement:
                text, line = row.unresolved_statement
                error = f"unresolved: only running the script would tell what `{text}`{format_line_suffix(line)} holds"
                anchors[function.id] = FunctionAnchor(function.name, None, error)
            else:
                anchors[function.id] = FunctionAnchor(function.name, None)
    validate_size_names(scope, size_formulas, used_size_names)
    return [_build_module_result(index, functions, anchors) for index, functions in functions_by_module.items()]


def _build_module_result(
    module_index: int, functions: list[TIRFunction], anchors: dict[int, FunctionAnchor]
) -> AnchorResult:
    entry = find_entry_function(module_index, functions)
    function_anchors = [anchors[function.id] for function in filter_prim_funcs(functions)]
    entry_anchor = next(
        (anchor for anchor in function_anchors if anchor.function == entry.entry), FunctionAnchor("", None, entry.error)
    )
    return AnchorResult(
        module=module_index,
        entry=entry.entry,
        entry_rule=entry.entry_rule,
        entry_any_of=entry.entry_any_of,
        anchor=entry_anchor.anchor,
        error=entry_anchor.error,
        true_anchor=entry_anchor.true_anchor,
        candidates=entry_anchor.candidates,
        anchor_per_func={anchor.function: anchor.anchor for anchor in function_anchors},
        functions=function_anchors,
    )


def _select_anchor(
    function: TIRFunction, blocks: list[_ReductionBlock], has_sequence: bool, nodes: NodesByOrder, flops: FunctionFlops
) -> FunctionAnchor:
    loop_orders = {block.loop_order for block in blocks}
    scores = {order: estimate_flops(nodes[order], function) for order in loop_orders if order}
    anchor, error = _select_by_tvm_score(blocks, has_sequence, scores)
    true_anchor: _ReductionBlock | None = blocks[0]
    notes = []
    if len(blocks) > 1:
        is_countable = flops.count.bound != "unknown"
        true_anchor = _select_by_exact_count(blocks, flops, _ASYMPTOTIC_SIZE) if is_countable else None
        notes += [note for score in scores.values() for note in score.notes]
        if anchor and (tied_names := _find_tied_names(anchor, blocks, scores)):
            notes.append(f"{anchor.name} ties with {', '.join(tied_names)}, and wins by coming first")
        if anchor and true_anchor and true_anchor is not anchor:
            notes.append(_format_true_anchor_note(true_anchor, blocks, flops))
        notes += flops.count.notes
    candidates = [
        AnchorCandidate(
            block=block.name,
            line=block.line,
            loop=block.loop_variable,
            loop_line=block.loop_line,
            score=scores[block.loop_order].flops if block.loop_order else None,
            true_score=_get_statement_count(flops, block.loop_order).display_value,
            true_flops=_get_statement_count(flops, block.order).display_value,
            is_anchor=block is anchor,
        )
        for block in blocks
    ]
    return FunctionAnchor(
        function=function.name,
        anchor=anchor.name if anchor else None,
        error=error,
        true_anchor=true_anchor.name if true_anchor else None,
        differs=true_anchor is not None and anchor is not None and true_anchor is not anchor,
        candidates=candidates,
        notes=list(dict.fromkeys(notes)),
    )


def _select_by_tvm_score(
    blocks: list[_ReductionBlock], has_sequence: bool, scores: dict[int, TVMEstimate]
) -> tuple[_ReductionBlock | None, str | None]:
    """Return TVM's anchor, or its first error. TVM selects a single candidate without searching for its loop."""
    if len(blocks) == 1:
        return blocks[0], None
    if not has_sequence:
        return None, (
            "Enclosing loop not found: the body holds no sequence of statements, so TVM reads an uninitialised "
            "pointer, and fails a check or crashes"
        )
    anchor, max_score = None, -1.0
    for block in blocks:
        if block.loop_order is None:
            return None, (
                f"Enclosing loop not found for block {block.name}{format_line_suffix(block.line)}: TVM needs a loop "
                "that is directly in the function's outermost sequence, and leads to the block without passing through "
                "another"
            )
        score = scores[block.loop_order]
        if score.flops is None:
            return None, score.error
        if score.flops > max_score:
            anchor, max_score = block, score.flops
    return anchor, None


def _select_by_exact_count(blocks: list[_ReductionBlock], flops: FunctionFlops, size: int) -> _ReductionBlock:
    """Apply TVM's rule to exact counts, with every dynamic size set to `size`. The blocks' own counts break ties."""
    all_have_loops = all(block.loop_order for block in blocks)

    def compute_score(block: _ReductionBlock) -> tuple[int, int]:
        loop_flops = _get_statement_count(flops, block.loop_order).evaluate_at_size(size) if all_have_loops else 0
        return loop_flops, _get_statement_count(flops, block.order).evaluate_at_size(size)

    return max(blocks, key=compute_score)


def _get_statement_count(flops: FunctionFlops, order: int | None) -> BoundedCount:
    return BoundedCount(flops.statement_flops.get(order or -1), flops.count.may_be_less, flops.count.may_be_more)


def _find_tied_names(
    anchor: _ReductionBlock, blocks: list[_ReductionBlock], scores: dict[int, TVMEstimate]
) -> list[str]:
    if not anchor.loop_order:
        return []
    return [
        block.name
        for block in blocks
        if block is not anchor
        and block.loop_order
        and scores[block.loop_order].flops == scores[anchor.loop_order].flops
    ]


def _format_true_anchor_note(true_anchor: _ReductionBlock, blocks: list[_ReductionBlock], flops: FunctionFlops) -> str:
    """Return the note that names `true_anchor`, with the size from which it wins, which is found by bisection."""
    loop_formulas = [_get_statement_count(flops, block.loop_order).formula or ZERO for block in blocks]
    size_names = sorted({name for formula in loop_formulas for name in formula.symbols})
    low, high = 0, _ASYMPTOTIC_SIZE
    while size_names and high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _select_by_exact_count(blocks, flops, middle) is true_anchor else (middle, high)
    threshold = f" from {' = '.join(size_names)} = {high:,} up" if size_names and high > 1 else ""
    return f"the true count picks {true_anchor.name}{format_line_suffix(true_anchor.line)}{threshold}"
