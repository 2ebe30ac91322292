"""The Cypher lexer."""

import pytest

from explorer.queries.cypher.lexer import tokenize_cypher, walk_tokens


@pytest.mark.parametrize(
    ("cypher", "expected_texts"),
    [
        pytest.param("RETURN /* ( */ 1 // )", ["RETURN", "1"], id="comments"),
        pytest.param(r"""'it\'s (' "// #" """, [r"'it\'s ('", '"// #"'], id="strings"),
        pytest.param("op.`a ``b`", ["op", ".", "`a ``b`"], id="quoted-name"),
        pytest.param("$name $0", ["$name", "$0"], id="parameters"),
        pytest.param("f(a[1]) b", ["f", "(", "b", "a", "[", "1"], id="groups-breadth-first"),
        pytest.param(") (a", [")", "(", "a"], id="unbalanced-brackets"),
    ],
)
def test_lexer_splits_text_into_tokens(cypher, expected_texts):
    assert [token.text for token in walk_tokens(tokenize_cypher(cypher))] == expected_texts


def test_group_spans_both_brackets():
    cypher = "MATCH (op {line: 1}) RETURN op"
    group = tokenize_cypher(cypher)[1]
    assert cypher[group.start : group.end] == "(op {line: 1})"
