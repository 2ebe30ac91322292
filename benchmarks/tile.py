"""Loading and checking a large PyPTO tile graph."""

from benchmarks.harness import Harness

_FILE_SUFFIX = "TENSOR_default_loop_1_Unroll1_PATH0_hiddenfunc0_5.json.xz"
BEFORE_SPLITK = f"tile/big_splitk_1k/Pass_14_SplitK/Before_014_SplitK_{_FILE_SUFFIX}"
AFTER_PARTITION = f"tile/big_splitk_1k/Pass_15_GraphPartition/After_015_GraphPartition_{_FILE_SUFFIX}"


def run_benchmarks(harness: Harness) -> None:
    dump, partitioned = harness.prepare_input(BEFORE_SPLITK), harness.prepare_input(AFTER_PARTITION)
    mlir = harness.prepare_input("large/train400.stablehlo.mlir.xz")
    mlir_load = harness.time_load(mlir)
    harness.remove_programs(mlir)
    result = harness.time_load(dump)
    harness.record_result("`load` a tile graph of 23,296 ops (47 MB)", result, "`load` train400.stablehlo", mlir_load)
    ls_baseline = harness.time_explorer("ls")
    result = harness.time_explorer("analyze", "process-atomic", dump)
    harness.record_result("`analyze process-atomic` on it", result, "`ls`", ls_baseline)
    harness.remove_programs(dump)
    result = harness.time_explorer("analyze", "process-atomic", partitioned, "--check", "pre")
    harness.record_result("The same, once it has 512 subgraphs", result, "`ls`", ls_baseline)
    harness.remove_programs(partitioned)
    directory = harness.prepare_input("tile/splitk_int8")
    harness.record_result("`load` a PyPTO output directory of 39 passes", harness.time_load(directory))
    harness.remove_programs(directory)
