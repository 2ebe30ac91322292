"""The rewrite that makes a query scan only its scope."""

import pytest

from explorer.queries.adhoc.executor import execute_query
from explorer.queries.cypher.scan_rewriter import UNITS_PARAMETER, add_scope_scans
from tests.support.paths import ROOT


@pytest.fixture(scope="module")
def program(graph):
    return graph.load(ROOT / "examples/audit/rows.mlir")


def fetch_sorted_rows(scope, cypher):
    result = execute_query(scope.database, cypher, {UNITS_PARAMETER: scope.unit_ids}, timeout_seconds=60, scope=scope)
    return sorted([getattr(value, "element_id", repr(value)) for value in record] for record in result.records)


@pytest.mark.parametrize(
    "cypher",
    [
        "MATCH (b:Block)-[:CONTAINS]->(o:Op {name: 'memref.alloc'}) RETURN o, b",
        "MATCH (a)-[:FLOWS_TO]->(b) RETURN a, b",
        "WITH 1 AS n MATCH (f:Function) MATCH (o:Loop) WHERE o.owner = f.id RETURN f, o, n",
        "MATCH (o:Call) RETURN o UNION ALL MATCH (o:Argument) RETURN o",
        "CALL () { MATCH (o:Op|Value) RETURN o } OPTIONAL MATCH (p:Loop)-[:CONTAINS*]->(o) RETURN o, p",
        "MATCH p = (o:Op {name: 'memref.alloc'}) (()-[:FLOWS_TO]->(step:Op)){1,2} (end) RETURN o, length(p)",
    ],
)
def test_scope_scans_preserve_rows(program, cypher):
    rewritten_cypher = add_scope_scans(cypher)
    assert rewritten_cypher != cypher
    with program.context.open_scope() as scope:
        expected_rows = fetch_sorted_rows(scope, cypher)
        assert expected_rows
        assert fetch_sorted_rows(scope, rewritten_cypher) == expected_rows
