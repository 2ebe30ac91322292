"""The rules of the two checks, and the construction of their findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# The pre-check applies rules 1 to 13 in this order. The post-check applies 2, 14 and 15.
RULE_TITLES = {
    1: "no cycle",
    2: "inputs need an output",
    3: "a matmul has one output",
    4: "a matmul's output is in L0C and is read",
    5: "REDUCE_ACC has an input",
    6: "REDUCE_ACC has one output",
    7: "REDUCE_ACC works in DDR",
    8: "ATOMIC_RMW has an input",
    9: "ATOMIC_RMW works in DDR",
    10: "ATOMIC_RMW's output has the input's rank or more",
    11: "ATOMIC_RMW's output is no smaller than its input",
    12: "ATOMIC_RMW has an assemble attribute",
    13: "ATOMIC_RMW's offset is not negative",
    14: "no REDUCE_ACC remains",
    15: "no ATOMIC_RMW remains",
}


@dataclass(frozen=True)
class CycleStep:
    """One op of a cycle, and the tensor through which it depends on the previous step. The first follows the last."""

    op: int
    opcode: str
    loc: str | None
    tensor: int
    subgraph: int | None = None


@dataclass(frozen=True)
class ProcessAtomicFinding:
    """One violation of a rule.

    `op` and `tensor` are magics, or None if the rule concerns none. `loc` is the op's location in the kernel's source,
    if the dump has it.
    """

    rule: int
    op: int | None
    tensor: int | None
    message: str
    title: str
    expected: str
    found: str
    function: str
    opcode: str | None = None
    loc: str | None = None
    cycle: list[CycleStep] | None = None


def make_op_finding(
    function: str, op: int, opcode: str, loc: str | None, violation: Sequence[Any]
) -> ProcessAtomicFinding:
    """Return the finding for a `violation` from pre_check.cypher or post_check.cypher."""
    rule, kind, tensor, *values = violation
    expected, actual = _format_expected_and_actual(kind, tensor, values)
    message = f"{opcode} {op}: expected {expected}, found {actual}"
    return ProcessAtomicFinding(rule, op, tensor, message, RULE_TITLES[rule], expected, actual, function, opcode, loc)


def make_missing_outcast_finding(function: str, incast_count: int) -> ProcessAtomicFinding:
    expected, actual = "an outcast", f"{incast_count} incast{'s' * (incast_count != 1)} and no outcast"
    return ProcessAtomicFinding(
        2, None, None, f"expected {expected}, found {actual}", RULE_TITLES[2], expected, actual, function
    )


def make_cycle_finding(function: str, cycle: list[CycleStep]) -> ProcessAtomicFinding:
    first = cycle[0]
    if first.subgraph is None:
        expected, labels = "no cycle of ops", [f"{step.opcode} {step.op}" for step in cycle]
    else:
        expected, labels = "no cycle of subgraphs", [f"subgraph {step.subgraph}" for step in cycle]
    edges = [f" -> %{step.tensor} -> {label}" for step, label in zip(cycle, labels, strict=True)]
    actual = "".join([labels[0], *edges[1:], edges[0]])
    message = f"expected {expected}, found {actual}"
    return ProcessAtomicFinding(
        1, first.op, first.tensor, message, RULE_TITLES[1], expected, actual, function, first.opcode, first.loc, cycle
    )


def _format_expected_and_actual(kind: str, tensor: int | None, values: list[Any]) -> tuple[str, str]:
    match kind, values:
        case "outputs", [output_count]:
            return "exactly one output", str(output_count or "none")
        case "no input" | "no output", []:
            return f"an {kind.removeprefix('no ')}", "none"
        case "unread", []:
            return f"an op that reads output tensor {tensor}", "none"
        case "output not in L0C" | "output not in DDR" | "input not in DDR", [space]:
            role, expected_space = kind.split()[0], "L0C" if kind.endswith("L0C") else "DEVICE_DDR"
            return f"{role} tensor {tensor} in {expected_space}", f"it in {space}" if space else "no memory type"
        case "rank", [output_shape, input_shape]:
            return f"output tensor {tensor} to have rank {len(input_shape)} or more", f"rank {len(output_shape)}"
        case "smaller", [output_shape, input_shape]:
            sizes = zip(output_shape, input_shape, strict=False)
            is_dynamic = any(output_size == -1 and output_size < input_size for output_size, input_size in sizes)
            explanation = " (PyPTO compares a dynamic size as -1)" if is_dynamic else ""
            return f"output tensor {tensor} to be at least {input_shape}", f"{output_shape}{explanation}"
        case "layout", [layout]:
            actual = {None: "none", "unknown": "an unknown layout"}.get(layout, f"the {layout} layout")
            return "an `attr` in the assemble layout", actual
        case "offset", [offset]:
            return "no negative offset", str(offset)
        case "remains", []:
            return "the pass to remove it", "it still there"
    raise AssertionError(f"unexpected violation {kind!r} with values {values!r}")
