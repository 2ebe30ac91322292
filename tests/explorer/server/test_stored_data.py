"""Integrity of stored programs after a server crash, and the refusal of newer store formats."""

import time
from collections.abc import Iterator
from contextlib import closing

import psutil
import pytest

import explorer
from explorer.core.database import Database
from explorer.server.connection import open_connection
from explorer.server.home_directory import HomeDirectory
from explorer.server.status import get_server_status
from tests.explorer.server.support import wait_until
from tests.explorer.test_fault_injection import (
    OP_COUNT,
    count_stored_ops,
    count_visible_ops,
    generate_op_chain,
    start_command,
)


@pytest.fixture
def database(running_home: HomeDirectory) -> Iterator[Database]:
    """Direct access to the managed server's database, without the store format check."""
    with closing(open_connection()) as connection:
        yield Database(connection.driver, connection.database)


def test_server_crash_during_replacement_preserves_previous_program(running_home: HomeDirectory, write_file):
    path = write_file(generate_op_chain("x.previous", 10))
    with explorer.connect() as graph:
        name = graph.load(path).name
        path.write_text(generate_op_chain("x.interrupted", OP_COUNT))
        with start_command("load", path) as process:
            while not count_stored_ops(graph, "x.interrupted"):
                time.sleep(0.01)
            psutil.Process(get_server_status(running_home).process.pid).kill()
            stderr = process.communicate()[1]
    assert (process.returncode in (0, 3), "Traceback" in stderr) == (True, False)
    with explorer.connect() as graph:
        counts = count_visible_ops(graph, "x.previous"), count_visible_ops(graph, "x.interrupted")
        assert counts == ((10, 0) if process.returncode else (0, OP_COUNT))
        graph.remove(name)


def test_removal_completes_after_server_crash(running_home: HomeDirectory, write_file):
    with explorer.connect() as graph:
        name, server = (
            graph.load(write_file(generate_op_chain("x.removed", 5000))).name,
            get_server_status(running_home).process,
        )
        with start_command("rm", name) as process:
            wait_until(lambda: name not in [program.name for program in graph.programs()])
            psutil.Process(server.pid).kill()
            stderr = process.communicate()[1]
    assert (process.returncode in (0, 3), "Traceback" in stderr) == (True, False)
    with explorer.connect() as graph:
        assert (
            graph.has_program(name),
            count_visible_ops(graph, "x.removed"),
            count_stored_ops(graph, "x.removed"),
        ) == (False, 0, 0)


def test_newer_store_format_is_rejected_without_modification(database: Database, write_file):
    with explorer.connect() as graph:
        graph.load(write_file(generate_op_chain("x.old", 1)))
        all_nodes_query = "MATCH (n) RETURN properties(n) ORDER BY elementId(n)"
        graph.query("RETURN 1")
        database.write_autocommit("MATCH (store:ExplorerStore) SET store.format = store.format + 1")
        try:
            nodes_before = database.fetch_all(all_nodes_query)
            with pytest.raises(
                explorer.DatabaseError, match="is in format 3, and this release of explorer reads format 2"
            ):
                explorer.connect()
            assert database.fetch_all(all_nodes_query) == nodes_before
        finally:
            database.write_autocommit("MATCH (store:ExplorerStore) SET store.format = store.format - 1")
