"""The nodes and edges that a load stores."""

import pytest

from explorer.loader.store.batches import BATCH_SIZE
from tests.support.paths import ROOT

# The number of nodes that the MLIR reader adds between two `OnStable` calls.
STABLE_NODE_INTERVAL = "explorer.loader.readers.mlir.graph_builder._FLUSH_INTERVAL_NODES"


def fetch_sorted_rows(program, cypher, **options):
    return sorted(tuple(row.values()) for row in program.query(cypher, **options))


def test_module_contains_functions_and_other_ops(load_text):
    program = load_text("""
        module @m attributes {x.level = 2} {
          memref.global "private" @g : memref<2xi8>
          module @inner {
            func.func private @declared(%a: i1)
          }
          func.func @f(%a: i32 {x.align = 16}) attributes {x.entry} {
            return
          }
        }""")
    assert fetch_sorted_rows(program, "MATCH (m:Module) RETURN m.name, m.`attr_x.level`, m.index") == [("m", 2, 0)]
    top_level_query = (
        "MATCH (:Module)-[:CONTAINS]->(u) RETURN u.line, u.name, u:Function, u.attr_sym_name, u.owner = u.id"
    )
    assert fetch_sorted_rows(program, top_level_query) == [
        (2, "memref.global", False, "g", True),
        (3, "builtin.module", False, "inner", True),
        (6, "f", True, "f", True),
    ]
    assert fetch_sorted_rows(program, "MATCH (:Op)-[:CONTAINS*2]->(f:Function) RETURN f.name, f.declaration") == [
        ("declared", True)
    ]
    assert fetch_sorted_rows(program, "MATCH (a:Argument) RETURN a.name, a.type, a.`attr_x.align`") == [
        ("%a", "i32", 16)
    ]


def test_symbols_resolve_in_nearest_symbol_table(load_text):
    program = load_text("""
        func.func @f() attributes {x.own = @g} {
          call @g() : () -> ()
          call @g() : () -> ()
          gpu.launch_func @kernels::@g blocks in () threads in ()
          %0 = constant @f : () -> ()
          call @missing() : () -> ()
          return
        }
        func.func private @g()
        gpu.module @kernels {
          gpu.func @g() kernel {
            func.call @f() : () -> ()
            gpu.return
          }
        }""")
    assert fetch_sorted_rows(program, "MATCH (a)-[use:CALLS|REFERS_TO]->(b) RETURN use.line, type(use), b.line") == [
        (2, "CALLS", 9),
        (3, "CALLS", 9),
        (4, "CALLS", 11),
        (5, "REFERS_TO", 1),
    ]


def test_module_level_ops_share_values(load_text):
    program = load_text("%0 = x.a : i1\nfunc.func private @between()\nx.b %0")
    assert fetch_sorted_rows(
        program, "MATCH (:Module)-[:CONTAINS]->(a)-[:FLOWS_TO]->(b:Unit) RETURN a.name, b.name"
    ) == [("x.a", "x.b")]


def test_chunks_are_independent_and_keep_line_numbers(load_text):
    program = load_text("func.func private @f()\n// -----\n// -----\n\nfunc.func private @f()")
    assert [module.line for module in program.modules()] == [1, 3, 4]
    assert fetch_sorted_rows(program, "MATCH (m:Module)-[:CONTAINS]->(f) RETURN m.index, f.line") == [(0, 1), (2, 5)]
    assert fetch_sorted_rows(program, "MATCH (f:Function) RETURN f.line", at=2) == [(5,)]


def test_function_spanning_batches_keeps_all_edges(load_text):
    loop_count = BATCH_SIZE // 2
    loop_text = "%v{n} = scf.for %i = %a to %a step %a iter_args(%c = %v{m}) -> (index) {{\n scf.yield %c : index\n}}\n"
    body = "".join(loop_text.format(n=index + 1, m=index) for index in range(loop_count))
    program = load_text(f"func.func @f(%a: index, %v0: index) {{\n{body}return\n}}")
    assert fetch_sorted_rows(program, "MATCH (:Function)-[:CONTAINS*]->(n) RETURN count(n)") == [(6 * loop_count + 4,)]
    assert fetch_sorted_rows(program, "MATCH (:Result)-[:FLOWS_TO {operand: 3}]->(:Loop) RETURN count(*)") == [
        (loop_count - 1,)
    ]
    assert fetch_sorted_rows(program, "MATCH (b:Block) RETURN b.loop_depth, count(*)") == [(0, 1), (1, loop_count)]
    assert {loop.trip_count for loop in program.loops().structured} == {None}


@pytest.mark.parametrize("name", ["a" * 20_000, "ядро 核 🙂", "`}) DETACH DELETE n //", "$name"], ids=len)
def test_symbol_name_is_stored_verbatim(load_text, name):
    program = load_text(f'func.func private @"{name}"() attributes {{"{name[:100]}" = 1}}')
    [[function]] = (row.values() for row in program.query("MATCH (f:Function) RETURN f"))
    assert (function["name"], function[f"attr_{name[:100]}"]) == (name, 1)


def test_deeply_nested_regions_support_slice_diff_and_rm(load_text, cli):
    program = load_text("func.func @f(%c: i1) {\n" + "scf.if %c {\n" * 1000 + "x.deep\n" + "}\n" * 1001)
    assert [step.name for step in program.slice(1002).steps] == ["%c", *["scf.if"] * 1000, "x.deep"]
    assert cli("diff", program.name, program.name).out == "No differences.\n"
    assert cli("rm", program.name).status == 0


def fetch_normalized_graph(program):
    properties = "[key IN keys(n) WHERE NOT key IN ['owner', 'id', 'load', 'file'] | [key, n[key]]]"
    nodes = program.query(
        f"MATCH (n) WHERE n.owner IS NOT NULL RETURN n.owner % 1000 AS unit, labels(n) AS l, {properties} AS p"
    )
    edges = program.query(
        """MATCH (a)-[e]->(b) WHERE a.owner IS NOT NULL
        RETURN [a.owner % 1000, a.order, type(e), b.owner % 1000, b.order] AS ends, properties(e) AS p"""
    )
    return (
        sorted(repr([row["unit"], sorted(row["l"]), sorted(row["p"])]) for row in nodes),
        sorted(repr([row["ends"], sorted(row["p"].items())]) for row in edges),
    )


@pytest.mark.parametrize("example", ["attention.ttgir", "matmul.cf.mlir", "passes.log"])
def test_incremental_writing_produces_same_graph(load_text, monkeypatch, example):
    text = (ROOT / "examples" / example).read_bytes()
    buffered_program = load_text(text)
    monkeypatch.setattr(STABLE_NODE_INTERVAL, 5)
    monkeypatch.setattr("explorer.loader.store.batch_assignment.BATCH_SIZE", 7)
    assert fetch_normalized_graph(load_text(text)) == fetch_normalized_graph(buffered_program)


def test_use_before_definition_defers_incremental_writing(load_text, monkeypatch):
    monkeypatch.setattr(STABLE_NODE_INTERVAL, 1)
    program = load_text("func.func @f() {\nx.first\nx.early %late\nx.lost %never\n%late = x.late : i1\n}")
    assert fetch_sorted_rows(program, "MATCH (a)-[:FLOWS_TO]->(b) RETURN a.name, b.name") == [("x.late", "x.early")]
    assert fetch_sorted_rows(program, "MATCH (o:Op {unreadable: true}) RETURN o.name") == [("x.lost",)]
