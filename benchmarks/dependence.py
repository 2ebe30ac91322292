"""Growth of loads, slices and audits on shapes that are quadratic for a naive dependence analysis."""

from collections.abc import Iterator

from benchmarks.harness import Harness, Measurement

BUFFER = "memref<f32>"
SIZES = (300, 3000)


def generate_aliases(size: int) -> Iterator[str]:
    """Each pointer may refer to all earlier buffers."""
    yield f"func.func @f(%x: f32, %c: i1, %p0: {BUFFER}) {{"
    for index in range(size):
        yield f"%m{index} = memref.alloc() : {BUFFER}"
        yield f"%p{index + 1} = arith.select %c, %p{index}, %m{index} : {BUFFER}"
        yield f"memref.store %x, %p{index + 1}[] : {BUFFER}"
    yield "return\n}"


def generate_returns(size: int) -> Iterator[str]:
    yield f"func.func @f(%c: i1) {{\n%m = memref.alloc() : {BUFFER}"
    for index in range(size):
        yield f"cf.cond_br %c, ^exit{index}, ^next{index}\n^exit{index}:"
        yield f"memref.dealloc %m : {BUFFER}\nreturn\n^next{index}:"
    yield "return\n}"


def generate_calls(size: int) -> Iterator[str]:
    """Each call swaps its two arguments."""
    yield "func.func private @swap(%a: f32, %b: f32) -> (f32, f32) {\nreturn %b, %a : f32, f32\n}"
    yield "func.func @f(%a0: f32, %b0: f32) {"
    for index in range(size):
        yield f"%a{index + 1}, %b{index + 1} = call @swap(%a{index}, %b{index}) : (f32, f32) -> (f32, f32)"
    yield "return\n}"


def run_benchmarks(harness: Harness) -> None:
    shapes = {"chained selects": generate_aliases, "early returns": generate_returns, "chained calls": generate_calls}
    for shape, generate_lines in shapes.items():
        results: list[dict[str, Measurement]] = []
        for size in SIZES:
            path = harness.scratch_directory / "growth.mlir"
            path.write_text("\n".join(generate_lines(size)))
            results.append(
                {
                    "`load`": harness.time_load(path),
                    "`slice --forward`": harness.time_explorer("slice", f"{path}:@f", "--forward"),
                    "`audit`": harness.time_explorer("audit", path),
                }
            )
        for command, result in results[1].items():
            harness.record_result(f"{command}, {SIZES[1]:,} {shape}", result, f"{SIZES[0]}", results[0][command])
