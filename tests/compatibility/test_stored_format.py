import pytest

import explorer
from tests.compatibility import stores
from tests.compatibility.commands import capture_command
from tests.compatibility.environment import open_session
from tests.compatibility.snapshots import assert_compatible, read_snapshot

EXPECTED_GRAPHS = read_snapshot("graphs")


@pytest.mark.parametrize("example", EXPECTED_GRAPHS)
def test_loader_keeps_labels_edges_and_properties(private_graph, example):
    program = private_graph.load(f"examples/{example}")
    assert_compatible(EXPECTED_GRAPHS[example], stores.capture_graph(private_graph, program.name))


def test_loader_keeps_indexes_and_format_version(cli, private_graph):
    private_graph.load("examples/longest.ttir")
    with open_session(cli) as session:
        assert_compatible(read_snapshot("schema"), stores.capture_schema(session))
    query = "MATCH (store:ExplorerStore) RETURN store.key AS key, store.format AS format"
    assert list(private_graph.query(query)) == [{"key": "store", "format": 2}]


def test_released_lease_protects_running_load_until_it_expires(cli, workspace):
    """On a team server, another user's release 0.1.0 may be in the middle of a load."""
    count_query = "MATCH (root:Explorer {load: 'released'}) RETURN count(root)"
    assert cli("load", "examples/longest.ttir").status == 0
    with open_session(cli) as session:
        session.run(
            """MATCH (store:ExplorerStore) SET store.changes = store.changes + 1
            CREATE (:Explorer {id: store.changes, load: 'released', loading: true, process: '1@other-machine',
              beat: timestamp()})"""
        ).consume()
        assert cli("query", "RETURN 1").status == 0
        assert session.run(count_query).single()[0] == 1
        session.run("MATCH (root:Explorer {load: 'released'}) SET root.beat = 0").consume()
        assert cli("query", "RETURN 1").status == 0
        assert session.run(count_query).single()[0] == 0


def test_released_store_opens_and_returns_recorded_results(cli, workspace):
    with open_session(cli) as session:
        stores.restore_store(session)
    with explorer.connect() as graph:
        try:
            expected = read_snapshot("store_commands")
            assert_compatible(expected, {command: capture_command(cli, command) for command in expected})
            assert graph.load("examples/analyses/layers.mlir").calls()
        finally:
            for program in graph.programs():
                graph.remove(program.name)
        assert list(graph.query("MATCH (node) RETURN labels(node) AS labels")) == [{"labels": ["ExplorerStore"]}]
