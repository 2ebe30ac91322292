"""The traversal that slices and paths share, compared with networkx on random programs."""

import random

import networkx as nx
import pytest

from tests.support.dependence_programs import get_op_lines


@pytest.mark.parametrize("seed", range(4))
def test_slice_and_path_agree_with_networkx(load_text, seed):
    rng, expected = random.Random(seed), nx.DiGraph()
    lines, buffers = ["func.func @f() {"], [2, 3, 4]
    lines += [f"%v{line} = memref.alloc() : memref<f32>" for line in buffers]
    lines += [f"%v{line} = arith.constant 1.0 : f32" for line in (5, 6, 7)]
    values, last_stores = [5, 6, 7], {}
    for line in range(8, 70):
        lhs, rhs, buffer = rng.choice(values), rng.choice(values), rng.choice(buffers)
        text, edges = rng.choices(
            [
                (f"%v{line} = arith.addf %v{lhs}, %v{rhs} : f32", [(lhs, line), (rhs, line)]),
                (f"%v{line} = math.exp %v{lhs} : f32", [(lhs, line)]),
                (
                    f"%v{line} = memref.load %v{buffer}[] : memref<f32>",
                    [(buffer, line), (last_stores.get(buffer, buffer), line)],
                ),
                (f"memref.store %v{lhs}, %v{buffer}[] : memref<f32>", [(lhs, line), (buffer, line)]),
            ],
            weights=[6, 6, 2, 1],
        )[0]
        lines.append(text)
        expected.add_edges_from(edges)
        if text.startswith("%"):
            values.append(line)
        else:
            last_stores[buffer] = line
    program = load_text("\n".join([*lines, "}"]))
    for _ in range(8):
        start, end = rng.sample(sorted(expected), 2)
        assert get_op_lines(program.slice(start)) == sorted({start, *nx.ancestors(expected, start)})
        assert get_op_lines(program.slice(start, forward=True)) == sorted({start, *nx.descendants(expected, start)})
        allowed = expected.subgraph(
            node for node in expected if "math.exp" not in lines[node - 1] or node in (start, end)
        )
        result = program.path(start, end, avoid=["math.exp"])
        assert (result.answer == "yes") == nx.has_path(allowed, start, end)
        assert result.answer == "no" or nx.is_path(allowed, [step.line for step in result.steps])
