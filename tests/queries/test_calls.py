"""The call graph, and reachability in it."""

PROGRAM = """
    func.func @main(%f: () -> ()) {
      call @used() : () -> ()
      call @used() : () -> ()
      call @missing() : () -> ()
      call_indirect %f() : () -> ()
    }
    func.func private @used()
    func.func private @dead() {
      %0 = constant @taken : () -> ()
    }
    func.func private @taken()"""


def test_calls_lists_and_filters_edges(cli, load_text):
    name = load_text(PROGRAM).name
    assert [(row["callee"], row["kind"], row["lines"]) for row in cli("calls", name, "-f", "json").json] == [
        ("used", "call", [2, 3]),
        ("missing", "unresolved", [4]),
        (None, "indirect", [5]),
        ("taken", "reference", [9]),
    ]
    assert [row["caller"] for row in cli("calls", name, "--callers", "@taken", "-f", "json").json] == ["dead"]
    assert cli("calls", name, "--callees", "main", "-f", "dot").out.count("->") == 3
    assert cli("calls", name, "--callers", "undefined").status == 2


def test_indirect_call_may_reach_address_taken_function(cli, load_text):
    rows = cli("calls", load_text(PROGRAM).name, "--unreachable", "-f", "json").json
    assert [(row["name"], row["reachable"]) for row in rows] == [("dead", False), ("taken", None)]
