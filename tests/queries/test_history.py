"""Histories of counts, and the passes that they blame."""

import pytest

from explorer import QuestionError
from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.pass_logs import F_BAD, G_BAD, F, G, build_function, build_log, build_module

CALL = "call @g() : () -> ()"


def list_pass_counts(program, **options):
    return [(change.pass_, change.count) for change in program.history(**options or {"op": "x.bad"}).changes]


@pytest.mark.parametrize(
    ("dumps", "expected"),
    [
        pytest.param(
            [
                ("After A", build_module(F, G)),
                ("After B", F_BAD),
                ("After B", G_BAD),
                ("After C", F),
                ("After D", build_module(F, G)),
            ],
            [("B", 1), ("B", 2), ("C", 1), ("D", 0)],
            id="counts are for the whole program",
        ),
        pytest.param(
            [("After A", F), ("After A", G_BAD), ("After B", build_module(F, G_BAD, build_function("h", "bad")))],
            [(None, 1), (None, 2)],
            id="an incomplete first module blames no pass",
        ),
        pytest.param(
            [
                ("Before A", build_module(F, G)),
                ("Before B", F_BAD),
                ("Before B", G),
                ("Before C", build_module(F_BAD, G_BAD)),
                ("Before D", build_module(F, G)),
            ],
            [("A", 1), ("B", 2), ("C", 0)],
            id="a before-dump shows the changes of the previous pass",
        ),
        pytest.param(
            [
                ("Before Outer", build_module(F)),
                ("Before Inner", F_BAD),
                ("After Inner", F),
                ("After Outer", build_module(F)),
            ],
            [("Outer", 1), ("Inner", 0)],
            id="between a pass's before-dump and after-dump",
        ),
        pytest.param(
            [
                ("Before A", build_module(F)),
                ("After A", build_module(F)),
                ("Before Z", build_module(F_BAD)),
                ("After Z", build_module(F_BAD)),
            ],
            [(None, 1)],
            id="a pass that the log omits",
        ),
        pytest.param(
            [
                ("After A", build_module(F)),
                ("After OpPipelineAdaptorPass", build_module(F_BAD)),
                ("After Lower", build_module(F_BAD)),
            ],
            [("Lower", 1)],
            id="an adaptor changes nothing itself",
        ),
        pytest.param(
            [
                ("After A", build_module(build_function("f", CALL), G_BAD)),
                ("After Canonicalizer", build_function("f", "ok", "bad")),
                ("After Inliner", build_module(F_BAD, G_BAD)),
            ],
            [(None, 1), ("Inliner", 2)],
            id="inlining shows first in the inliner's canonicalizer",
        ),
        pytest.param(
            [("After A", build_module(F_BAD)), ("After Canonicalizer", F), ("After Inliner", build_module(F))],
            [(None, 1), ("Canonicalizer", 0)],
            id="a canonicalizer is blamed if nothing was inlined",
        ),
        pytest.param(
            [
                ("After A ('builtin.module' operation)", build_module(F, G)),
                ("After Inner ('func.func' operation: @f)", build_module(F, G_BAD)),
                ("After Outer ('builtin.module' operation)", build_module(F, G_BAD)),
            ],
            [("Outer", 1)],
            id="a pass on one function doesn't change another",
        ),
        pytest.param(
            [
                ("After A", build_module(F_BAD, header="module @main")),
                ("After Side", build_module(build_function("eval", "ok"), header="module attributes {iree.consteval}")),
                ("After SideToo", build_function("eval")),
                ("After Fold", build_module(F_BAD, header="module @main")),
            ],
            [(None, 1)],
            id="a side compilation removes nothing",
        ),
        pytest.param(
            [
                ("After A", build_module(F_BAD)),
                ("After B", build_module(F_BAD)),
                ("After A", build_module(G)),
                ("After B", build_module(G_BAD)),
            ],
            [(None, 1), ("B", 1)],
            id="the next program in the same log",
        ),
        pytest.param(
            [("After A", build_module(F_BAD)), ("After Rename", build_module(G))],
            [(None, 1), ("Rename", 0)],
            id="a pass that renames everything",
        ),
        pytest.param(
            [("After A", build_module(F_BAD, G)), ("After Outline", build_module(F, G_BAD))],
            [(None, 1)],
            id="a move between functions is not a change",
        ),
        pytest.param(
            [
                ("After A", build_module(build_module(F, header="module @a"), build_module(F, header="module @b"))),
                *[("After Add", F_BAD), ("After Keep", F_BAD)] * 2,
                (
                    "After End",
                    build_module(build_module(F_BAD, header="module @a"), build_module(F_BAD, header="module @b")),
                ),
            ],
            [("Add", 1), ("Add", 2)],
            id="identical functions of one name",
        ),
        pytest.param(
            [
                *[("After Keep", F), ("After Add", F_BAD)] * 2,
                (
                    "After End",
                    build_module(build_module(F_BAD, header="module @a"), build_module(F_BAD, header="module @b")),
                ),
            ],
            [("Add", 1), ("Add", 2)],
            id="functions of one name before any whole dump",
        ),
        pytest.param(
            [("After A", build_module(F_BAD)), ("After Lower", build_module(F))] * 2,
            [(None, 1), ("Lower", 0)] * 2,
            id="the same kernel compiled again",
        ),
        pytest.param(
            [("After A", F_BAD), ("After Lower", F), ("After End", build_module(F))] * 2,
            [(None, 1), ("Lower", 0)] * 2,
            id="the next input of a pipeline that begins on functions",
        ),
        pytest.param(
            [
                ("After A", build_module(F_BAD)),
                ("After Lower", build_module(F)),
                ("After A", build_module(F_BAD)),
                ("After B", build_module(F)),
            ],
            [(None, 1), ("Lower", 0), ("A", 1), ("B", 0)],
            id="the first pass runs again and reintroduces an op",
        ),
        pytest.param(
            [("After Clean", build_module(F)), ("After Add", build_module(F_BAD))] * 2,
            [("Add", 1), ("Clean", 0), ("Add", 1)],
            id="passes that repeat on one input",
        ),
    ],
)
def test_history_blames_expected_pass(load_text, dumps, expected):
    assert list_pass_counts(load_text(build_log(*dumps))) == expected


