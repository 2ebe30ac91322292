"""Tests of the TIR rules, and of the range analysis that they use."""

import itertools
import operator
import random

import pytest

from explorer.queries.ir.tir.range_analysis import Satisfiability, Term, compute_range, solve_conditions
from tests.support.expected_markers import assert_marked_findings

SIGNATURE = """
        @T.prim_func
        def main(A: T.Buffer((100,), "float32"), B: T.Buffer((100, 8), "float32"), I: T.Buffer((100,), "int32")):"""

CASES = {
    "off-by-one": ("out-of-bounds", """
            for i in range(100):
                A[i] = B[i, 7]
                A[i + 1] = B[i, 0]  # found
                A[i] = B[i, 8]  # found
                A[i] = A[i - 1]  # found
                A[i] = A[i - i]
    """),
    "predicates": ("out-of-bounds", """
            for o, i in T.grid(4, 32):
                with T.block("guarded"):
                    v = T.axis.spatial(100, o * 32 + i)
                    T.where(o * 32 + i < 100)
                    A[v] = 0.0
                with T.block("guard_off_by_one"):
                    v = T.axis.spatial(100, o * 32 + i)
                    T.where(i + o * 32 <= 100)
                    A[v] = 0.0  # found
                if i + 32 * o >= 100:
                    B[0, 0] = A[o * 32 + i - 100]
                else:
                    B[0, 0] = A[o * 32 + i]
    """),
    "padding": ("out-of-bounds", """
            for i in range(102):
                B[0, 0] = T.if_then_else(1 <= i and i < 101, A[i - 1], T.float32(0))
                B[0, 0] = T.if_then_else(i < 1 or i > 100, T.float32(0), A[i - 1])
                B[0, 0] = T.if_then_else(1 <= i, A[i - 1], T.float32(0))  # found
                B[0, 0] = A[T.min(i, 99)]
                if i < 100 and A[i] > 0.0:
                    B[0, 0] = 1.0
    """),
    "dependent-loop-bounds": ("out-of-bounds", """
            for i in range(100):
                for j in range(100 - i):
                    A[i + j] = 0.0
                for j in range(101 - i):
                    A[i + j] = 0.0  # found
                for j in range(i):
                    A[i - 1] = 0.0
    """),
    "vectors": ("out-of-bounds", """
            for i in range(25):
                A[i * 4 : i * 4 + 4] = T.Broadcast(T.float32(0), 4)
                A[i * 4 + 1 : i * 4 + 5] = T.Broadcast(T.float32(0), 4)  # found
    """),
    "match-buffer-regions": ("out-of-bounds", """
            for i in range(13):
                with T.block("tile"):
                    v = T.axis.spatial(13, i)
                    W = T.match_buffer(B[v * 8 : v * 8 + 8, 0:8], (8, 8), "float32")
                    W[3, 7] = 0.0
                    W[4, 7] = 0.0  # found
                    with T.block("row"):
                        R = T.match_buffer(W[4, 0:8], (8,), "float32")
                        A[0] = R[0]  # found
                        if v < 12:
                            A[0] = R[0]
    """),
    "threads": ("too-many-threads", """
            for b in T.thread_binding(4096, thread="blockIdx.x"):  # found
                for y in T.thread_binding(33, thread="threadIdx.y"):
                    for x in T.thread_binding(32, thread="threadIdx.x"):
                        A[0] = 0.0
            for b in T.thread_binding(4096, thread="blockIdx.x"):
                for x in T.thread_binding(1024, thread="threadIdx.x"):
                    A[0] = 0.0
                for x in T.thread_binding(1024, thread="threadIdx.x"):
                    A[0] = 0.0
    """),
    "launch-thread": ("too-many-threads", """
            x = T.launch_thread("threadIdx.x", 2048)  # found
            A[0] = 0.0
    """),
    "reductions": ("parallel-reduction", """
            for i in T.parallel(100):
                for k in range(8):
                    with T.block("serial_reduction"):
                        vi, vk = T.axis.remap("SR", [i, k])
                        A[vi] = A[vi] + B[vi, vk]
                for o in range(2):
                    for k in T.vectorized(4):
                        with T.block("vectorized_reduction"):
                            vi = T.axis.spatial(100, i)
                            vk = T.axis.reduce(8, o * 4 + k)  # found
                            A[vi] = A[vi] + B[vi, vk]
            for f in T.parallel(100):
                for k in range(8):
                    with T.block("loop_variable_cancels"):
                        vi = T.axis.spatial(100, (f * 8 + k) // 8)
                        vk = T.axis.reduce(8, (f * 8 + k) % 8)  # unknown
                        A[vi] = A[vi] + B[vi, vk]
            for f in T.parallel(4):
                for k in range(8):
                    with T.block("loop_variable_cancels_in_small_range"):
                        vk = T.axis.reduce(8, (f * 8 + k) % 8)
                        A[f] = A[f] + B[f, vk]
            for f in T.parallel(800):
                with T.block("fused"):
                    vi = T.axis.spatial(100, f // 8)
                    vk = T.axis.reduce(8, f % 8)  # found
                    A[vi] = A[vi] + B[vi, vk]
            for k in T.thread_binding(8, thread="threadIdx.x"):
                with T.block("across_threads"):
                    vk = T.axis.reduce(8, k)
                    A[0] = A[0] + B[0, vk]
    """),
    "barriers": ("divergent-barrier", """
            b = T.launch_thread("blockIdx.x", 4)
            x = T.launch_thread("threadIdx.x", 32)
            T.tvm_storage_sync("shared")
            if x < 16:
                T.tvm_storage_sync("shared")  # found
                T.tvm_storage_sync("warp")
            if b < 2:
                T.tvm_storage_sync("shared")
            if b * 32 + x < 64:
                T.tvm_storage_sync("shared")
            if A[x] > 0.0:
                T.tvm_storage_sync("shared")  # found
            for i in range(x):
                T.tvm_storage_sync("shared")  # found
    """),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_rule_reports_marked_lines(load_text, case):
    rule, body = CASES[case]
    assert_marked_findings(load_text, f"tir/{rule}", SIGNATURE + body, "kernel.py")


def test_data_dependent_access_is_unknown(load_text):
    body = """
            for i in range(100):
                A[I[i]] = 0.0
                if I[i] > 0:
                    A[i + 1] = 0.0"""
    audit = load_text(SIGNATURE + body, "kernel.py").audit("tir/out-of-bounds")
    assert not audit
    assert [finding.message for finding in audit.unknown] == ["2 of 4 accesses depend on run-time values"]


def test_load_finding_has_text_of_enclosing_statement(load_text):
    [finding] = load_text(SIGNATURE + "\n            A[0] = 1.0 + A[100]", "kernel.py").audit("tir/out-of-bounds")
    assert (finding.name, finding.text) == ("tir.load", "A[0] = 1.0 + A[100]")


def test_out_of_bounds_finding_reports_iteration(load_text):
    [finding] = load_text(SIGNATURE + CASES["predicates"][1], "kernel.py").audit("tir/out-of-bounds")
    assert finding.message == "writes A at index 100, whose size is 100, when o = 3, i = 4"


def test_range_analysis_matches_exhaustive_evaluation():
    rng = random.Random(1)
    x, y = Term("variable", (), 1), Term("variable", (), 2)
    operators = {name: getattr(operator, name) for name in ("add", "sub", "mul", "lt", "le", "eq", "ne")}
    operators |= {"min": min, "max": max, "and": lambda a, b: bool(a and b), "or": lambda a, b: bool(a or b)}
    constant_rhs_operators = {"floordiv": operator.floordiv, "floormod": operator.mod, "div": lambda a, b: int(a / b)}
    constant_rhs_operators |= {
        "mod": lambda a, b: a - b * int(a / b),
        "shift_right": operator.rshift,
        "bitwise_and": operator.and_,
    }

    def generate_term(depth):
        if not depth:
            return rng.choice([x, y, Term("const", (), rng.randint(-4, 6))])
        op = rng.choice([*operators, *constant_rhs_operators])
        rhs = Term("const", (), rng.randint(1, 5)) if op in constant_rhs_operators else generate_term(depth - 1)
        return Term(op, (generate_term(depth - 1), rhs), None)

    def evaluate_term(term, point):
        if not term.operands:
            return point.get(term, term.value)
        return (operators | constant_rhs_operators)[term.op](
            *(evaluate_term(operand, point) for operand in term.operands)
        )

    variable_ranges = {x: (-3, 4), y: (0, 5)}
    points = [{x: a, y: b} for a, b in itertools.product(range(-3, 5), range(6))]
    for _ in range(400):
        term = generate_term(3)
        low, high = compute_range(term, variable_ranges)
        assert all(low <= evaluate_term(term, point) <= high for point in points)
        conditions = [
            Term(rng.choice(["lt", "ge"]), (term, generate_term(0)), None),
            Term("gt", (term, generate_term(0)), None),
        ]
        operators |= {"ge": operator.ge, "gt": operator.gt}
        is_satisfiable = any(all(evaluate_term(condition, point) for condition in conditions) for point in points)
        expected = Satisfiability.SATISFIABLE if is_satisfiable else Satisfiability.UNSATISFIABLE
        assert solve_conditions(conditions, variable_ranges).status is expected
