"""Tests of `analyze flops`. Each table is loaded as one module, with a function for each row."""

import random

import pytest

from tests.support.tir_scripts import EXAMPLES, FIXTURES, make_ir_module, make_prim_func, nest_statements

ADD = "A[0] = A[0] + A[1]\n"


def analyze_kernels(load_text, bodies, **options):
    program = load_text(make_ir_module(*(make_prim_func(body, f"f{n}") for n, body in enumerate(bodies))), "m.py")
    kernels_by_name = {kernel.function: kernel for kernel in program.analyze("flops", **options)[0].kernels}
    return [kernels_by_name[f"f{n}"] for n in range(len(bodies))]


def make_loop(extent, *body, name="i"):
    return nest_statements(f"for {name} in range({extent}):", *(body or [ADD]))


EXPECTED_ESTIMATES = {
    "A[m + 1] = A[m * 2] * A[0]": 1,
    "A[0] = T.exp(A[0] - A[1])": 1,
    "A[0] = A[0] * (1.0 / 2.0) * 1.0 + 0.0": 1,
    "A[0] = (A[0] + A[1]) * 0.0": 0,
    "A[0] = T.Mul(A[0], T.float32(1))": 1,
    "A[0] = -A[0]": 1,
    "P[0] = T.ceildiv(m, 4)": 3,
    "P[0] = T.abs(m)": 1,
    "A[0] = T.Select(A[0] + A[1] > 0.0, A[0] * A[1], H[0] * H[1] * H[2])": 3,
    "A[0] = T.if_then_else(m > 0, A[0] * A[1], A[0] * A[1])": 2,
    "T.evaluate(A[0] + A[1])": 0,
    "if 1 > 2:\n    " + ADD: 0,
    'tx = T.launch_thread("threadIdx.x", 32)\n' + ADD: 1,
    "A[0:4] = A[4:8] + T.Broadcast(A[0], 4)": None,
    ADD + "return 0": None,
    make_loop("n * 4"): 1,
    make_loop("m"): 2**31 - 1,
    make_loop("(m + 31) // 32"): 2**26,
    make_loop("P[0], P[1]"): 2**32 - 1,
    make_loop("T.min(n, 16)"): 16,
    make_loop("n % 16"): 15,
    make_loop("T.truncmod(m << 1, 16)"): 14,
    make_loop("T.BitwiseAnd(m, 7)"): 7,
    "P[0] = T.min(m, m)": 0,
    make_loop("0, 10, 2"): 10,
    make_loop(10, make_loop("i", name="j")): 90,
    make_loop(10, make_loop("i, 10", name="j")): 100,
    make_loop(10, make_loop("i, i + 3", name="j")): 30,
}


def test_estimate_matches_tvm(load_text):
    results = analyze_kernels(load_text, list(EXPECTED_ESTIMATES))
    assert dict(zip(EXPECTED_ESTIMATES, (kernel.flops for kernel in results), strict=True)) == EXPECTED_ESTIMATES
    assert all((kernel.flops is None) == bool(kernel.error) for kernel in results)


@pytest.mark.parametrize(("attribute", "expected_total"), [("5000", 5001), ("0", 1), ("2.5", None)])
def test_module_total_honors_estimated_flops(load_text, attribute, expected_total):
    annotated = make_prim_func(f'T.func_attr({{"estimated_flops": {attribute}}})\n{ADD}', "annotated")
    [result] = load_text(make_ir_module(annotated, make_prim_func(ADD)), "m.py").analyze("flops")
    assert (result.module_flops, result.flops, bool(result.error)) == (
        expected_total,
        {"annotated": 1, "main": 1},
        expected_total is None,
    )


