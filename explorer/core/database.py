"""The wrapper around the Neo4j driver through which every statement runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import neo4j

# Long enough to retry a deadlock twice, and short enough to report an unreachable server promptly.
_MAX_RETRY_SECONDS = 4


@dataclass(frozen=True)
class Database:
    """One database of a Neo4j server. Threads may share it, because each call opens its own session."""

    driver: "neo4j.Driver"
    name: str

    def open_session(self, access_mode: Literal["READ", "WRITE"] = "READ", **settings: Any) -> "neo4j.Session":
        """Open a session that fetches whole results. `settings` are passed to the driver."""
        return self.driver.session(
            database=self.name,
            default_access_mode=access_mode,
            fetch_size=-1,
            max_transaction_retry_time=_MAX_RETRY_SECONDS,
            # On a cluster, shared bookmarks make every session see the writes of the others.
            bookmark_manager=self.driver.execute_query_bookmark_manager,
            **settings,
        )

    def fetch_all(self, cypher: str, /, **parameters: Any) -> list["neo4j.Record"]:
        """Return all rows of a read query. One row of collected lists transfers much faster than many rows."""
        with self.open_session() as session:
            return list(session.run(cypher, parameters))

    def fetch_one(self, cypher: str, /, **parameters: Any) -> "neo4j.Record":
        """Return the row of a read query that always returns exactly one."""
        [row] = self.fetch_all(cypher, **parameters)
        return row

    def run_write(self, cypher: str, /, **parameters: Any) -> list["neo4j.Record"]:
        """Run a statement in a managed write transaction. A commit whose response was lost raises, without a retry."""
        with self.open_session("WRITE") as session:
            return session.execute_write(lambda transaction: list(transaction.run(cypher, parameters)))

    def write_autocommit(self, cypher: str, /, **parameters: Any) -> None:
        """Run a write statement in an auto-commit transaction, which `CALL … IN TRANSACTIONS` requires."""
        with self.open_session("WRITE") as session:
            session.run(cypher, parameters).consume()
