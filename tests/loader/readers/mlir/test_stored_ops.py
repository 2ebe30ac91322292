"""Corrections to the subgraphs that release 0.1.0 stored."""

from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.readers.mlir.stored_operands import add_missing_operands
from explorer.loader.readers.mlir.stored_ops import update_stored_ops
from explorer.loader.records import FORWARDED, ROOT, NodeTemplate, UnitSubgraph


def add_stored_node(subgraph, labels, parent, **properties):
    return subgraph.add_node(NodeTemplate(tuple(labels.split()), properties), parent, properties)


def test_stored_effects_are_merged_with_current_dialect_data():
    subgraph = UnitSubgraph()
    add_stored_node(subgraph, "Op", ROOT, name="stream.async.load", text="stream.async.load %a", effects=[])
    add_stored_node(subgraph, "Op", ROOT, name="custom.op", text="custom.op %a", effects=["write"])
    update_stored_ops(subgraph, DialectCatalog())
    assert [properties["effects"] for properties in subgraph.properties] == [["read"], ["write"]]


def test_operands_stored_as_arguments_are_restored_once():
    subgraph = UnitSubgraph()
    body = add_stored_node(subgraph, "Block", add_stored_node(subgraph, "Function", ROOT), region=0)
    value = add_stored_node(subgraph, "Value Argument", body, name="%a")
    text = "%r = flow.dispatch.workgroups(%a) : (tensor<4xf32>) -> tensor<4xf32> = (%b: !flow.tensor) {…}"
    op = add_stored_node(subgraph, "Op", body, text=text)
    argument = add_stored_node(subgraph, "Value Argument", add_stored_node(subgraph, "Block", op, region=0), name="%a")
    result = add_stored_node(subgraph, "Value Result", op, name="%r")
    for _ in range(2):
        add_missing_operands(subgraph)
        assert subgraph.flows == [(value, op, 0), (op, argument, FORWARDED), (op, result, FORWARDED)]
