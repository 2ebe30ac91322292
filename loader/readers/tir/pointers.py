"""The memory effects of a call on the buffers that its pointer arguments point to."""

from collections.abc import Iterator
from typing import Literal

from explorer.loader.readers.tir.ir_nodes import Buffer, Expr, IRNode, Var, get_integer_value

AccessMode = Literal["read", "write", "read_write", "unknown"]

# Intrinsics that derive a pointer from another one without dereferencing it.
_POINTER_ARITHMETIC = frozenset(
    f"tir.{name}"
    for name in ("tvm_access_ptr", "address_of", "handle_add_byte_offset", "ptr_byte_offset", "reinterpret")
) | {"tir.tvm_stack_make_array"}
_EFFECT_FREE_INTRINSICS = _POINTER_ARITHMETIC | {"tir.isnullptr", "tir.tvm_struct_get", "tir.prefetch"}
# The index of the argument that an intrinsic overwrites. It only reads the other arguments.
_OUTPUT_ARGUMENT_INDICES = {
    "tir.tvm_fill_fragment": 0,
    "tir.tvm_load_matrix_sync": 0,
    "tir.tvm_mma_sync": 0,
    "tir.tvm_bmma_sync": 0,
    "tir.tvm_store_matrix_sync": 5,
    "tir.ptx_cp_async": 0,
    "tir.simdgroup_multiply_accumulate": 0,
}
_ACCESS_MODES_BY_MASK: dict[int | None, AccessMode] = {1: "read", 2: "write", 3: "read_write"}


def find_pointer_accesses(call: IRNode) -> Iterator[tuple[IRNode | Var, AccessMode]]:
    """Yield, for each pointer in the arguments of `call`, the expression that names its storage and the access mode."""
    if call.name in _EFFECT_FREE_INTRINSICS:
        return
    for index, (field, argument) in enumerate(call.operands):
        if field != "argument":
            return
        if call.name == "tir.tvm_thread_allreduce":
            # The arguments are the value count, the values, a condition, and one destination per value.
            value_count = get_integer_value(call.operands[0][1]) or 0
            if isinstance(argument, IRNode) and argument.buffer and value_count + 2 <= index < 2 * value_count + 2:
                yield argument, "write"
            continue
        for pointer, mode in _find_base_pointers(argument):
            if call.name in _OUTPUT_ARGUMENT_INDICES:
                mode = "write" if index == _OUTPUT_ARGUMENT_INDICES[call.name] else "read"
            yield pointer, mode


def _find_base_pointers(argument: Expr, mode: AccessMode = "unknown") -> Iterator[tuple[IRNode | Var, AccessMode]]:
    if isinstance(argument, Var):
        if argument.dtype == "handle" and not argument.is_relax:
            yield argument, mode
    elif argument.name == "tir.buffer_data":
        yield argument, mode
    elif argument.name in _POINTER_ARITHMETIC:
        if argument.name == "tir.tvm_access_ptr" and argument.operands:
            mode = _ACCESS_MODES_BY_MASK.get(get_integer_value(argument.operands[-1][1]), mode)
        for _, operand in argument.operands:
            if argument.name == "tir.address_of" and isinstance(operand, IRNode) and operand.buffer:
                yield operand, mode
            else:
                yield from _find_base_pointers(operand, mode)


def find_pointee(pointer: Expr) -> Buffer | Var | None:
    """Return the buffer that `pointer` points into, the handle variable that it is derived from, or None."""
    for base_pointer, _ in _find_base_pointers(pointer):
        return base_pointer if isinstance(base_pointer, Var) else base_pointer.buffer
    return None
