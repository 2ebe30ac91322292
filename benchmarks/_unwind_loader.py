"""The baseline for loading: a conventional loader that uses MLIR's Python bindings and indexed UNWIND batches.

It stores four properties for each node, whereas explorer stores about a dozen. Usage: _unwind_loader.py FILE | --clear
"""

import os
import sys
from pathlib import Path

import neo4j

BATCH_SIZE = 10_000


def read_graph(path):
    """Return the node rows, containment edges and dataflow edges of an MLIR file."""
    from iree.compiler import ir

    nodes, containment_edges, flow_edges, ids_by_value = [], [], [], {}

    def add_node(parent_id, name, kind, text):
        nodes.append({"id": len(nodes), "name": name, "kind": kind, "text": text})
        if parent_id is not None:
            containment_edges.append({"source": parent_id, "target": len(nodes) - 1})
        return len(nodes) - 1

    def visit_op(op, parent_id):
        op_id = add_node(parent_id, op.name, "op", ", ".join(str(result.type) for result in op.results))
        for index, value in enumerate(op.operands):
            flow_edges.append({"source": ids_by_value[value], "target": op_id, "operand": index})
        ids_by_value.update(dict.fromkeys(op.results, op_id))
        for block in (block for region in op.regions for block in region.blocks):
            block_id = add_node(op_id, "block", "block", "")
            for argument in block.arguments:
                ids_by_value[argument] = add_node(block_id, "argument", "value", str(argument.type))
            for child in block.operations:
                visit_op(child.operation, block_id)

    with ir.Context():
        module = ir.Module.parse(Path(path).read_text())
        visit_op(module.operation, None)
    return nodes, containment_edges, flow_edges


def write_graph(session, nodes, containment_edges, flow_edges):
    session.run("CREATE CONSTRAINT baseline_id IF NOT EXISTS FOR (n:Baseline) REQUIRE n.id IS UNIQUE").consume()
    match_endpoints = "MATCH (a:Baseline {id: row.source}) MATCH (b:Baseline {id: row.target})"
    for rows, clause in (
        (nodes, "CREATE (n:Baseline) SET n = row"),
        (containment_edges, f"{match_endpoints} CREATE (a)-[:BASELINE_CONTAINS]->(b)"),
        (flow_edges, f"{match_endpoints} CREATE (a)-[:BASELINE_FLOWS_TO {{operand: row.operand}}]->(b)"),
    ):
        for start in range(0, len(rows), BATCH_SIZE):
            session.run(f"UNWIND $rows AS row {clause}", rows=rows[start : start + BATCH_SIZE]).consume()


if __name__ == "__main__":
    credentials = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
    with neo4j.GraphDatabase.driver(os.environ["NEO4J_URI"], auth=credentials) as driver, driver.session() as session:
        if sys.argv[1] == "--clear":
            session.run("MATCH (n:Baseline) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 10000 ROWS").consume()
            session.run("DROP CONSTRAINT baseline_id IF EXISTS").consume()
        else:
            write_graph(session, *read_graph(sys.argv[1]))
