"""The modules of a pass log: their headers, their state, and their selection with `--at`."""

import pytest

from explorer import QuestionError
from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.pass_logs import F_BAD, F, G, build_function, build_log, build_module

PIPELINE = build_log(
    ("After A (a)", build_module(F, G)),
    ("After B (b)", F_BAD),
    ("After B (b)", G),
    ("After C (c)", build_module(F_BAD, G)),
)


@pytest.mark.parametrize(
    ("header", "name", "flag"),
    [
        ("// -----// IR Dump After CSE (cse) //----- //", "CSE", "cse"),
        ("// -----// IR Dump After CSE (cse) ('builtin.module' operation: @m) //----- //", "CSE", "cse"),
        ("// -----// IR Dump After ToVersion: to-version{target=(1.2) a: b} //----- //", "ToVersion", "to-version"),
        ("// -----// IR Dump After (anonymous namespace)::Mine () //----- //", "(anonymous namespace)::Mine", None),
        ("// -----// IR Dump After Lower Failed (lower) //----- //", "Lower", "lower"),
        ("// -----// IR Dump After CSE //----- //", "CSE", None),
        ("// *** IR Dump After Canonicalizer *** ('func' operation: @f)", "Canonicalizer", None),
        ("*** IR Dump After CSE ***", "CSE", None),
        ("progress 10%// -----// IR Dump After CSE (cse) //----- //", "CSE", "cse"),
    ],
)
def test_dump_header_yields_pass_and_flag(load_text, header, name, flag):
    [row] = load_text(f"{header}\n{build_module(F)}\n").query("MATCH (m:Module) RETURN m.pass AS pass, m.flag AS flag")
    assert row == {"pass": name, "flag": flag}


def test_header_in_check_line_is_ignored(load_text):
    assert not load_text(f"// CHECK: // -----// IR Dump After CSE (cse) //----- //\n{F}").info.pipeline


def test_same_named_functions_are_matched_in_any_dump_order(load_text):
    def build_kernel(number, *extra_ops):
        return build_function("kernel", f"first{number}", f"second{number}", *extra_ops)

    nested = [build_module(build_kernel(number), header=f"module @m{number}") for number in range(4)]
    program = load_text(
        build_log(
            ("After A", build_module(*nested)), *(("After B", build_kernel(number, "bad")) for number in (2, 0, 3))
        )
    )
    parents_query = "MATCH (m:Op)-[:CONTAINS*]->(:Op {name: 'x.bad'}) RETURN m.attr_sym_name AS name ORDER BY name"
    assert [row["name"] for row in program.query(parents_query)] == ["m0", "m2", "m3"]


def test_unchanged_function_is_stored_once_despite_indentation_and_aliases(load_text):
    aliased = "#k = 4 : i8\n" + build_module(build_function("f", "a {k = #k}"))
    program = load_text(
        build_log(("After A", aliased), ("After B", build_function("f", "a {k = 4 : i8}")), ("After C", F))
    )
    versions = program.query(
        "MATCH (f:Function) RETURN f.first, f.last, COUNT { (f)-[:NEXT]->() } ORDER BY f.first", at="all"
    )
    assert [list(row.values()) for row in versions] == [[0, 1, 1], [2, 2, 0]]


def test_ls_hides_unchanged_modules(cli, load_text):
    name = load_text(PIPELINE).name
    assert [(row["index"], row["pass"]) for row in cli("ls", name, "-f", "json").json] == [(0, "A"), (1, "B")]
    assert len(cli("ls", name, "--all", "-f", "json").json) == 4


def test_ls_lists_failed_pass_without_changes(load_text, cli):
    dump = "// -----// IR Dump After {} //----- //\nmodule {{\n  x.op\n}}\n\n"
    program = load_text("".join(map(dump.format, ["A (a)", "B (b)", "C Failed (c)"])), "failing.log")
    rows = cli("ls", program.name, "--format", "json").json
    assert [(row["pass"], row["failed"]) for row in rows] == [("A", None), ("C", True)]


@pytest.mark.parametrize(
    ("at", "expected_count"), [(None, 1), (0, 0), ("-4", 0), ("a", 0), ("B#1", 1), ("before:B#1", 0), ("before:C", 1)]
)
def test_at_selects_module(load_text, at, expected_count):
    assert sum(row.count for row in load_text(PIPELINE).stats(at=at) if row.name == "x.bad") == expected_count


@pytest.mark.parametrize(
    ("at", "message"),
    [("B", "ran 2 times"), ("B#3", "ran 2 times"), ("4", "0 to 3"), ("before:A", "doesn't show"), ("Z", "no pass Z")],
)
def test_at_rejects_ambiguous_or_missing_module(load_text, at, message):
    with pytest.raises(QuestionError, match=message):
        load_text(PIPELINE).stats(at=at)


def test_log_line_resolves_to_stored_version(load_text):
    program = load_text(PIPELINE)
    last_line = len(PIPELINE.splitlines()) - PIPELINE.splitlines()[::-1].index("    x.bad")
    assert [line.text.strip() for line in program.show(last_line, context=0)] == ["x.bad"]
    assert [line.text.strip() for line in program.show(at=2)] == [line.strip() for line in f"{F_BAD}\n{G}".splitlines()]


@pytest.mark.parametrize("case", load_corpus_cases("stats", "large/train2."))
def test_stats_at_pass_match_corpus(cli, corpus, case):
    for command, side in zip(build_case_commands(case, corpus), ("before", "after"), strict=True):
        assert case["answer"][side].items() <= {row["name"]: row["count"] for row in cli(*command).json}.items()
    name = (corpus / case["file"]).name
    dumps = [row for row in cli("ls", name, "--all", "-f", "json").json if row["pass"] == "DeduplicateExecutablesPass"]
    assert [(row["index"], bool(row["side"])) for row in dumps] == [(378, True), (1222, False)]
    assert [row["index"] for row in cli("ls", name, "--all", "-f", "json").json if row["side"]] == list(range(240, 948))