THREAD_LOOP = nest_statements('for t in T.thread_binding(8, thread="threadIdx.x"):', "{}")
EXPECTED_EXACT_COUNTS = {
    make_loop("n", make_loop("m", name="j")): ("m*n", "exact"),
    make_loop("(n + 31) // 32", make_loop(32, nest_statements("if i * 32 + j < n:", ADD), name="j")): ("n", "exact"),
    make_loop("n", make_loop("i + 1", name="j")): ("(n**2 + n)//2", "exact"),
    nest_statements("if n == 3:", ADD) + nest_statements("elif n == 4:", ADD, ADD): (2, "at most"),
    make_loop("n - 2"): ("max(n - 2, 0)", "exact"),
    make_loop(
        6, make_loop(2, make_loop("j, 5", nest_statements("if i == k and -k // 3 == 0:", ADD), name="k"), name="j")
    ): (
        1,
        "exact",
    ),
    make_loop("0, 10, 3"): (4, "exact"),
    "size = m * 2\n" + make_loop("size"): ("2*m", "exact"),
    "A[0:4] = A[4:8] + A[0:4]": (4, "exact"),
    "A[0] = T.fma(A[0], A[1], T.exp(A[2]))": (3, "exact"),
    make_loop(8, "k: T.let[T.int32] = i * 2 + 1\nP[k] = P[k] * 3\n"): (8, "exact"),
    THREAD_LOOP.format(THREAD_LOOP.replace("\n", "\n    ").format(ADD)): (8, "exact"),
    make_loop("P[0], P[1]"): ("i_trips", "exact"),
    make_loop(8, nest_statements("if A[i] > 0.0:", ADD)): (8, "at most"),
    make_loop(8, nest_statements("if A[i] > 0.0:", ADD), nest_statements("else:", ADD)): (8, "exact"),
    make_loop(8, ADD, nest_statements("if A[i] > 0.0:", "break\n")): (8, "at most"),
    ADD + 'T.call_extern("int32", "cblas_sgemm", A.data)': (1, "at least"),
    make_loop("15, -1, -1"): (None, "unknown"),
    make_loop(8, nest_statements("if T.truncdiv(i - 4, 4) == 0:", ADD)): (7, "exact"),
    make_loop(8, nest_statements("if T.truncmod(i - 4, 3) < 0:", ADD)): (3, "exact"),
    make_loop(200, nest_statements('if T.Cast("int32", T.Cast("uint8", i)) < 10:', ADD)): (10, "exact"),
    make_loop(300, nest_statements('if T.Cast("int32", T.Cast("uint8", i)) < 10:', ADD)): (300, "at most"),
    make_loop("unknown_size"): (None, "unknown"),
    "x: T.int32\nx = x + 1\n" + make_loop("x"): ("i_trips + 1", "exact"),
}


def test_exact_count_matches_expected(load_text):
    results = [(kernel.true_flops, kernel.bound) for kernel in analyze_kernels(load_text, list(EXPECTED_EXACT_COUNTS))]
    assert dict(zip(EXPECTED_EXACT_COUNTS, results, strict=True)) == EXPECTED_EXACT_COUNTS


def generate_loop_nest(rng):
    def generate_index(names):
        terms = " + ".join(
            f"{name} * {rng.choice([1, 1, 2, 4, 6, -1])}" for name in rng.sample(names, rng.randint(1, len(names)))
        )
        return rng.choice([terms, terms, f"({terms}) // {rng.randint(2, 4)}", f"({terms}) % {rng.randint(2, 4)}"])

    def generate_comparison(names):
        left = generate_index(names)
        operator = rng.choice(["<", "<", "<=", ">=", "==", "!="])
        return f"{left} {operator} {rng.choice(['n', rng.randint(0, 12)])}"

    names, headers = [], []
    for name in "ijk"[: rng.randint(1, 3)]:
        outer = rng.choice(names or ["2"])
        extents = [4, 6, 2, "n", "(n + 3) // 4", f"{outer} + 1", f"{outer}, 5", f"T.min(4, n - {outer} * 4)", "1, 8, 3"]
        headers.append(f"for {name} in range({rng.choice(extents)}):")
        names.append(name)
    condition = rng.choice(
        [
            generate_comparison(names),
            f"{generate_comparison(names)} and {generate_comparison(names)}",
            f"{generate_comparison(names)} or {generate_comparison(names)}",
        ]
    )
    body = nest_statements(f"if {condition}:", ADD) + rng.choice(["", nest_statements("else:", ADD, ADD)])
    for header in reversed(headers):
        body = nest_statements(header, body)
    return body


def count_by_execution(body, n):
    """Return the number of additions, by executing `body` as Python with the size `n`."""
    variables = {"n": n, "count": 0}
    exec(body.replace(ADD, "count += 1\n").replace("T.min", "min"), variables)
    return variables["count"]


