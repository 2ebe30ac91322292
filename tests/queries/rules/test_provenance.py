"""The decision whether a rule can run once on all unit versions of a pipeline."""

import pytest

from explorer.queries.rules.provenance import is_function_local
from explorer.queries.rules.rule import parse_rule


@pytest.mark.parametrize(
    ("cypher", "expected"),
    [
        pytest.param("MATCH (op:Op) RETURN op", True, id="one pattern"),
        pytest.param("// Module\nMATCH (op:Op) /* LIMIT */ RETURN op", True, id="names in comments"),
        pytest.param("MATCH (op:Op) RETURN op, 'does not match max(a)' AS message", True, id="syntax in a string"),
        pytest.param("MATCH (f)-[:CALLS]->() RETURN f", False, id="call edge"),
        pytest.param("MATCH (f)-[edge]->() WHERE type(edge) = 'CALLS' RETURN f", False, id="edge type in a string"),
        pytest.param("MATCH (m:`Module`) RETURN m", False, id="quoted label"),
        pytest.param("MATCH (op:Op) RETURN op limit 1", False, id="pagination"),
        pytest.param("MATCH (op {loc: 'file://a'}) RETURN op LIMIT 1", False, id="comment marker in a string"),
        pytest.param("MATCH (op:Op) RETURN op, count (*)", False, id="aggregation"),
        pytest.param("MATCH (a:Op) MATCH (b) RETURN a", False, id="second MATCH"),
        pytest.param("MATCH (a:Op), (b:Op) RETURN a", False, id="Cartesian product"),
        pytest.param("MATCH (a:Op) WHERE EXISTS { (:Loop) } RETURN a", False, id="uncorrelated subquery"),
    ],
)
def test_user_rule_locality_follows_tokens(cypher, expected):
    assert is_function_local(parse_rule(cypher, "rule.cypher", "rule")) is expected
