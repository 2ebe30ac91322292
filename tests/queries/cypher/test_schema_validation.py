"""Checking Cypher names against the schema, and the schema against loaded graphs."""

import pytest

from explorer.queries.cypher.validation import ATTRIBUTE_PREFIX, find_schema_violations, load_schema
from tests.support.paths import ROOT


@pytest.mark.parametrize(
    "cypher",
    [
        "MATCH (o:Op) WITH o, {weight: 2, inner: {deep: 1}} AS m WHERE m.weight > m.inner.deep RETURN o",
        "MATCH (o:Op) RETURN o, o {.name, Extra: o.line} AS facts, o.`attr_a.b`, 'x.nme (:Opp)' // o.nme",
        "MATCH (o:Op) RETURN o, [x IN [o] WHERE x:Loop | x.name], [x IN [o] WHERE x:Loop | x], o.types[0..o.line]",
        "MATCH (o:Op) WHERE (o:Loop OR o.line > 1) AND (o IS NOT NULL) RETURN o, duration.between(date(), date()).days",
        "MATCH (o:!Block) WHERE o.role = 'loop' RETURN o",
        "MATCH (o) WHERE o.loop_depth > 0 OR EXISTS { (o:Op)-->() } RETURN o",
        "MATCH (b:Block) WITH b.loop_depth AS depth MATCH (b:Op) WHERE b.role = 'loop' RETURN b",
    ],
    ids=lambda cypher: cypher[:50],
)
def test_valid_query_has_no_violations(cypher):
    assert find_schema_violations(cypher, {}) == []


def test_violations_report_each_misspelled_name_with_its_line():
    cypher = "MATCH (b:Blok {nme: 'x'})\n-[:FLOW_TO]->(c)\nRETURN c.loop_dept"
    assert find_schema_violations(cypher, {}) == [
        (1, "the graph has no label Blok. Did you mean Block?"),
        (2, "the graph has no edge type FLOW_TO. Did you mean FLOWS_TO?"),
        (1, "the graph has no property nme. Did you mean name?"),
        (3, "the graph has no property loop_dept. Did you mean loop_depth?"),
    ]


def test_keys_of_parameter_maps_are_allowed():
    cypher = "UNWIND $limits AS entry RETURN entry.max_bytes"
    assert find_schema_violations(cypher, {"limits": [{"max_bytes": 1}]}) == []
    assert find_schema_violations(cypher, {"limits": [{"min_bytes": 1}]})


@pytest.mark.parametrize(
    "example", ["passes.log", "gemm.ttgir", "matmul.cf.mlir", "tir/lowering.log", "tir/mlp.py", "tile/splitk"]
)
def test_schema_covers_loaded_properties(graph, example):
    rows = graph.load(ROOT / "examples" / example).query(
        "MATCH (:Program)-[:CONTAINS*0..]->(node) RETURN DISTINCT labels(node) AS labels, keys(node) AS keys", at="all"
    )
    pairs = {(label, key) for row in rows for label in row["labels"] for key in row["keys"]}
    assert pairs
    undeclared_pairs = {(label, key) for label, key in pairs if key not in load_schema().labels[label]}
    assert {(label, key) for label, key in undeclared_pairs if not key.startswith(ATTRIBUTE_PREFIX)} == set()
