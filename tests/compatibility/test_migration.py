"""Migration of the store that release 0.1.0 wrote in format 1."""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer
from tests.compatibility import stores
from tests.compatibility.environment import open_session

# Independent of the numbering of the appended nodes.
FACT_QUERY = """
MATCH (source)-[edge]->(target) WHERE source.owner / 1000000000 = $id
  AND (type(edge) IN $types OR target:MemoryObject|MemoryState|Decision)
RETURN source.owner % 1000000000, type(edge), edge.mode, edge.operand, edge.possible,
  CASE WHEN source:Op|Value|Function THEN source.order END, source.kind, source.name, source.site,
  CASE WHEN target:Op|Value|Function THEN target.order END, target.kind, target.name, target.site
"""
SUMMARY_QUERY = """
MATCH (program:Program {id: $id})
RETURN program.format, program.nodes, [key IN keys(program) WHERE key IN $temporary_keys],
  COLLECT { MATCH (unit:Unit {load: program.load}) RETURN unit.edge_types ORDER BY unit.id }
"""
KILLED_MIGRATION = """
import os, explorer
from explorer.loader.store import subgraph_appender
subgraph_appender.SubgraphAppender.finish_writes = lambda self: (self._write_batch(), os._exit(9))
explorer.connect().program("passes.log").stats()
"""


@pytest.fixture
def session(cli, workspace):
    with open_session(cli) as opened:
        stores.restore_store(opened)
        yield opened
        opened.run("MATCH (node) WHERE NOT node:ExplorerStore DETACH DELETE node").consume()


def fetch_facts(session, program):
    rows = session.run(FACT_QUERY, id=program.info.id, types=stores.FORMAT_2_EDGE_TYPES)
    temporary_keys = ["migration", "migrated_group", "process", "lock"]
    summary = session.run(SUMMARY_QUERY, id=program.info.id, temporary_keys=temporary_keys).single()
    return Counter(map(tuple, rows)), list(summary)


def fetch_formats(session):
    return dict(session.run("MATCH (node:Program|ExplorerStore) RETURN coalesce(node.name, ''), node.format").values())


def test_migration_adds_the_facts_of_a_fresh_load_and_changes_nothing_else(session, private_graph):
    graph, names = private_graph, [example.rpartition("/")[2] for example in stores.EXAMPLES]
    programs = [graph.program(name) for name in names]
    originals = [stores.summarize_nodes(session.run(stores.NODE_QUERY, name=name).data()) for name in names]
    assert set(fetch_formats(session).values()) == {1}
    assert [stores.capture_graph(graph, name) for name in names] == originals
    assert set(fetch_formats(session).values()) == {2}
    fresh_programs = {}
    for example, program in zip(stores.EXAMPLES, programs, strict=True):
        fresh = fresh_programs[program.name] = graph.load(f"examples/{example}", name=f"fresh-{program.name}")
        assert fetch_facts(session, program) == fetch_facts(session, fresh), example
    for name, line in [("longest.ttir", 46), ("gemm.ttgir", 81)]:
        migrated_lines = [step.line for step in graph.program(name).slice(line).steps]
        assert migrated_lines == [step.line for step in fresh_programs[name].slice(line).steps]


def test_concurrent_clients_resume_a_killed_migration(session, private_graph):
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION], check=False).returncode == 9
    assert session.run("MATCH (object:MemoryObject) RETURN count(object)").single()[0]
    assert fetch_formats(session)["passes.log"] == 1

    def query_program(_):
        with explorer.connect() as graph:
            graph.program("passes.log").stats()
            return graph.program("passes.log").query("MATCH (:MemoryObject) RETURN count(*) AS count", at="all").rows

    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(query_program, range(3)))
    assert results == [results[0]] * 3
    fresh = private_graph.load("examples/passes.log", name="fresh")
    assert fetch_facts(session, private_graph.program("passes.log")) == fetch_facts(session, fresh)
    # Programs are migrated on first use, although the store is already in format 2.
    assert [fetch_formats(session)[name] for name in ("", "passes.log", "gemm.ttgir")] == [2, 2, 1]
    private_graph.program("gemm.ttgir").stats()
    assert fetch_formats(session)["gemm.ttgir"] == 2
