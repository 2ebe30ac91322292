"""Queries on a loaded program. The baselines are MLIR's tools, which parse the file on every run."""

import statistics
import time
from collections.abc import Callable

import explorer
from benchmarks.harness import Harness, Measurement

MATCH_QUERY = "MATCH (o:Op {name: 'math.rsqrt'}) RETURN o"
# An updated weight depends on the entire forward pass, and on the backward pass down to its layer.
UPDATED_WEIGHT_QUERY = """
MATCH (:Function {name: 'main'})-[:CONTAINS*2]->(:Op {role: 'return'})<-[:FLOWS_TO {operand: 900}]-(o)
RETURN o
"""


def run_benchmarks(harness: Harness) -> None:
    linalg, stablehlo = (harness.prepare_input(f"large/train400.{name}.mlir.xz") for name in ("linalg", "stablehlo"))
    mlir_query = harness.find_executable("mlir-query", "mlir-query-22")
    match_baseline = harness.time_command(mlir_query, linalg, "-c", 'm hasOpName("math.rsqrt")')
    mlir_opt = harness.find_executable("mlir-opt", "mlir-opt-22")
    stats_baseline = harness.time_command(mlir_opt, linalg, "--print-op-stats", "-o", harness.scratch_directory / "out")

    result = harness.time_load(linalg, run_count=1)
    harness.record_result("`load` train400.linalg (32 MB)", result, "`mlir-query`, one match", match_baseline)
    result = harness.time_explorer("query", "--in", linalg, MATCH_QUERY)
    harness.record_result("One match in it", result, "`mlir-query`", match_baseline)
    result = harness.time_explorer("stats", linalg)
    harness.record_result("`stats`", result, "`mlir-opt --print-op-stats`", stats_baseline)
    result = harness.time_explorer("loops", linalg)
    harness.record_result("`loops`", result, "`mlir-query`, one match", match_baseline)
    with explorer.connect() as graph:
        program = graph.program(linalg)
        result = _time_call(lambda: program.query(MATCH_QUERY))
        harness.record_result("One match, through the API", result, "`mlir-query`", match_baseline)
        result = _time_call(program.stats)
        harness.record_result("`stats`, through the API", result, "`mlir-opt --print-op-stats`", stats_baseline)
        stablehlo_program = graph.load(stablehlo)
        _benchmark_slice_and_path(harness, stablehlo_program, match_baseline)
        graph.remove(stablehlo_program.name)
    harness.remove_programs(linalg)
    _benchmark_loops(harness)


def _benchmark_slice_and_path(harness: Harness, program: explorer.Program, baseline: Measurement) -> None:
    line = program.query(UPDATED_WEIGHT_QUERY)[0]["o"]["line"]
    node_count = len(program.slice(line).steps)
    baseline_label = "`mlir-query`, one match in train400.linalg"
    result = harness.time_explorer("slice", f"{program.name}:{line}")
    harness.record_result(f"`slice` of {node_count:,} nodes in train400.stablehlo", result, baseline_label, baseline)
    result = harness.time_explorer("path", f"{program.name}:3", line)
    harness.record_result("`path` across it", result, baseline_label, baseline)


def _benchmark_loops(harness: Harness) -> None:
    blocks = "".join(f"^a{n}:\ncf.cond_br %c, ^a{n}, ^a{n + 1}\n" for n in range(5000))
    # Each of these uses precedes its definition, but is not on a cycle.
    uses = "".join(f"%u{n} = x.op %d{n} : i1\n" for n in range(500))
    chain = "".join(f"%v{n + 1} = x.op %v{n}, %u{n % 500} : i1\n" for n in range(20_000))
    definitions = "".join(f"%d{n} = x.op %v0 : i1\n" for n in range(500))
    sources = {
        "5,000 structured loops": "func.func @f() {\n" + "affine.for %i = 0 to 4 {\n}\n" * 5000 + "}",
        "5,000 loops of branches": f"func.func @f(%c: i1) {{\ncf.br ^a0\n{blocks}^a5000:\nreturn\n}}",
        "500 back edges on no cycle, across 20,000 ops": f"func.func @f(%v0: i1) {{\n{uses}{chain}{definitions}}}",
    }
    for label, source in sources.items():
        path = harness.scratch_directory / "loops.mlir"
        path.write_text(source)
        harness.record_result(f"`loops` with {label}", harness.time_explorer("loops", path))


def _time_call(function: Callable[[], object]) -> Measurement:
    """Return the median time of 21 calls."""
    samples = []
    for _ in range(21):
        start_time = time.perf_counter()
        function()
        samples.append(time.perf_counter() - start_time)
    return Measurement(statistics.median(samples))
