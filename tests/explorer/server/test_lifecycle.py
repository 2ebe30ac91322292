"""Server start, shutdown and crash recovery. A start takes seconds, so some tests cover several events."""

import os
import shutil
import socket
import time
from contextlib import closing

import psutil
import pytest

from explorer.core.errors import DatabaseError
from explorer.server import lifecycle
from explorer.server.connection import open_connection
from explorer.server.errors import translate_database_errors
from explorer.server.home_directory import HomeDirectory
from explorer.server.process import find_server, is_alive
from tests.explorer.server.support import CONNECT_SCRIPT, run_query, spawn_python, wait_until

COUNT_QUERY = "MATCH (node:Sentinel) RETURN count(node)"


def kill_processes(*processes):
    for process in processes:
        process.kill()
    wait_until(lambda: not any(map(is_alive, processes)))


def test_concurrent_commands_share_server_after_killed_first_start(new_home: HomeDirectory, tmp_path):
    command = spawn_python(CONNECT_SCRIPT)
    wait_until((new_home.data_directory / "databases" / "system" / "neostore").exists)
    starting_server = find_server(new_home)
    command.kill()
    command.communicate()
    kill_processes(starting_server.parent(), starting_server)

    (tmp_path / "psutil.py").write_text("raise SystemExit('imported from the working directory')")
    commands = [spawn_python(CONNECT_SCRIPT, cwd=tmp_path) for _ in range(8)]
    # communicate() returns only if the supervisor has not inherited the commands' pipes.
    results = {command.communicate(timeout=180) for command in commands}
    assert results == {(new_home.read_ports().bolt_uri + "\n", "")}
    assert new_home.log_file.read_text().count("Starting...") == 1


def test_graph_persists_across_process_failures(new_home: HomeDirectory, subtests):
    run_query("CREATE (:Sentinel)")
    ports = new_home.read_ports()

    with subtests.test("crashed server is restarted on the same ports"):
        with closing(open_connection()) as connection, connection.driver.session() as session:
            transaction = session.begin_transaction()
            transaction.run("CREATE (:Sentinel)").consume()
            crashed_server = find_server(new_home)
            kill_processes(crashed_server)
            with pytest.raises(DatabaseError, match="connection to Neo4j was lost"), translate_database_errors():
                transaction.run("RETURN 1").consume()
        wait_until(lambda: find_server(new_home))
        assert (run_query(COUNT_QUERY), new_home.read_ports()) == ([[1]], ports)

    with subtests.test("next command succeeds after a failed disk write"):
        if not hasattr(psutil, "RLIMIT_FSIZE"):
            pytest.skip("this platform cannot set another process's file size limit")
        find_server(new_home).rlimit(psutil.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        with pytest.raises(DatabaseError, match="disk or quota is full"), translate_database_errors():
            run_query("UNWIND range(1, 50000) AS i CREATE (:Sentinel {i: i})")
        assert run_query(COUNT_QUERY) == [[1]]

    with subtests.test("orphaned server is adopted without a restart"):
        server = find_server(new_home)
        kill_processes(server.parent())
        wait_until(lambda: not new_home.is_serving())
        assert (run_query(COUNT_QUERY), find_server(new_home)) == ([[1]], server)

    with subtests.test("start tolerates stale files, an occupied port and a deleted password"):
        assert lifecycle.stop_server(new_home)
        assert not is_alive(server)
        old_password = new_home.read_password()
        new_home.password_file.unlink()
        for stale_file in (
            new_home.supervisor_lock_file,
            new_home.start_lock_file,
            new_home.stop_request_file,
            new_home.panic_file,
            new_home.heartbeat_file,
        ):
            stale_file.write_text(str(os.getpid()))
            os.utime(stale_file, (0, 0))
        with socket.create_server(("127.0.0.1", ports.bolt)) as other_socket:
            assert run_query(COUNT_QUERY) == [[1]]
            other_socket.setblocking(False)
            with pytest.raises(BlockingIOError):
                other_socket.accept()
        assert new_home.read_ports().bolt != ports.bolt
        assert new_home.read_ports().http == ports.http
        assert new_home.read_password() != old_password

    with subtests.test("copy of the home directory does not control the server"):
        copied_home = HomeDirectory(new_home.path.with_name("copy"))
        shutil.copytree(new_home.path, copied_home.path, ignore=shutil.ignore_patterns("data", "logs"))
        assert not lifecycle.stop_server(copied_home)
        assert run_query(COUNT_QUERY) == [[1]]

    with subtests.test("stop terminates an orphaned server"):
        server = find_server(new_home)
        kill_processes(server.parent())
        assert lifecycle.stop_server(new_home)
        assert not is_alive(server)


def test_port_conflict_during_start_selects_new_port(new_home: HomeDirectory):
    command = spawn_python(CONNECT_SCRIPT)
    wait_until(new_home.read_ports)
    initial_ports = new_home.read_ports()
    with socket.socket() as other_socket:
        other_socket.bind(("127.0.0.1", initial_ports.bolt))
        assert command.communicate(timeout=180) == (new_home.read_ports().bolt_uri + "\n", "")
    assert new_home.read_ports().bolt != initial_ports.bolt


def test_idle_timeout_applies_only_without_clients(new_home: HomeDirectory, monkeypatch):
    monkeypatch.setenv("EXPLORER_IDLE_MINUTES", "0.02")
    with closing(open_connection()):
        server = find_server(new_home)
        supervisor = server.parent()
        time.sleep(6)
        assert is_alive(server)
        assert new_home.is_serving()
    wait_until(lambda: not is_alive(server) and not is_alive(supervisor))
    assert "Stopped." in new_home.log_file.read_text()


def test_server_recovers_from_out_of_memory_and_exits_on_home_deletion(new_home: HomeDirectory, monkeypatch):
    monkeypatch.setenv("EXPLORER_HEAP_GB", "0.25")
    with pytest.raises(DatabaseError, match=r"out of memory.*EXPLORER_HEAP_GB"), translate_database_errors():
        run_query("UNWIND range(1, 100000000) AS i RETURN size(collect(toString(i)))")
    assert run_query("RETURN 1") == [[1]]
    server = find_server(new_home)
    supervisor = server.parent()
    shutil.rmtree(new_home.path, ignore_errors=True)
    wait_until(lambda: not is_alive(server) and not is_alive(supervisor), timeout_seconds=20)


def test_start_failure_reports_cause(new_home: HomeDirectory):
    (new_home.data_directory / "databases").parent.mkdir(parents=True)
    (new_home.data_directory / "databases").write_text("a file instead of a directory")
    with pytest.raises(DatabaseError, match=r"(?s)did not start.*databases.*server\.log"):
        open_connection()


def test_home_in_use_on_other_host_is_rejected(new_home: HomeDirectory):
    new_home.create_directories()
    (new_home.path / "heartbeat@node7").touch()
    with pytest.raises(DatabaseError, match="in use by a Neo4j on node7"):
        open_connection()


def test_home_creation_failure_reports_error(new_home: HomeDirectory):
    new_home.path.parent.write_text("a file")
    with pytest.raises(DatabaseError, match="Set EXPLORER_HOME"):
        open_connection()


@pytest.mark.parametrize(
    ("variable", "value"),
    [("EXPLORER_IDLE_MINUTES", "soon"), ("EXPLORER_IDLE_MINUTES", "-1"), ("EXPLORER_HEAP_GB", "4g")],
)
def test_invalid_numeric_setting_is_rejected_before_start(new_home: HomeDirectory, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(DatabaseError, match=f"{variable} is '{value}'"):
        open_connection()
    assert not new_home.path.exists()
