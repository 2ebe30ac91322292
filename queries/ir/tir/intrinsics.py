"""The FLOP costs of TVM's intrinsics in the exact count."""

import re
from collections.abc import Mapping

from explorer.queries.ir.tir.expression_tree import TreeNode
from explorer.queries.ir.tir.operators import COMPARISON_OPS

WARP_SIZE = 32
_MATH_FUNCTION = re.compile(
    r"exp(2|10|m1)?|log(2|10|1p)?|a?(sin|cos|tan)h?|atan2|r?sqrt|cbrt|pow|erf|sigmoid|fabs|fmod|hypot|ldexp|copysign"
    r"|floor|ceil|round|trunc|nearbyint|nextafter|f?(min|max)(num)?|rint"
)
_MULTIPLY_ADD_FLOPS = {"fma": 2, "fmuladd": 2, "dp4a": 8}
_EXTERNAL_CALL_OPS = ("call_llvm_pure_intrin", "call_llvm_intrin", "call_pure_extern", "call_extern")
_MMA_SHAPE = re.compile(r"m(\d{1,4})n(\d{1,4})k(\d{1,4})")
# Data movement, conversions, tests and synchronization.
_ZERO_COST_FUNCTION = re.compile(
    r"cast|and|or|not|let_in|ramp|broadcast|shuffle|reinterpret|likely|assume|undef|is(nan|inf|finite|nullptr)"
    r"|shift_.*|bitwise_.*|popcount|clz|vector(low|high|combine)|vscale|type_annotation|m(in|ax)_value|prefetch"
    r"|tvm_(struct_.*|stack_.*|storage_sync|warp_.*|throw_last_error|store_matrix_sync|thread_.*|tuple|check_return)"
    r"|ptx[._](ldmatrix|cp.async|commit_group|wait_group|.*barrier).*|mma_(fill|store).*|(cuda\.)?(cta|warp)_sync"
    r"|simdgroup_(load|store)|make_filled_simdgroup_matrix|TVMBackend(Alloc|Free)Workspace|__tvm_set_device"
)


def _normalize_callee_name(call: TreeNode) -> str:
    """Return the name of the function that `call` computes: `exp` for its lowered forms `llvm.exp` and `__expf`."""
    if call.name not in _EXTERNAL_CALL_OPS:
        return call.name if call.detail is None else call.detail["callee"] or call.name
    callee = str(call.detail["callee"] or next((child.detail for child in call.children if child.name == "const"), ""))
    base_name = callee.removeprefix("llvm.").removeprefix("__")
    candidates = (base_name, base_name.removesuffix("f"), base_name.removeprefix("h"))
    return next((name for name in candidates if name in _MULTIPLY_ADD_FLOPS or _MATH_FUNCTION.fullmatch(name)), callee)


def get_intrinsic_flops(call: TreeNode) -> int:
    """Return the FLOPs per vector lane of a math function or a multiply-add, and 0 for any other call."""
    name = _normalize_callee_name(call)
    return _MULTIPLY_ADD_FLOPS.get(name) or int(bool(_MATH_FUNCTION.fullmatch(name)))


def get_mma_volume(call: TreeNode, fragment_volumes: Mapping[int | None, int]) -> int | None:
    """Return m * n * k if `call` is a warp-level matrix multiplication of a known shape.

    `fragment_volumes` has that product for the tensor-core fragments visited so far, by the order of their storage.
    """
    if call.name == "tvm_mma_sync":
        volumes = set(fragment_volumes.values())
        return fragment_volumes.get(call.detail["written"]) or (volumes.pop() if len(volumes) == 1 else None)
    if call.name == "simdgroup_multiply_accumulate":
        return 8 * 8 * 8
    if "mma" in call.name and "wgmma" not in call.name:
        for child in call.children:
            if child.name == "const" and (shape := _MMA_SHAPE.fullmatch(str(child.detail))):
                return int(shape[1]) * int(shape[2]) * int(shape[3])
    return None


def is_opaque_call(call: TreeNode) -> bool:
    """Return whether `call` may perform arithmetic of unknown cost."""
    return (
        call.name not in COMPARISON_OPS
        and not get_intrinsic_flops(call)
        and not _ZERO_COST_FUNCTION.fullmatch(_normalize_callee_name(call))
    )
