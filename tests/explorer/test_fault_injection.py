"""Killed processes, dropped connections, concurrent commands and foreign nodes must never expose a partial program."""

import gzip
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from urllib.parse import urlsplit

import pytest

import explorer
from explorer.core import files

OP_COUNT = 12_000  # Several batches, and too many nodes for synchronous deletion.


def generate_op_chain(op_name, op_count=OP_COUNT):
    ops = "".join(f"%v{index + 1} = {op_name} %v{index} : i1\n" for index in range(op_count))
    return f"func.func @f(%v0: i1) {{\n{ops}}}\n"


@pytest.fixture
def op_name():
    """Return an op name that is unique in the database."""
    return f"x.{secrets.token_hex(4)}"


def count_stored_ops(graph, name):
    """Return the number of ops called `name` in Neo4j, including those that belong to no program."""
    return graph.context.database.fetch_one("MATCH (o:Op {name: $name}) RETURN count(o)", name=name)[0]


def count_visible_ops(graph, name):
    return graph.query("MATCH (o:Op {name: $name}) RETURN count(o) AS n", {"name": name})[0]["n"]


def start_command(*arguments, **variables):
    command = [sys.executable, "-m", "explorer", *map(str, arguments)]
    return subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def kill_on_condition(process, condition):
    with process:
        while process.poll() is None and not condition():
            time.sleep(0.005)
        process.kill()


