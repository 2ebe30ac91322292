"""Snapshots of the stored graph, and the restoration of a format 1 store."""

import hashlib
import json
import lzma
from collections import defaultdict
from datetime import datetime

from tests.compatibility.snapshots import FIXTURE_DIRECTORY

STORE_PATH = FIXTURE_DIRECTORY / "store-format-1.json.xz"
EXAMPLES = [
    "analyses/device.mlir",
    "analyses/kernels.mlir",
    "audit/rows.mlir",
    "gemm.ttgir",
    "longest.ttir",
    "matmul.cf.mlir",
    "passes.log",
    "tile/no_memory_types",
    "tile/splitk",
    "tir/lowered_matmul.py",
    "tir/lowering.log",
    "tir/mlp.py",
    "tir/two_matmuls.py",
]
# These name stored programs and no file, so nothing is loaded again.
STORE_COMMANDS = [
    "ls --format json",
    "ls passes.log --format json",
    "stats gemm.ttgir --format json",
    "slice longest.ttir:46 --format json",
    "path gemm.ttgir:56 81 --format json",
    "loops matmul.cf.mlir --format json",
    "calls mlp.py --format json",
    "history passes.log --op scf.for --format json",
    "history lowering.log --op tir.* --format json",
    "diff passes.log --at 9 --format json",
    "diff splitk --at SplitK --format json",
    "analyze kernel-fallback kernels.mlir --apply -",
    "analyze device-copies device.mlir --apply -",
    "analyze anchor two_matmuls.py --format json",
    "analyze flops mlp.py --format json",
    "analyze process-atomic no_memory_types --format json",
    "audit rows.mlir --rules {mlir} --format json",
]
UNIT_IDS_PER_PROGRAM = 10**9
UNIT_ID_PROPERTIES = {"group", "id", "owner", "parts", "printed"}
# Only the presence of these is compared. `Source.data` depends on the version of the compression library.
VOLATILE_PROPERTIES = {"Program": {"digest", "id", "load", "loaded", "path"}, "Unit": {"load"}, "Source": {"data"}}
FORMAT_2_LABELS = {"MemoryObject", "MemoryState", "Decision"}
FORMAT_2_EDGE_TYPES = ["ACCESSES", "MEMORY_FLOWS_TO", "POINTS_TO", "CONTROLS", "HAZARD"]
NODE_QUERY = """
MATCH (:Program {name: $name})-[:CONTAINS|HAS_SOURCE*0..]->(node)
WITH DISTINCT node
RETURN elementId(node) AS id, labels(node) AS labels, properties(node) AS properties,
  [(node)-[edge]->(target) | [type(edge), elementId(target), properties(edge)]] AS edges
"""
SCHEMA_QUERY = """
SHOW INDEXES YIELD name, type, labelsOrTypes, properties, owningConstraint WHERE type <> 'LOOKUP'
RETURN name, type, labelsOrTypes, properties, owningConstraint
"""


def capture_graph(graph, program_name):
    return summarize_nodes(list(graph.query(NODE_QUERY, {"name": program_name})))


def _select_format_1(nodes):
    """Return `nodes` without the additions of format 2."""
    fact_ids = {node["id"] for node in nodes if FORMAT_2_LABELS.intersection(node["labels"])}
    selected = []
    for node in nodes:
        if node["id"] in fact_ids:
            continue
        properties = dict(node["properties"])
        if "Program" in node["labels"]:
            properties |= {"format": 1, "nodes": properties["nodes"] - len(fact_ids)}
        if edge_types := [name for name in properties.pop("edge_types", ()) if name not in FORMAT_2_EDGE_TYPES]:
            properties["edge_types"] = edge_types
        edges = [edge for edge in node["edges"] if edge[0] not in FORMAT_2_EDGE_TYPES and edge[1] not in fact_ids]
        selected.append(node | {"properties": properties, "edges": edges})
    return selected


def summarize_nodes(nodes):
    """Return a count and a digest for each label, edge type and property, so that a new one changes no other."""
    nodes = _select_format_1(nodes)
    node_keys = {node["id"]: _get_node_key(node) for node in nodes}
    groups = defaultdict(list)
    for node in nodes:
        node_key = node_keys[node["id"]]
        volatile_names = {name for label in node["labels"] for name in VOLATILE_PROPERTIES.get(label, ())}
        for label in node["labels"]:
            groups[f"(:{label})"].append(node_key)
        for name, value in node["properties"].items():
            groups[f"().{name}"].append([node_key, None if name in volatile_names else _normalize_ids(name, value)])
        for edge_type, target, properties in node["edges"]:
            groups[f"[:{edge_type}]"].append([node_key, node_keys[target]])
            for name, value in properties.items():
                groups[f"[:{edge_type}].{name}"].append([node_key, node_keys[target], value])
    return {name: f"{len(entries)} {_compute_digest(entries)}" for name, entries in sorted(groups.items())}


def _get_node_key(node):
    properties = node["properties"]
    if "owner" in properties:
        return [_normalize_ids("owner", properties["owner"]), properties.get("order")]
    return [properties.get("file"), properties.get("index")]


def _normalize_ids(name, value):
    if name not in UNIT_ID_PROPERTIES:
        return value
    if isinstance(value, list):
        return [_normalize_ids(name, item) for item in value]
    return value % UNIT_IDS_PER_PROGRAM if isinstance(value, int) else value


def _compute_digest(entries):
    return hashlib.sha256("\n".join(sorted(map(json.dumps, entries))).encode()).hexdigest()[:12]


def capture_schema(session):
    return {record["name"]: record.data() for record in session.run(SCHEMA_QUERY)}


def restore_store(session):
    """Replace the nodes, edges, indexes and constraints of the database with the recorded ones."""

    def decode_value(value):
        if value.keys() == {"bytes"}:
            return bytes.fromhex(value["bytes"])
        return datetime.fromisoformat(value["datetime"]) if value.keys() == {"datetime"} else value

    with lzma.open(STORE_PATH) as file:
        store = json.load(file, object_hook=decode_value)
    session.run("MATCH (node) DETACH DELETE node").consume()
    for name, index in capture_schema(session).items():
        session.run(f"DROP {'CONSTRAINT' if index['owningConstraint'] else 'INDEX'} `{name}`").consume()
    for statement in store["schema"]:
        session.run(statement).consume()
    session.run("CALL db.awaitIndexes(300)").consume()
    session.run(
        """UNWIND $nodes AS entry CREATE (node:$(entry[0])) SET node = entry[1]
        WITH collect(node) AS nodes UNWIND $edges AS entry
        WITH nodes[entry[0]] AS source, nodes[entry[1]] AS target, entry
        CREATE (source)-[edge:$(entry[2])]->(target) SET edge = entry[3]""",
        nodes=store["nodes"],
        edges=store["edges"],
    ).consume()
