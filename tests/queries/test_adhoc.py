"""Ad hoc Cypher queries: scoping, output, errors, timeouts and interruption."""

import signal
import subprocess
import sys
import time

import pytest

from explorer.queries.cookbook.recipes import load_recipes
from tests.support.corpus import build_case_commands, load_corpus_cases

SOURCE = "func.func @f(%a: f32) {\n  %0 = math.exp %a : f32\n  %1 = math.exp %0 : f32\n  return\n}"
NONTERMINATING_QUERY = "UNWIND range(1, 2000000000) AS i UNWIND range(1, 2000000000) AS j RETURN sum(i % j) // {}"


@pytest.fixture(scope="module")
def program(graph, tmp_path_factory):
    """Return one of two programs that have the same ops."""
    paths = [tmp_path_factory.mktemp("duplicate") / "duplicate.mlir" for _ in range(2)]
    for path in paths:
        path.write_text(SOURCE)
    return [graph.load(path) for path in paths][1]


@pytest.mark.parametrize(
    ("cypher", "expected_count"),
    [
        ("MATCH (o:Op) RETURN count(o)", 3),
        ("MATCH (:Op {name: 'math.exp'}) RETURN count(*)", 2),
        ("MATCH ()-[e:FLOWS_TO]->() RETURN count(e)", 2),
        ("match (o:Op where o.line = 2 or o.line = 3) return count(*)", 2),
        ("MATCH (a:Op), (b:Function) RETURN count(*)", 3),
        ("MATCH (p:Program) RETURN count(p)", 1),
        ("OPTIONAL MATCH (`a b`:Module) RETURN count(*)", 1),
        ("RETURN COUNT { (:Op) } + COUNT { MATCH (f:Function) }", 4),
        ("CALL () { MATCH (o:Op) RETURN o UNION MATCH (o:Block) RETURN o } RETURN count(o)", 4),
        ("MATCH p = shortestPath((a:Argument)-[:FLOWS_TO*]->(b:Op {line: 3})) RETURN sum(length(p))", 2),
        ("MATCH (a:Argument) ((x)-[:FLOWS_TO]->(y))+ (b) RETURN count(DISTINCT b)", 2),
        ("MATCH ((x)-[:FLOWS_TO]->(y)){2} RETURN count(*)", 1),
        ("MATCH (o:Op) /* MATCH ( */ WHERE o.text <> ') MATCH (' AND (o.line > 2) RETURN count(o) // )", 2),
        ("MATCH (match:Op) WITH match.order AS limit RETURN count(limit)", 3),
    ],
)
def test_scoped_query_counts_only_its_program(program, cypher, expected_count):
    assert [list(row.values()) for row in program.query(cypher)] == [[expected_count]]


def test_nodes_print_as_places(cli, program):
    arguments = "query", "--in", program.name, "MATCH (o:Op {line: $n}) RETURN o, $s AS s", "-p", "n=2", "-p", "s=a=b"
    assert f"{program.name}:2  %0 = math.exp %a : f32  a=b" in cli(*arguments).out
    assert cli(*arguments, "--format", "csv").out == f"o,s\n{program.name}:2,a=b\n"
    [row] = cli(*arguments, "--format", "json").json
    assert (row["o"]["place"], row["o"]["function"], row["o"]["name"]) == (f"{program.name}:2", "f", "math.exp")


def test_query_file_accepts_bom_and_crlf(cli, write_file):
    path = write_file(b"\xef\xbb\xbf// one\r\nRETURN 1 AS one;\r\n", "q.cypher")
    assert cli("query", "--file", path, "--format", "json").json == [{"one": 1}]