@pytest.mark.parametrize("written_count", [1, OP_COUNT // 2, OP_COUNT], ids=["early", "midway", "during commit"])
def test_killed_replacement_leaves_one_complete_program(graph, write_file, op_name, written_count):
    path = write_file(generate_op_chain(f"{op_name}.old", 10))
    name = graph.load(path).name
    path.write_text(generate_op_chain(op_name))
    kill_on_condition(start_command("load", path), lambda: count_stored_ops(graph, op_name) >= written_count)
    [op_stats] = graph.program(name).stats()
    assert (op_stats.name, op_stats.count) in [(f"{op_name}.old", 10), (op_name, OP_COUNT)]
    expected_counts = (0, OP_COUNT) if op_stats.name == op_name else (10, 0)
    assert (count_visible_ops(graph, f"{op_name}.old"), count_visible_ops(graph, op_name)) == expected_counts


def test_killed_removal_is_completed_by_next_command(graph, write_file, op_name):
    program = graph.load(write_file(generate_op_chain(op_name, 9000)))
    kill_on_condition(start_command("rm", program.name), lambda: count_stored_ops(graph, op_name) < 9000)
    assert program.name not in [other.name for other in graph.programs()]
    assert count_visible_ops(graph, op_name) == 0


def test_large_program_is_hidden_immediately_and_deleted_later(graph, write_file, op_name):
    program = graph.load(write_file(generate_op_chain(op_name)))
    graph.remove(program.name)
    assert count_stored_ops(graph, op_name) > 0
    with pytest.raises(explorer.DatabaseError, match="removed or replaced"):
        program.stats()
    assert count_visible_ops(graph, op_name) == 0


def test_concurrent_loads_and_reads_see_complete_programs(graph, write_file, op_name):
    path = write_file(generate_op_chain(op_name, 8000))
    other_name = graph.load(write_file(generate_op_chain(f"{op_name}.other", 5))).name
    processes = [start_command("stats", argument, "-f", "csv") for argument in (path, path, other_name, other_name)]
    outputs = [process.communicate()[0] for process in processes]
    assert outputs == [f"name,count\n{op_name},8000\n"] * 2 + [f"name,count\n{op_name}.other,5\n"] * 2
    assert count_visible_ops(graph, op_name) == 8000


class DroppingProxy:
    """A TCP proxy to the test server that drops all open connections once, after `max_bytes`."""

    def __init__(self, address, max_bytes):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address, self.remaining_bytes, self.sockets = address, max_bytes, []
        self.has_dropped = False
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def close(self):
        self.listener.close()

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                socket_pair = self.listener.accept()[0], socket.create_connection(self.address)
                self.sockets += socket_pair
                for source, target in (socket_pair, socket_pair[::-1]):
                    threading.Thread(target=self._forward_bytes, args=(source, target), daemon=True).start()

    def _forward_bytes(self, source, target):
        with suppress(OSError), source:
            while data := source.recv(65536):
                target.sendall(data)
                self.remaining_bytes -= len(data)
                if self.remaining_bytes < 0 and not self.has_dropped:
                    self.has_dropped = True
                    for open_socket in list(self.sockets):
                        with suppress(OSError):
                            open_socket.shutdown(socket.SHUT_RDWR)
            target.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("max_bytes", [300_000, 900_000])
def test_dropped_connection_leaves_no_duplicates(graph, write_file, op_name, max_bytes):
    connection, address = graph.context.connection, urlsplit(graph.context.connection.uri)
    with closing(DroppingProxy((address.hostname, address.port), max_bytes)) as proxy:
        credentials = {"NEO4J_USERNAME": connection.user, "NEO4J_PASSWORD": connection.password}
        uri = f"bolt://127.0.0.1:{proxy.listener.getsockname()[1]}"
        path = write_file(generate_op_chain(op_name))
        with start_command("load", path, EXPLORER_NEO4J_URI=uri, **credentials) as process:
            errors = process.communicate()[1]
        assert proxy.has_dropped
        assert (process.returncode, count_visible_ops(graph, op_name)) in [(0, OP_COUNT), (3, 0)], errors
        assert "Traceback" not in errors


def test_users_of_shared_server_have_separate_programs(graph, write_file, op_name, monkeypatch):
    connection, path = graph.context.connection, write_file(generate_op_chain(f"{op_name}.first", 1))
    for name, value in [("EXPLORER_NEO4J_URI", connection.uri), ("NEO4J_PASSWORD", connection.password)]:
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("EXPLORER_USER", f"one-{op_name}")
    with explorer.connect() as first_graph:
        first_graph.load(path)
        first_graph.load(path, op_name)
        path.write_text(generate_op_chain(f"{op_name}.second", 1))
        monkeypatch.setenv("EXPLORER_USER", f"two-{op_name}")
        with explorer.connect() as second_graph:
            second_graph.load(path)
            second_graph.load(path, op_name)
            for name in (path.name, op_name):
                programs = first_graph.program(name), second_graph.program(name)
                assert [program.stats()[0].name for program in programs] == [f"{op_name}.first", f"{op_name}.second"]
                second_graph.remove(name)
                for reference in (name, f"{name}@one-{op_name}"):
                    with pytest.raises(explorer.QuestionError, match="its owner is"):
                        second_graph.remove(reference)
                assert second_graph.program(name).stats()[0].name == f"{op_name}.first"
                first_graph.remove(name)


def test_foreign_nodes_with_same_labels_and_ids_are_not_modified(graph, write_file, op_name):
    path = write_file(generate_op_chain(op_name, 3))
    program = graph.load(path)
    create_foreign_nodes = """
        CREATE (:Program {name: $name, path: $path, id: $id, mark: $mark})
          -[:CONTAINS]->(:Module {index: 0, mark: $mark})
          -[:CONTAINS]->(:Function:Unit {id: $unit, owner: $unit, mark: $mark})
          -[:CONTAINS]->(:Op {name: $mark, owner: $unit, mark: $mark}),
          (:Explorer {name: 'a person', mark: $mark})"""
    parameters = {"name": program.name, "path": str(path), "id": program.info.id, "unit": program.info.unit_ids[500]}
    graph.context.database.write_autocommit(create_foreign_nodes, mark=op_name, **parameters)
    snapshot_query = "MATCH (n {mark: $mark}) RETURN labels(n), properties(n), COUNT { (n)--() } ORDER BY elementId(n)"
    original_rows = graph.context.database.fetch_all(snapshot_query, mark=op_name)
    try:
        assert [entry.name for entry in graph.programs()].count(program.name) == 1
        path.write_text(generate_op_chain(op_name, 4))
        graph.remove(graph.load(path).name)
        assert (len(original_rows), graph.context.database.fetch_all(snapshot_query, mark=op_name)) == (
            5,
            original_rows,
        )
    finally:
        graph.context.database.write_autocommit("MATCH (n {mark: $mark}) DETACH DELETE n", mark=op_name)


def test_file_exceeding_limit_after_decompression_is_rejected(cli, write_file, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    result = cli("load", write_file(gzip.compress(b" " * 2**26), "bomb.mlir.gz"))
    assert (result.status, "exceeds the size limit" in result.err) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_low_memory_process_loads_stdin_and_rejects_oversized_file(server, tmp_path, op_name):
    import resource

    def run_load(path, text=""):
        limit_memory = partial(resource.setrlimit, resource.RLIMIT_AS, (2**30, 2**30))
        command = [sys.executable, "-m", "explorer", "load", path]
        return subprocess.run(command, input=text, text=True, capture_output=True, preexec_fn=limit_memory, check=False)

    with (tmp_path / "huge.mlir").open("wb") as sparse_file:
        sparse_file.truncate(files.MAX_FILE_BYTES + 1)
    assert "exceeds the size limit" in run_load(tmp_path / "huge.mlir").stderr
    assert "1 function, 2 ops" in run_load("-", generate_op_chain(op_name, 2)).stdout
