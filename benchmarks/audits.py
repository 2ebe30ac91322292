"""`audit` on a small kernel and on a large program."""

from benchmarks.harness import SMALL_KERNEL, Harness

LARGE_INPUTS = ("large/train400.linalg.mlir.xz", "large/train400.stablehlo.mlir.xz")
MLIR_QUERY_MATCHER = 'match hasOpName("builtin.unrealized_conversion_cast")'


def run_benchmarks(harness: Harness) -> None:
    kernel, large_files = harness.prepare_input(SMALL_KERNEL), [harness.prepare_input(name) for name in LARGE_INPUTS]
    for path in large_files:
        harness.remove_programs(path)
    baseline = harness.time_explorer("audit", kernel, exit_codes=(0, 1))
    harness.time_explorer("load", *large_files, run_count=1)
    result = harness.time_explorer("audit", kernel, exit_codes=(0, 1))
    harness.record_result("`audit` a kernel, with both train400 programs loaded", result, "Without them", baseline)
    result = harness.time_explorer("audit", large_files[0], "--rules", "mlir")
    for path in large_files:
        harness.remove_programs(path)
    mlir_query = harness.find_executable("mlir-query", "mlir-query-22")
    baseline = harness.time_command(mlir_query, large_files[0], "-c", MLIR_QUERY_MATCHER)
    harness.record_result("The mlir pack on a loaded train400.linalg", result, "One mlir-query match", baseline)
