"""Parsing the comment header of a Cypher file."""

import pytest

from explorer.queries.cypher.header import parse_header_fields, parse_header_lines, strip_header


@pytest.mark.parametrize(
    ("cypher", "expected_fields"),
    [
        pytest.param("RETURN 1", [], id="no-header"),
        pytest.param("// id: a\n// title: b: c\nRETURN 1", [("id", "a"), ("title", "b: c")], id="colon-in-value"),
        pytest.param("//ID : a\r\n\r\n// at: b\r\nRETURN 1", [("id", "a"), ("at", "b")], id="case-spacing-and-crlf"),
        pytest.param("// key: a\n// key: b\nRETURN 1", [("key", "a"), ("key", "b")], id="repeated-key"),
        pytest.param("// key: a,\n//   other: b\nRETURN 1", [("key", "a, other: b")], id="continuation"),
        pytest.param("// key: a\n// Some prose.\n//   More.\nRETURN 1", [("key", "a")], id="continuation-of-prose"),
        pytest.param("RETURN 1\n// key: a", [], id="comment-after-statement"),
    ],
)
def test_parse_header_fields_returns_pairs_in_order(cypher, expected_fields):
    assert parse_header_fields(cypher) == expected_fields


def test_parse_header_lines_includes_prose_and_blank_lines():
    lines = parse_header_lines("// id: a\n\n// Some prose.\nRETURN 1")
    assert [(line.number, line.comment, line.key) for line in lines] == [
        (1, "id: a", "id"),
        (2, "", ""),
        (3, "Some prose.", ""),
    ]


def test_strip_header_keeps_comments_inside_statement():
    assert strip_header("// id: a\nMATCH (op)\n// key: b\nRETURN op\n") == "MATCH (op)\n// key: b\nRETURN op\n"
