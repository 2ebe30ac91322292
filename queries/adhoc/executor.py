"""Execution of a user's query: read-only, with a timeout, and terminated on the server when the caller aborts."""

import re
import secrets
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any

import neo4j
from neo4j import exceptions

from explorer.core.database import Database
from explorer.core.errors import QuestionError
from explorer.queries.cypher.lexer import get_first_keyword
from explorer.queries.cypher.scope_rewriter import add_scope_predicates, build_scope_parameters
from explorer.queries.programs.scope import Scope

_UNKNOWN_NAME_STATUSES = ("01N50", "01N51", "01N52")  # GQL status codes for an unknown label, edge type and property.
_ERROR_POSITION = re.compile(r"\(line (\d+), column (\d+) \(offset: \d+\)\)")
_READ_ONLY_MESSAGE = "explorer runs only queries that read, and this query would modify the database or the server."
_FIND_TRANSACTIONS = (
    "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.explorer = $query_id RETURN transactionId"
)


@dataclass(frozen=True)
class RawResult:
    """A query's result as driver objects. `plan` is set for EXPLAIN and PROFILE."""

    columns: list[str]
    records: list[neo4j.Record]
    warnings: list[str]
    plan: str | None = None


def execute_query(
    database: Database,
    cypher: str,
    parameters: Mapping[str, Any],
    *,
    timeout_seconds: float | None,
    scope: Scope | None = None,
    query_id: str | None = None,
    is_validated: bool = False,
) -> RawResult:
    """Run `cypher`, restricted to `scope` if there is one. Another thread may pass `query_id` to `cancel_query`.

    Set `is_validated` for a query that has passed `validate_query`, to avoid planning it twice.
    Raise `QuestionError` if the query is invalid, writes, times out or is canceled.
    """
    query_id = query_id or secrets.token_hex(8)
    all_parameters = dict(parameters)
    if scope:
        element_ids = [scope.program.element_id, *(module.element_id for module in scope.modules)]
        all_parameters |= build_scope_parameters(scope.unit_ids, element_ids)
    future: Future[RawResult] = Future()

    def run_query() -> None:
        try:
            warnings = [] if is_validated else _plan_query(database, cypher, parameters)
            text = add_scope_predicates(cypher) if scope else cypher
            query = neo4j.Query(text, metadata={"explorer": query_id}, timeout=timeout_seconds)
            future.set_result(_fetch_result(database, query, all_parameters, warnings))
        except BaseException as error:
            future.set_exception(error)

    # The driver cannot be interrupted while it waits, and the server's timeout does not fire within one expression.
    Thread(target=run_query, daemon=True, name="explorer-query").start()
    try:
        return future.result(timeout_seconds)
    except KeyboardInterrupt:
        cancel_query(database, query_id)
        raise
    except TimeoutError as error:
        cancel_query(database, query_id)
        raise _create_timeout_error(timeout_seconds) from error
    except (OverflowError, UnicodeError) as error:
        raise QuestionError("Neo4j takes only valid Unicode, and integers of up to 64 bits.") from error
    except exceptions.AuthError:
        raise
    except exceptions.ClientError as error:
        raise _translate_error(error, timeout_seconds) from error


def validate_query(database: Database, cypher: str, parameters: Mapping[str, Any]) -> list[str]:
    """Return the warnings for `cypher` without running it. Raise `QuestionError` if it is malformed or would write."""
    try:
        return _plan_query(database, cypher, parameters)
    except exceptions.AuthError:
        raise
    except exceptions.ClientError as error:
        raise _translate_error(error, None) from error


def cancel_query(database: Database, query_id: str) -> None:
    """Terminate the transactions that `execute_query` started with `query_id`. Database errors are ignored."""
    with suppress(exceptions.Neo4jError, exceptions.DriverError):
        if transaction_ids := [row[0] for row in database.fetch_all(_FIND_TRANSACTIONS, query_id=query_id)]:
            database.fetch_all("TERMINATE TRANSACTIONS $ids", ids=transaction_ids)


def _plan_query(database: Database, cypher: str, parameters: Mapping[str, Any]) -> list[str]:
    """Plan `cypher` before any rewrite, so that error positions refer to the user's text, and return its warnings."""
    keyword = get_first_keyword(cypher)
    if not keyword:
        raise QuestionError("The query is empty. Try: MATCH (f:Function) RETURN f")
    if keyword in ("EXPLAIN", "PROFILE"):
        return []
    with database.open_session(notifications_min_severity="WARNING") as session:
        summary = session.run(f"EXPLAIN\n{cypher}", dict(parameters)).consume()
    # A read session rejects writes to the graph, but not commands that administer users or the server.
    if summary.query_type != "r" and keyword != "SHOW":
        raise QuestionError(_READ_ONLY_MESSAGE)
    return [
        status.status_description.removeprefix("warn: ")
        for status in summary.gql_status_objects
        if status.gql_status in _UNKNOWN_NAME_STATUSES
    ]


def _fetch_result(database: Database, query: neo4j.Query, parameters: dict[str, Any], warnings: list[str]) -> RawResult:
    with database.open_session() as session:
        result = session.run(query, parameters)
        columns, records = list(result.keys()), list(result)
        summary = result.consume()
    plan = summary.profile or summary.plan
    return RawResult(columns, records, warnings, plan["args"].get("string-representation") if plan else None)


def _create_timeout_error(timeout_seconds: float | None) -> QuestionError:
    return QuestionError(
        f"The query was stopped after {timeout_seconds:g} s. Pass a larger --timeout to let it run longer.\n"
        "Enumerating all paths rarely finishes on real IR: return DISTINCT end nodes, or use shortestPath."
    )


def _translate_error(error: exceptions.ClientError, timeout_seconds: float | None) -> QuestionError:
    code, message = error.code or "", error.message or str(error)
    if "TimedOut" in code and timeout_seconds:
        return _create_timeout_error(timeout_seconds)
    if code.endswith(("AccessMode", "ForbiddenOnReadOnlyDatabase")):
        return QuestionError(_READ_ONLY_MESSAGE)
    if code.endswith("Terminated"):
        return QuestionError("The query was cancelled.")
    if code.endswith("ParameterMissing"):
        return QuestionError(f"{message}\nPass each parameter with --param NAME=VALUE.")
    return QuestionError(f"Cypher error: {_adjust_error_positions(message)}")


def _adjust_error_positions(message: str) -> str:
    """Subtract the EXPLAIN line that `_plan_query` prepends from the line numbers in `message`."""
    return _ERROR_POSITION.sub(lambda match: f"(line {max(int(match[1]) - 1, 1)}, column {match[2]})", message)
