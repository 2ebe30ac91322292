"""Paths and slices, compared with the flows that executing random programs shows."""

from itertools import product

import pytest

from tests.support.dependence_programs import get_op_lines
from tests.support.random_programs import RandomProgram


@pytest.mark.parametrize("is_described", [True, False], ids=["described", "undescribed"])
@pytest.mark.parametrize("seed", range(10))
def test_observed_flow_is_never_denied(load_text, seed, is_described):
    source = RandomProgram(seed, is_described=is_described)
    program, flows = load_text(source.text), source.observe_flows()
    answers = {pair: program.path(*pair).answer for pair in product(source.input_lines, source.output_lines)}
    assert {pair for pair in flows if answers[pair] == "no"} == set()
    # Both directions of slicing use their own summaries, and must agree with the paths.
    reachable = {pair for pair, answer in answers.items() if answer != "no"}
    backward = {(start, end) for end in source.output_lines for start in get_op_lines(program.slice(end))}
    forward = {(start, end) for start in source.input_lines for end in get_op_lines(program.slice(start, forward=True))}
    assert (backward & answers.keys(), forward & answers.keys()) == (reachable, reachable)


def test_random_programs_have_flows_and_independent_pairs():
    counts = [len(RandomProgram(seed, is_described=True).observe_flows()) for seed in range(10)]
    assert 20 < sum(counts) < 120
