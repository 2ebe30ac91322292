"""Each command on a small input, with and without the entire corpus in the database."""

import explorer
from benchmarks.harness import Harness

KERNEL, LOG = "examples/attention.ttgir", "examples/passes.log"
COMMANDS = {
    "stats": ("stats", KERNEL),
    "show": ("show", f"{KERNEL}:129"),
    "query --in": ("query", "--in", KERNEL, "MATCH (o:Op {name: 'arith.constant'}) RETURN o"),
    "slice": ("slice", f"{KERNEL}:129"),
    "path": ("path", "examples/attention.ttir:44", 83),
    "loops": ("loops", "examples/matmul.cf.mlir"),
    "calls": ("calls", "examples/longest.ttir"),
    "history": ("history", LOG, "--op", "scf.for"),
    "diff": ("diff", LOG, "--at", 4),
    "analyze flops": ("analyze", "flops", "examples/tir/mlp.py"),
    "analyze process-atomic": ("analyze", "process-atomic", "examples/tile/splitk"),
    "audit": ("audit", KERNEL),
}


def run_benchmarks(harness: Harness) -> None:
    baselines = {name: harness.time_explorer(*arguments, exit_codes=(0, 1)) for name, arguments in COMMANDS.items()}
    with explorer.connect(warn=lambda message: None) as graph:
        programs = list(graph.load_all(harness.corpus_directory, on_error=lambda error: None))
    size = f"{len(programs)} programs, {sum(program.info.ops for program in programs) / 1e6:.1f} million ops"
    for name, arguments in COMMANDS.items():
        result = harness.time_explorer(*arguments, exit_codes=(0, 1))
        harness.record_result(f"`{name}`, beside {size}", result, "Without them", baselines[name])
