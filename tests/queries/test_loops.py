"""Structured loops, control-flow loops, recursion and dependence cycles."""

import random

import networkx as nx
import pytest

from tests.support.corpus import build_case_commands, load_corpus_cases

CONSTANTS = "".join(f"%c{value} = arith.constant {value} : index\n" for value in (-1, 0, 1, 3, 10))
ACC_LOOP = (
    "acc.loop control(%i : index, %j : index) = (%c1, %c1 : index, index) to (%c3, %c10 : index, index)"
    " step (%c1, %c1 : index, index) {{\n}} attributes {{inclusiveUpperbound = array<i1: {}>}}"
)


@pytest.mark.parametrize(
    ("loop", "expected_trip_count"),
    [
        ("scf.for %i = %c0 to %c10 step %c3 {\n}", 4),
        ("scf.for %i = %c10 to %c0 step %c1 {\n}", 0),
        ("scf.for %i = %c0 to %n step %c1 {\n}", None),
        ('"scf.for"(%c1, %c10, %c3) ({\n^bb0(%i: index):\n}) : (index, index, index) -> ()', 3),
        ("scf.parallel (%i, %j) = (%c0, %c0) to (%c3, %c10) step (%c1, %c1) {\n}", 30),
        ("scf.forall (%i, %j) in (4, %c3) {\n}", 12),
        ("affine.for %i = 2 to 9 step 2 {\n}", 4),
        ("affine.for %i = 0 to %c10 {\n}", 10),
        ("affine.for %i = 0 to min affine_map<()[s] -> (s, 8)>()[%n] {\n}", None),
        ("affine.for %i = 0 to affine_map<(d) -> (d + 1)>(%c3) {\n}", None),
        (
            '"affine.for"() <{lowerBoundMap = affine_map<() -> (0)>, step = 1 : index,'
            " upperBoundMap = affine_map<() -> (7)>}> ({\n^bb0(%i: index):\n}) : () -> ()",
            7,
        ),
        ("fir.do_loop %i = %c1 to %c10 step %c1 {\n}", 10),
        ("fir.do_loop %i = %c10 to %c1 step %c-1 {\n}", 10),
        ("omp.loop_nest (%i) : index = (%c1) to (%c10) step (%c1) {\n}", 9),
        ("omp.loop_nest (%i) : index = (%c1) to (%c10) inclusive step (%c1) {\n}", 10),
        ('"omp.loop_nest"(%c1, %c1, %c3, %c10, %c1, %c1) <{loop_inclusive}> ({\n}) : () -> ()', 30),
        (ACC_LOOP.format("true, true"), 30),
        (ACC_LOOP.format("false, false"), 18),
        (ACC_LOOP.format("true, false"), None),
        ("scf.while : () -> () {\n} do {\n}", None),
        ("%one = arith.constant 1 : i8\n%top = arith.constant 200 : i8\nscf.for %i = %one to %top step %one {\n}", 0),
    ],
)
def test_structured_loop_has_expected_trip_count(load_text, loop, expected_trip_count):
    [result] = load_text(f"func.func @f(%n: index) {{\n{CONSTANTS}{loop}\n}}").loops().structured
    assert result.trip_count == expected_trip_count


def test_private_buffer_is_neither_induction_variable_nor_carried(load_text):
    loop = "fir.do_concurrent.loop (%i) = (%c1) to (%c3) step (%c1) local(@p %m -> %private : !fir.ref<f32>) {\n}"
    [result] = load_text(f"func.func @f(%m: !fir.ref<f32>) {{\n{CONSTANTS}{loop}\n}}").loops().structured
    assert (result.variable, result.carried, result.trip_count) == ("%i", 0, 3)


def test_iterate_while_carries_flag_but_not_induction_variable(load_text):
    loop = """%r:2 = fir.iterate_while (%i = %c1 to %c3 step %c1) and (%go = %ok) iter_args(%sum = %x) -> (f32) {
      fir.result %go, %sum : i1, f32
    }"""
    [result] = load_text(f"func.func @f(%ok: i1, %x: f32) {{\n{CONSTANTS}{loop}\n}}").loops().structured
    assert (result.variable, result.carried) == ("%i", 2)


def test_depth_includes_irreducible_control_flow_loop(load_text):
    loops = load_text("""
        func.func @f(%c: i1) {
          affine.for %i = 0 to 4 {
            scf.execute_region {
              cf.cond_br %c, ^a, ^b
            ^a:
              affine.for %j = 0 to 4 {
              }
              cf.br ^b
            ^b:
              cf.cond_br %c, ^a, ^out
            ^out:
              scf.yield
            }
          }
        }""").loops()
    assert [(loop.line, loop.depth) for loop in loops.structured] == [(2, 1), (6, 3)]
    assert [(loop.headers, loop.depth, loop.irreducible) for loop in loops.control_flow] == [(["^a", "^b"], 2, True)]


