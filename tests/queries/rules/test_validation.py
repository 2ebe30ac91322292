"""Auditing with an invalid user rule raises an error that names the problem."""

import re

import pytest

from explorer.queries.rules.rule import RuleError
from tests.support.paths import ROOT


@pytest.fixture(scope="module")
def program(graph):
    return graph.load(ROOT / "examples/audit/rows.mlir")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("MATCH (o:Op RETURN o", "Cypher error"),
        ("MATCH (o:Opp) RETURN o", "no label Opp. Did you mean Op?"),
        ("MATCH (o) WHERE o:op RETURN o", "no label op. Did you mean Op?"),
        ("MATCH (o:Op|Vaule) RETURN o", "no label Vaule"),
        ("MATCH (o:Op)-[:FLOW_TO*]->(p) RETURN o", "no edge type FLOW_TO"),
        ("MATCH (o:Op {nme: 'x'}) RETURN o", "no property nme. Did you mean name?"),
        ("MATCH (o {nme: 'x'}) RETURN o", "no property nme"),
        ("MATCH (o:Op)\nWHERE o.axis = 1 RETURN o", "rule.cypher:2: the graph has no property axis"),
        ("MATCH (o:Op) WHERE o['nme'] = 1 RETURN o", "no property nme"),
        ("MATCH (o:Op) WITH o AS p WHERE p.nme = 1 RETURN p", "no property nme"),
        ("MATCH (o:Op) WHERE EXISTS { (o)<--(b:Blok) } RETURN o", "no label Blok"),
        ("MATCH (o:Op) WHERE o.loop_depth > 0 RETURN o", "Op has no property loop_depth. It is on Block"),
        ("MATCH (o)-[e:FLOWS_TO]->() WHERE e.site = 0 RETURN o", "FLOWS_TO has no property site"),
        ("MATCH (o:Op) SET o.name = 'x' RETURN o", "only queries that read"),
        ("MATCH (o:Op) DETACH DELETE o", "only queries that read"),
        ("EXPLAIN MATCH (o:Op) RETURN o", "a rule is a query"),
        ("// id: empty", "a rule is a query"),
        ("MATCH (o:Op) FINISH", "no RETURN"),
        ("MATCH (o:Op) RETURN count(o)", "is not a node"),
        ("MATCH (o:Op) WHERE o.bytes > $max_bytes RETURN o", "$max_bytes has no value"),
        ("// severity: fatal\nMATCH (o:Op) RETURN o", "rule.cypher:1: `severity` is one of"),
        ("// severty: error\nMATCH (o:Op) RETURN o", "Did you mean `severity`?"),
        ("// ir: tir\nMATCH (o:Opp) RETURN o", "no label Opp"),
        ("WITH 1 + x AS max_bytes // parameter\nMATCH (o:Op) RETURN o", "the default of `max_bytes`"),
        ("RETURN " + "(" * 500 + "1" + ")" * 500, "nest more than"),
    ],
    ids=lambda value: value[:50],
)
def test_invalid_rule_raises_rule_error(program, write_file, text, expected_message):
    with pytest.raises(RuleError, match=re.escape(expected_message)):
        program.audit(write_file(text, "rule.cypher"))
