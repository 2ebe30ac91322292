"""Loading and querying a pass log of 157 MB and 8,348 dumps."""

from benchmarks.harness import Harness


def run_benchmarks(harness: Harness) -> None:
    log, model = (
        harness.prepare_input("large/train2.iree-after-all.log.xz"),
        harness.prepare_input("large/train400.stablehlo.mlir.xz"),
    )
    model_load = harness.time_load(model)
    harness.remove_programs(model)
    log_load = harness.time_load(log, run_count=1)
    harness.record_result("`load` the 157 MB log", log_load, "`load` train400.stablehlo", model_load)
    ls_baseline = harness.time_explorer("ls")
    for label, arguments in {
        "`history --op` on it": ("history", log.name, "--op", "linalg.softmax"),
        "`history --type`": ("history", log.name, "--type", "f16"),
        "`stats --at`": ("stats", log.name, "--at", 1222),
        "`diff --at`": ("diff", log.name, "--at", 1222),
    }.items():
        harness.record_result(label, harness.time_explorer(*arguments), "`explorer ls`", ls_baseline)
    harness.record_result("`rm` it", harness.run_explorer("rm", log.name), "`explorer ls`", ls_baseline)
    harness.remove_programs(log)