def test_loop_carried_value_is_not_dependence_cycle(load_text):
    loops = load_text("""
        func.func @f(%n: index, %x: f32) {
          %r = scf.for %i = %n to %n step %n iter_args(%sum = %x) -> f32 {
            %more = math.exp %sum : f32
            scf.yield %more : f32
          }
          %a = math.exp %b : f32
          %b = math.log %a : f32
          %self = math.sin %self : f32
        }""").loops()
    assert [[op.line for op in cycle.witness] for cycle in loops.dependence_cycles] == [[6, 7], [8]]


def generate_random_graph(seed, node_count=60):
    rng = random.Random(seed)
    graph = nx.gnm_random_graph(node_count, int(node_count * rng.uniform(0.9, 1.6)), seed, directed=True)
    graph.add_edge(*[rng.randrange(node_count)] * 2)
    return graph


def find_cyclic_components(graph):
    return [members for members in nx.strongly_connected_components(graph) if graph.subgraph(members).number_of_edges()]


def parse_indices(function_names):
    return [int(name[1:]) for name in function_names]


def is_cycle(graph, nodes):
    return nx.is_path(graph, [*nodes, nodes[0]])


@pytest.mark.parametrize("seed", range(5))
def test_recursion_and_reachability_agree_with_networkx(load_text, seed):
    expected = generate_random_graph(seed)
    calls = {caller: "".join(f"call @f{callee}() : () -> ()\n" for callee in expected[caller]) for caller in expected}
    program = load_text("".join(f"func.func @f{caller}() {{\n{text}return\n}}\n" for caller, text in calls.items()))
    recursions = program.loops().recursion
    assert sorted(sorted(parse_indices(recursion.members)) for recursion in recursions) == sorted(
        map(sorted, find_cyclic_components(expected))
    )
    assert all(is_cycle(expected, parse_indices(recursion.witness)) for recursion in recursions)
    reached = parse_indices(function.name for function in program.reachability(["f0", "f1"]) if function.reachable)
    assert set(reached) == {0, 1} | nx.descendants(expected, 0) | nx.descendants(expected, 1)


@pytest.mark.parametrize("seed", range(5, 10))
def test_dependence_cycles_agree_with_networkx(load_text, seed):
    expected = generate_random_graph(seed)
    ops = "".join(
        f"%v{node} = x.op {', '.join(f'%v{source}' for source in expected.pred[node])} : i1\n"
        for node in sorted(expected)
    )
    # Half of the programs consist of module-level ops, each of which is a separate unit.
    cycles = (
        load_text(f"func.func @f() {{\n{ops}}}" if seed % 2 else f"// no function\n{ops}").loops().dependence_cycles
    )
    assert sorted([op.line - 2 for op in cycle.members] for cycle in cycles) == sorted(
        map(sorted, find_cyclic_components(expected))
    )
    assert all(is_cycle(expected, [op.line - 2 for op in cycle.witness]) for cycle in cycles)


@pytest.mark.parametrize("seed", range(10, 15))
def test_loop_nests_agree_with_networkx(load_text, seed):
    expected = generate_random_graph(seed, 30)
    expected.add_edges_from((node, node + 1) for node in range(0, 29, 2))
    blocks = "".join(
        f"^b{node}:\nx.jump [{', '.join(f'^b{successor}' for successor in expected[node])}]\n"
        for node in sorted(expected)
    )
    loops = load_text(f"func.func @f() {{\ncf.br ^b0\n{blocks}}}").loops().control_flow

    def iter_loop_nest(nodes, depth):
        for members in find_cyclic_components(expected.subgraph(nodes)):
            headers = {node for node in members if node == 0 or set(expected.pred[node]) - members} or {min(members)}
            yield depth, [f"^b{node}" for node in sorted(members)]
            yield from iter_loop_nest(members - headers, depth + 1)

    assert sorted((loop.depth, loop.blocks) for loop in loops) == sorted(iter_loop_nest(expected, 1))


@pytest.mark.parametrize("case", load_corpus_cases("loops", "mlir/"))
def test_loops_match_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    rows, expected = cli(*command).json, case["answer"]
    if "recursion" in expected:
        assert sorted(row["members"] for row in rows if row["form"] == "recursion") == expected["recursion"]
        return
    expected_loops, form = (
        (expected["loops"], "structured") if "loops" in expected else (expected["cfg_loops"], "control-flow")
    )
    functions = {loop["function"] for loop in expected_loops}
    actual_loops = [row for row in rows if row["form"] == form and row["function"] in functions]
    assert [{key: row[key] for key in expected_loops[0]} for row in actual_loops] == expected_loops