@pytest.mark.parametrize(
    ("dumps", "expected_alternative"),
    [
        pytest.param([("After A", build_module(F_BAD)), ("After A", build_module(F))], "the next input", id="one pass"),
        pytest.param([("After A", F_BAD), ("After A", F)], "the next input", id="one pass on functions"),
        pytest.param(
            [("After A", F_BAD), ("After B", F_BAD), ("After A", F), ("After B", F)], "the next input", id="two passes"
        ),
        pytest.param([("After A", F_BAD), ("After B", F_BAD), ("After A", F)], None, id="only the first pass repeats"),
        pytest.param(
            [
                (f"After {name} ('func.func' operation: @{target})", build_module(F, G if target == "g" else G_BAD))
                for target in "fg"
                for name in "AB"
            ],
            None,
            id="the same passes on the next function",
        ),
    ],
)
def test_repeated_pass_sequence_may_be_next_input_chunk(load_text, dumps, expected_alternative):
    removed = load_text(build_log(*dumps)).history(op="x.bad").finally_removed
    assert (removed.pass_, removed.also) == ("A", expected_alternative)


def test_history_counts_type_query_and_function(load_text):
    wide = build_function("f", "ok").replace("x.ok", "%0 = x.ok : tensor<?xf64>")
    program = load_text(
        build_log(("After A", build_module(F, G)), ("After Widen", wide), ("After Insert", G_BAD), ("After Z", F))
    )
    assert (
        list_pass_counts(program, type="f64")
        == list_pass_counts(program, type="tensor<?x*>")
        == [("Widen", 1), ("Z", 0)]
    )
    assert list_pass_counts(program, query="MATCH (o:Op) WHERE o.shape = [-1] RETURN o") == [("Widen", 1), ("Z", 0)]
    assert list_pass_counts(program, op="x.*", function="g") == [(None, 1), ("Insert", 2)]
    with pytest.raises(QuestionError, match=r"Cannot count the column `o\.name`"):
        program.history(query="MATCH (o:Op) RETURN o.name")


def test_history_ignores_diagnostics_timestamps_and_truncated_dump(cli, write_file):
    raw_log = (
        "Compiling...\n"
        + build_log(("After A", build_module(F)))
        + 'k.py:3:1: warning: slow\n  x.bad\n  ^\nk.py:3:1: note: see current operation: "x.bad"() : () -> ()\n'
        + build_log(("After B", F_BAD + "\nINFO x.bad is here"))
        + build_log(("After C", build_module(F)[:30]))
        + "Stack dump:\n0.\tProgram arguments: mlir-opt\n"
    )
    timestamped_log = "".join(f"2026-01-02T03:04:05.678Z {line}\n" for line in raw_log.splitlines())
    result = cli("history", write_file(timestamped_log), "--op", "x.bad")
    assert result.out.splitlines()[:2] == [
        "First added by:     B (module 1, line 13)",
        "Finally removed by: no pass. The last dump still has 1.",
    ]
    assert "the dump after C is cut off" in result.err


def test_history_requires_pipeline(cli, load_text):
    assert "not a pass pipeline" in cli("history", load_text(F).name, "--op", "x.ok").err


@pytest.mark.parametrize("op", ["scf.for", "func.call", "linalg.*", "memref.alloc", "cf.br"])
def test_corpus_logs_of_one_pipeline_blame_same_passes(graph, corpus, op):
    logs = sorted(path for path in (corpus / "mlir/made/logs").glob("mlir-opt*") if "generic" not in path.name)
    blamed_passes = [{change.pass_ for change in graph.load(path).history(op=op).changes} - {None} for path in logs]
    # Only the logs that show a function before its first pass determine that pass's changes.
    assert len(logs) == 4
    assert all(passes - {"Canonicalizer"} == blamed_passes[0] - {"Canonicalizer"} for passes in blamed_passes)
    assert blamed_passes[0]


@pytest.mark.parametrize("case", load_corpus_cases("history", "mlir/", "large/"))
def test_history_matches_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    rows, expected = cli(*command).json, case["answer"]
    assert (rows[0]["pass"], rows[-1]["pass"], rows[-1]["count"]) == (
        expected["first_pass"],
        expected["last_removed_by"],
        0,
    )
    if "first_header_line" in expected:
        assert (rows[0]["line"], rows[-1]["line"]) == (expected["first_header_line"], expected["last_header_line"])
    for index, count in enumerate(expected.get("count_after_each_dump", [])):
        assert count == ([0] + [row["count"] for row in rows if row["module"] <= index])[-1]
