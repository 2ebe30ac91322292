"""Delete the loads that are not programs: removed and replaced programs, and aborted loads."""

from contextlib import suppress
from dataclasses import dataclass

from neo4j import exceptions

from explorer.core.database import Database
from explorer.loader.store.catalog import FORMAT_VERSION, LoadRoot, check_format_version
from explorer.loader.store.leases import get_process_key, is_lease_active, maintain_lease

_MAX_MODULES_PER_TRANSACTION = 500
_MAX_NODES_PER_TRANSACTION = 5000
_MAX_UNITS_PER_QUERY = 500

# Every command runs this first. Keep it simple, because a server that has just started plans queries slowly.
_STORE_STATUS = """
MATCH (node:Explorer|ExplorerStore) WHERE NOT node:Program OR node.format < $format RETURN node, timestamp()
"""
_ACQUIRE_LEASE = """
MATCH (root:Explorer {id: $id, load: $token})
SET root.beat = timestamp() // Acquires the write lock, so that the following reads are current.
WITH root WHERE NOT root:Program AND coalesce(root.process, '') = $expected_process
SET root.process = $process REMOVE root.loading
RETURN root.id
"""
_UNIT_IDS = "MATCH (unit:Unit) WHERE $low <= unit.id < $high AND unit.load = $token RETURN collect(unit.id)"
# The traversal returns parents before their children.
_UNIT_NODES = """
MATCH (unit:Unit {load: $token}) WHERE unit.id IN $units
MATCH (unit) (()-[:CONTAINS]->(inner WHERE inner.owner = unit.id))* (node)
WITH DISTINCT node
RETURN collect(elementId(node))
"""
_MODULE_AND_SOURCE_NODES = """
MATCH (:Explorer {id: $id, load: $token})-[:CONTAINS|HAS_SOURCE]->(node:Module|Source) RETURN collect(elementId(node))
"""
# Neo4j reuses the element ids of deleted nodes, so check again that each node belongs to the load.
_DELETE_NODES = """
UNWIND $nodes AS id
MATCH (node) WHERE elementId(node) = id
  AND ($low <= node.owner < $high OR EXISTS { (:Explorer {load: $token})-[:CONTAINS|HAS_SOURCE]->(node) })
CALL (node) {
  // The edge to a child is deleted with that child. If one remains, the commit fails instead of making it unreachable.
  MATCH (node)-[edge]-(other)
  WHERE endNode(edge) = node OR NOT edge:CONTAINS OR other:Unit OR coalesce(other.owner <> node.owner, true)
  DELETE edge
}
DELETE node
"""


@dataclass(frozen=True)
class OrphanedLoad:
    """A load that is not a program. `node_count` is None if it never finished and was not released.

    `is_leased` means that `process` is alive and working on it: writing it if `is_loading`, and otherwise deleting it.
    """

    load: LoadRoot
    node_count: int | None
    process: str | None
    is_leased: bool
    is_loading: bool


def fetch_store_status(database: Database) -> tuple[bool, list[OrphanedLoad], list[int]]:
    """Return whether the store is initialized, its orphaned loads, and the ids of the programs in an earlier format.

    Raise `DatabaseError` if the store is in a newer format.
    """
    with database.open_session("WRITE") as session:
        rows = session.execute_read(lambda transaction: list(transaction.run(_STORE_STATUS, format=FORMAT_VERSION)))
    format_version = next((node["format"] for node, _ in rows if "ExplorerStore" in node.labels), None)
    check_format_version(format_version)
    orphaned_loads = [
        OrphanedLoad(
            LoadRoot(root["id"], "", root["load"]),
            root["nodes"],
            root["process"],
            is_lease_active(root["process"], (server_time_ms - root.get("beat", server_time_ms)) / 1000),
            bool(root["loading"]),
        )
        for root, server_time_ms in rows
        if "load" in root and "Program" not in root.labels
    ]
    return format_version is not None, orphaned_loads, [node["id"] for node, _ in rows if "Program" in node.labels]


def delete_orphaned_load(database: Database, orphaned_load: OrphanedLoad) -> None:
    """Delete `orphaned_load`, unless another process acquires its lease first."""
    load, expected_process = orphaned_load.load, orphaned_load.process or ""
    if database.run_write(
        _ACQUIRE_LEASE, id=load.id, token=load.token, expected_process=expected_process, process=get_process_key()
    ):
        try:
            _delete_load(database, load)
        except BaseException:
            release_load(database, load)
            raise


def release_load(database: Database, load: LoadRoot, node_count: int | None = None) -> None:
    """Release the lease on `load`, so that the next garbage collection deletes it even if this process is alive.

    The root is recreated if garbage collection has already deleted it, since batches may have committed after that.
    """
    database.run_write(
        """MERGE (root:Explorer {id: $id, load: $token})
        WITH root WHERE NOT root:Program SET root.nodes = coalesce($node_count, root.nodes)
        REMOVE root.loading, root.process""",
        id=load.id,
        token=load.token,
        node_count=node_count,
    )


def _delete_load(database: Database, load: LoadRoot) -> None:
    load_parameters = {"id": load.id, "token": load.token, "low": load.unit_ids.start, "high": load.unit_ids.stop}

    def delete_matching_nodes(cypher: str, batch_size: int, **parameters: object) -> None:
        [[element_ids]] = database.run_write(cypher, **load_parameters, **parameters)
        # Delete children first, so that the remaining nodes stay reachable if this process is killed.
        for end in range(len(element_ids), 0, -batch_size):
            database.run_write(
                _DELETE_NODES, nodes=element_ids[max(end - batch_size, 0) : end][::-1], **load_parameters
            )

    def delete_descendants() -> None:
        [[unit_ids]] = database.run_write(_UNIT_IDS, **load_parameters)
        delete_matching_nodes(_MODULE_AND_SOURCE_NODES, _MAX_MODULES_PER_TRANSACTION)
        for start in range(0, len(unit_ids), _MAX_UNITS_PER_QUERY):
            unit_batch = unit_ids[start : start + _MAX_UNITS_PER_QUERY]
            delete_matching_nodes(_UNIT_NODES, _MAX_NODES_PER_TRANSACTION, units=unit_batch)

    with maintain_lease(database, load.id):
        # The last batches of a killed load may still be committing, so the first attempt may fail or miss nodes.
        with suppress(exceptions.ConstraintError):
            delete_descendants()
        delete_descendants()
    database.run_write("MATCH (root:Explorer {id: $id, load: $token}) DETACH DELETE root", id=load.id, token=load.token)
