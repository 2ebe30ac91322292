"""Decides whether a module falls back from the dynamic CV pipeline because a kernel's name is blocklisted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from explorer.queries.analyses.module_units import ModuleUnits, fetch_module_units, format_nothing_examined_note
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

RETURN_CODES = load_query(__package__, "return_codes.cypher")
BLOCKLISTED_KERNELS = load_query(__package__, "blocklisted_kernels.cypher")
RETURN_CODE_ATTRIBUTE = "triton_ascend.dynamic_cv_pipeline.rc"
RC_IGNORED = 2  # Upstream's return code for a module that is skipped deliberately.
DEFAULT_BLOCKLIST = (
    "chunk_abc_bwd_kernel_dh",
    "flash_varlen_fwd_kernel",
    "chunk_gsa_bwd_k_kernel_dqkvg",
    "_sparse_decode_kernel",
    "_sparse_decode_model1_kernel",
    "sparse_flash_attention_grad_kernel",
)
_LOWERED_FUNCTION_OP, _TRITON_FUNCTION_OP = "func.func", "tt.func"


@dataclass(frozen=True)
class BlocklistedKernel:
    """A function, of any op, whose name is on the blocklist."""

    name: str
    op: str
    file: str | None
    line: int


@dataclass(frozen=True)
class Fallback:
    """The effect of the pass on one module.

    `rc_before` and `rc_after` are the module's return code attribute before and after the pass, and `matched` is the
    function that causes it to be set. `will_match` is the `tt.func` that will match once it is lowered; it does not
    affect `falls_back`. `listed` has every blocklisted function, in source order.
    """

    module: int
    falls_back: bool
    rc_before: int | str | None
    matched: str | None
    rc_after: int | str | None
    will_match: str | None
    listed: list[BlocklistedKernel]
    note: str | None
    error: None = None  # The pass cannot fail.


def analyze_kernel_fallback(scope: Scope, names: Iterable[str] = DEFAULT_BLOCKLIST) -> list[Fallback]:
    """Return the effect of AnalyzeName on each module in `scope`. `names` replaces upstream's blocklist."""
    blocklist = [names] if isinstance(names, str) else list(names)
    module_ids = [module.element_id for module in scope.modules]
    return_codes = dict(RETURN_CODES.fetch_value(scope.database, list[tuple[int, Any]], modules=module_ids))
    kernel_rows = BLOCKLISTED_KERNELS.fetch_value(
        scope.database, list[tuple[int, str, str, int]], units=scope.unit_ids, names=blocklist
    )
    kernels_by_unit = defaultdict(list)
    for unit_id, name, op, line in kernel_rows:
        kernels_by_unit[unit_id].append((name, op, line))
    results = []
    for module in fetch_module_units(scope):
        kernels = [
            BlocklistedKernel(name, op, unit.file, line)
            for unit in module.all_units
            for name, op, line in kernels_by_unit[unit.id]
        ]
        results.append(_build_module_result(module, return_codes[module.module_index], kernels))
    return results


def _build_module_result(
    module: ModuleUnits, return_code: int | str | None, kernels: list[BlocklistedKernel]
) -> Fallback:
    index = module.module_index
    # Upstream tests only that the attribute exists, so a return code of 0 also causes a fallback.
    if return_code is not None:
        return Fallback(index, True, return_code, None, return_code, None, kernels, None)
    if match := next((kernel for kernel in kernels if kernel.op == _LOWERED_FUNCTION_OP), None):
        return Fallback(index, True, None, match.name, RC_IGNORED, None, kernels, None)
    predicted_match = next((kernel.name for kernel in kernels if kernel.op == _TRITON_FUNCTION_OP), None)
    note = None
    if not any(unit.op in (_LOWERED_FUNCTION_OP, _TRITON_FUNCTION_OP) for unit in module.all_units):
        note = format_nothing_examined_note(module, f"{_LOWERED_FUNCTION_OP} or {_TRITON_FUNCTION_OP}")
    return Fallback(index, False, None, None, None, predicted_match, kernels, note)