def test_exact_count_matches_execution_of_random_loop_nests(load_text):
    rng = random.Random(7)
    bodies = [generate_loop_nest(rng) for _ in range(80)]
    for body, kernel in zip(bodies, analyze_kernels(load_text, bodies, sizes={"n": 11}), strict=True):
        assert (kernel.true_flops, kernel.bound) == (count_by_execution(body, 11), "exact"), body
    symbolic_results = analyze_kernels(load_text, bodies)
    assert sum(kernel.bound == "exact" for kernel in symbolic_results) > 50
    for body, kernel in zip(bodies, symbolic_results, strict=True):
        for n in (1, 9, 20) if kernel.true_flops is not None else ():
            value, true_count = eval(str(kernel.true_flops), {"n": n}), count_by_execution(body, n)
            assert value == true_count if kernel.bound == "exact" else value >= true_count, body


@pytest.mark.parametrize(
    ("path", "expected_estimate", "expected_exact"),
    [
        pytest.param(FIXTURES / "sched_gpu_shared.v22.py", 2 * 128**3, 2 * 128**3, id="tiled-and-thread-bound"),
        pytest.param(EXAMPLES / "lowered_matmul.py", 256, 2 * 128**3, id="lowered-to-launch-thread"),
        pytest.param(EXAMPLES / "tiled_matmul.py", 2 * 112 * 128 * 64, 2 * 100 * 128 * 64, id="padded-tiles"),
        pytest.param(FIXTURES / "dlight_tensor_core.v27.py", 0, 2 * 256**3, id="tensor-cores"),
    ],
)
def test_scheduling_changes_only_tvm_estimate(graph, path, expected_estimate, expected_exact):
    [result] = graph.load(path).analyze("flops")
    assert (result.module_flops, result.true_module_flops) == (expected_estimate, expected_exact)


MODEL = """
@I.ir_module
class Module:
    @T.prim_func(private=True)
    def double(x: T.handle, y: T.handle):
        n = T.int64()
        X, Y = T.match_buffer(x, (n,)), T.match_buffer(y, (n,))
        for i in range(n):
            Y[i] = X[i] * 2.0

    @T.prim_func(private=True)
    def unused(X: T.Buffer((100,))):
        for i in range(100):
            X[i] = X[i] * 2.0

    @R.function(private=True)
    def twice(x: R.Tensor(("k",), "float32")):
        k = T.int64()
        y = R.call_tir(Module.double, (x,), out_sinfo=R.Tensor((k,), "float32"))
        return R.call_tir(Module.double, (y,), out_sinfo=R.Tensor((k,), "float32"))

    @R.function
    def main(a: R.Tensor(("tokens",), "float32"), b: R.Tensor((8,), "float32")):
        cls = Module
        c = cls.twice(a)
        d = cls.twice(b)
        return c, d
"""


def test_kernel_ranking_uses_call_counts_and_argument_sizes(cli, write_file):
    path = write_file(MODEL, "model.py")
    [result] = cli("analyze", "flops", path, "--format", "json").json
    ranking = [
        (kernel["function"], kernel["true_flops"], kernel["calls"], kernel["total"]) for kernel in result["kernels"]
    ]
    assert ranking == [("double", "n", 4, "2*tokens + 16"), ("unused", 100, 0, 0)]
    assert "One run of main: 2,016 (kernel calls: 4)" in cli("analyze", "flops", path, "--size", "tokens=1000").out


@pytest.mark.parametrize(
    ("value", "expected_bound", "expected_uncounted"),
    [
        ("R.reshape(d, (2, 4))", "exact", []),
        ("R.matmul(d, d)", "at least", ["relax.matmul"]),
        ('R.call_dps_packed("blas_dot", (d, d), out_sinfo=R.Tensor((), "float32"))', "at least", ["blas_dot"]),
    ],
)
def test_uncounted_ops_make_root_total_a_lower_bound(load_text, value, expected_bound, expected_uncounted):
    [result] = load_text(MODEL.replace("return c, d", f"e = {value}\n        return e"), "model.py").analyze("flops")
    assert [(run.true_flops, run.bound, run.uncounted) for run in result.runs] == [
        ("2*tokens + 16", expected_bound, expected_uncounted)
    ]


@pytest.mark.parametrize(
    ("size", "expected_message"), [("bacth=4", "Its sizes are: batch"), ("batch=-1", "non-negative integer")]
)
def test_invalid_size_is_rejected(cli, size, expected_message):
    command = cli("analyze", "flops", EXAMPLES / "mlp.py", "--size", size)
    assert (command.status, expected_message in command.err) == (2, True)
