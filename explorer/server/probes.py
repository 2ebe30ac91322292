"""The supervisor's readiness probe and warm-up queries."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import neo4j
from neo4j.exceptions import DriverError

from explorer.server.driver import connect_driver
from explorer.server.errors import translate_database_errors
from explorer.server.home_directory import DEFAULT_DATABASE, DEFAULT_USER, HomeDirectory, Ports

# These cover the parser, planner and runtime features that commands use. None of them modifies the database.
_WARMUP_QUERIES = (
    "SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN collect(name)",
    "EXPLAIN CREATE CONSTRAINT IF NOT EXISTS FOR (program:Program) REQUIRE program.name IS UNIQUE",
    """EXPLAIN UNWIND range(0, size($names) - 1) AS i
       CREATE (op:Op {name: $names[i]}) SET op += {order: i}
       WITH collect(op) AS ops
       CALL (ops) { UNWIND $names AS name WITH ops[0] AS a, ops[1] AS b CREATE (a)-[:FLOWS_TO {operand: 0}]->(b) }
       RETURN [op IN ops | elementId(op)]""",
    "EXPLAIN MERGE (program:Program {name: $names[0]}) ON CREATE SET program.path = $names[0] REMOVE program:Op",
    """EXPLAIN MATCH (:Program {name: $names[0]})-[:CONTAINS*]->(part)
       CALL (part) { DETACH DELETE part } IN TRANSACTIONS""",
    """MATCH (program:Program) WHERE program.name IN $names AND NOT EXISTS { (program)<--() }
       OPTIONAL MATCH (program) (()-[:CONTAINS]->(:Module|Function))+ (part)
       WITH DISTINCT program, part ORDER BY part.line DESC LIMIT 10
       RETURN program {.*}, coalesce(part.name, '') AS name, count(*), CASE WHEN part IS NULL THEN 0 ELSE 1 END""",
    """MATCH (a), (b) WHERE elementId(a) = $names[0] AND elementId(b) = $names[0] + 'b'
       MATCH path = shortestPath((a)-[:FLOWS_TO*]->(b))
       RETURN nodes(path) AS nodes UNION RETURN [] AS nodes""",
)


def is_database_ready(home_directory: HomeDirectory, ports: Ports) -> bool:
    """Return whether the database accepts transactions.

    Raise DatabaseError if the server is running but the database is unavailable, because a retry would not help.
    """
    with translate_database_errors(), suppress(DriverError), _open_session(home_directory, ports) as session:
        session.begin_transaction().close()
        return True
    return False


def run_warmup_queries(home_directory: HomeDirectory, ports: Ports) -> None:
    """Make the server load the classes that queries need, even if no client has sent a query."""
    with suppress(DriverError), _open_session(home_directory, ports) as session:
        for statement in _WARMUP_QUERIES:
            session.run(statement, names=[""]).consume()


@contextmanager
def _open_session(home_directory: HomeDirectory, ports: Ports) -> Iterator[neo4j.Session]:
    with (
        connect_driver(ports.bolt_uri, DEFAULT_USER, home_directory.read_password(), timeout_seconds=5) as driver,
        driver.session(database=DEFAULT_DATABASE) as session,
    ):
        yield session
