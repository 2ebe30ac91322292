"""The three MLIR analyses on generated call graphs: a long chain, and a random graph."""

import random

from benchmarks.harness import Harness

FUNCTION_COUNTS = (1_000, 10_000)
_KERNEL_ATTRIBUTES = " attributes {cuf.proc_attr = #cuf.cuda_proc<global>}"
_CALL_OPS_BY_ANALYSIS = {"dispatchability": "func.call", "device-copies": "fir.call"}


def generate_chain(function_count: int) -> list[list[int]]:
    """Return the callee indices of each function, in a chain."""
    return [[index + 1] for index in range(function_count - 1)] + [[]]


def generate_random_graph(function_count: int) -> list[list[int]]:
    """Return the callee indices of each function. One in a hundred is a leaf, and the others have three callees."""
    rng = random.Random(0)
    return [rng.choices(range(function_count), k=0 if index % 100 == 99 else 3) for index in range(function_count)]


def format_module(call_graph: list[list[int]], call_op: str) -> str:
    """Return MLIR whose first function is a CUDA kernel. Leaf functions allocate, so they are not dispatchable."""
    lines = []
    for index, callees in enumerate(call_graph):
        body = [f"  {call_op} @f{callee}() : () -> ()" for callee in callees]
        body = body or ["  %m = memref.alloc() : memref<f32>"]
        attributes = _KERNEL_ATTRIBUTES if index == 0 else ""
        lines += [f"func.func @f{index}(){attributes} {{", *body, "  return", "}"]
    return "\n".join(lines) + "\n"


def run_benchmarks(harness: Harness) -> None:
    generators = {"in a chain": generate_chain, "at random": generate_random_graph}
    for analysis, call_op in _CALL_OPS_BY_ANALYSIS.items():
        for shape, generate_call_graph in generators.items():
            is_chain = generate_call_graph is generate_chain
            for function_count in FUNCTION_COUNTS:
                path = harness.scratch_directory / f"{analysis}-{generate_call_graph.__name__}-{function_count}.mlir"
                path.write_text(format_module(generate_call_graph(function_count), call_op))
                label = f"{function_count:,} functions {shape}"
                command = ("analyze", analysis, path, "--format", "json")
                # In a random graph, the functions' first calls may form a cycle, on which dispatchability fails.
                harness.record_result(f"{analysis}, {label}", harness.time_explorer(*command, exit_codes=(0, 1)))
                if function_count == FUNCTION_COUNTS[-1] and (is_chain or analysis == "device-copies"):
                    result = harness.time_explorer(*command, "--apply", harness.scratch_directory / "applied.mlir")
                    harness.record_result(f"{analysis} --apply, {label}", result)
                if function_count == FUNCTION_COUNTS[-1] and is_chain and analysis == "dispatchability":
                    result = harness.time_explorer("analyze", "kernel-fallback", path)
                    harness.record_result(f"kernel-fallback, {label}", result)
                harness.remove_programs(path)