@pytest.mark.parametrize(
    ("cypher", "expected_message"),
    [
        ("MATCH (n\nRETURN n", "(line 2, column 1)"),
        ("RETURN 1 / 0", "/ by zero"),
        ("RETURN $missing", "--param"),
        (" ", "is empty"),
        ("MATCH (o:Op {name: 'math.exp'}) DETACH DELETE o", "only queries that read"),
        ("PROFILE MATCH (o:Op {name: 'math.exp'}) SET o.line = 0", "only queries that read"),
        ("DROP INDEX explorer_op_name", "only queries that read"),
        ("CREATE USER someone SET PASSWORD 'long enough'", "only queries that read"),
    ],
)
def test_invalid_query_fails_without_modifying_graph(cli, program, cypher, expected_message):
    result = cli("query", cypher)
    assert (result.status, result.out, expected_message in result.err) == (2, "", True)
    assert [row["o.line"] for row in program.query("MATCH (o:Op) RETURN o.line ORDER BY o.line")] == [2, 3, 4]


@pytest.mark.parametrize("value", [str(2**64), "\udcff"], ids=["integer-overflow", "lone-surrogate"])
def test_unencodable_parameter_is_rejected(cli, value):
    result = cli("query", "RETURN $v", "--param", f"v={value}")
    assert (result.status, "Neo4j takes only" in result.err) == (2, True)


def test_unknown_property_prints_warning(cli, program):
    assert "lyne" in cli("query", "--in", program.name, "MATCH (o:Op) RETURN o.lyne").err


def is_query_running(graph, marker):
    cypher = (
        "SHOW TRANSACTIONS YIELD currentQuery AS text WHERE text STARTS WITH 'UNWIND' "
        "AND text ENDS WITH $marker RETURN 1"
    )
    return bool(graph.context.database.fetch_all(cypher, marker=marker))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_timeout_terminates_query(cli, graph):
    result = cli("query", NONTERMINATING_QUERY.format("timeout"), "--timeout", "0.5")
    assert (result.status, "stopped after 0.5 s" in result.err) == (2, True)
    wait_until(lambda: not is_query_running(graph, "timeout"))


@pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX signals")
def test_sigint_terminates_command_and_query(graph):
    command = [sys.executable, "-m", "explorer", "query", "--timeout", "100", NONTERMINATING_QUERY.format("interrupt")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_until(lambda: is_query_running(graph, "interrupt"))
        process.send_signal(signal.SIGINT)
        assert (process.wait(10), b"Traceback" in process.stderr.read()) == (130, False)
    wait_until(lambda: not is_query_running(graph, "interrupt"))


@pytest.mark.parametrize("question", load_corpus_cases("query", "mlir/"))
def test_corpus_query_returns_expected_lines(cli, corpus, question):
    [command] = build_case_commands(question, corpus)
    assert sorted(row["c"]["line"] for row in cli(*command).json) == question["answer"]["in_loop"]


def test_dependence_recipes_find_reaching_unread_and_controlled_stores(load_text):
    program = load_text("""
        func.func @f(%flag: i1, %x: f32) -> f32 {
          %used = memref.alloca() : memref<f32>
          %unused = memref.alloca() : memref<f32>
          memref.store %x, %used[] : memref<f32>
          memref.store %x, %used[] : memref<f32>
          memref.store %x, %unused[] : memref<f32>
          scf.if %flag {
            memref.store %x, %used[] : memref<f32>
          }
          %y = memref.load %used[] : memref<f32>
          return %y : f32
        }""")
    recipes = {recipe.id.removeprefix("cookbook/"): recipe.cypher for recipe in load_recipes()}
    reaching_rows = program.query(recipes["reaching-stores"])
    assert sorted((row["read"]["line"], row["write"]["line"]) for row in reaching_rows) == [(10, 5), (10, 8)]
    assert [row["write"]["line"] for row in program.query(recipes["unread-stores"])] == [6]
    [row] = program.query(recipes["controlled"])
    assert (row["condition"]["name"], [op["line"] for op in row["controlled"]]) == ("%flag", [8])
    object_rows = program.query("MATCH (object:MemoryObject) RETURN object")
    assert sorted(row["object"]["name"] for row in object_rows) == ["%unused", "%used"]
