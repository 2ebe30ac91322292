"""The log splitter, with the header syntax of an invented IR."""

from dataclasses import replace

import pytest

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.logs.splitter import parse_complete_dumps, split_log
from tests.support.toy_reader import LOG_FORMAT, parse_dump

TIMESTAMP = "2026-01-02T03:04:05Z "


def split_text(text, **overrides):
    return split_log(InputFile("a.log", "a.log", text.encode()), replace(LOG_FORMAT, **overrides))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("x\ny\n", [], id="no-header"),
        pytest.param("== after A\nx\n== after B\ny\nz\n", [("A", 1, 2, "\nx\n"), ("B", 3, 5, "\ny\nz\n")], id="two"),
        pytest.param("banner\n\n== after A\nx\n", [("A", 3, 4, "\nx\n")], id="text-before-first-header"),
        pytest.param("== after A\nx", [("A", 1, 2, "\nx")], id="no-final-newline"),
        pytest.param("== after A\nI: == after B", [("A", 1, 1, "\n"), ("B", 2, 2, "")], id="header-inside-line"),
        pytest.param(f"{TIMESTAMP}== after A\n{TIMESTAMP}x\n", [("A", 1, 2, "\nx\n")], id="timestamps"),
    ],
)
def test_split_log_returns_line_ranges_and_bodies(text, expected):
    actual = [(section.header.pass_name, section.line, section.end_line, section.body) for section in split_text(text)]
    assert actual == expected


def test_split_log_keeps_timestamps_if_format_disallows_them():
    text = f"{TIMESTAMP}== after A\n{TIMESTAMP}x\n"
    assert [section.text for section in split_text(text, allows_timestamps=False)] == [text]


def test_split_log_treats_rejected_header_as_body():
    [section] = split_text("== after A\n== after B\n", is_header=lambda match: match[2] == "A")
    assert section.body == "\n== after B\n"


def test_truncated_dump_is_skipped_with_warning():
    warnings = []
    sections = split_text("== after A\nend\n== before B\nx\n== after C\nend\n")
    snapshots = parse_complete_dumps(sections, parse_dump, lambda *warning: warnings.append(warning))
    assert [snapshot.properties["pass"] for snapshot in snapshots] == ["A", "C"]
    assert warnings == [("a.log", 3, "the dump before B is cut off, and was skipped")]


def test_log_without_complete_dump_raises_input_error():
    with pytest.raises(InputError, match=r"a\.log:2: error: this log has no complete dump"):
        list(parse_complete_dumps(split_text("banner\n== after A\nx\n"), parse_dump, lambda *warning: None))
