"""Dependence paths, and their three-valued results."""

import pytest

from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.dependence_programs import CALLS_PROGRAM, LOOP_PROGRAM


def build_function(*lines):
    """Return a function that defines `%v` on line 2, followed by `lines`."""
    return "func.func @f(%x: f32, %m: memref<f32>, %i: i1) {\n%v = math.exp %x : f32\n" + "\n".join(lines)


LOAD = "%z = memref.load %m[] : memref<f32>\n}"
CALL = "call @g(%v, %m) : (f32, memref<f32>) -> ()"
CALLEE = "\nfunc.func @g(%y: f32, %p: memref<f32>) {{\n{}\nreturn\n}}"
STORE = "memref.store %v, %w[] : memref<f32>"
STORE_POINTER = "%cell = memref.alloca() : memref<memref<f32>>\nmemref.store %m, %cell[] : memref<memref<f32>>"
GLOBAL = "%{} = memref.get_global @table : memref<f32>"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param(build_function(LOAD), "no", id="unrelated"),
        pytest.param(build_function("x.undescribed %v : f32", LOAD), "no", id="an undescribed op without memory"),
        pytest.param(
            build_function(
                "%a = memref.alloc() : memref<f32>",
                "stream.cmd.execute with(%a as %p: memref<f32>, %m as %q: memref<f32>) {",
                "memref.store %v, %p[] : memref<f32>",
                "}",
                LOAD,
            ),
            "no",
            id="another buffer that a region captures",
        ),
        pytest.param(build_function("x.undescribed %v, %m", LOAD), "unknown", id="an undescribed op with memory"),
        pytest.param(
            build_function("%w = x.view %m : memref<f32> -> memref<f32>", "memref.store %v, %w[] : memref<f32>", LOAD),
            "unknown",
            id="an undescribed view",
        ),
        pytest.param(build_function(CALL, LOAD), "unknown", id="a call of a declaration"),
        pytest.param(
            build_function(CALL, LOAD) + CALLEE.format("memref.store %y, %p[] : memref<f32>"),
            "yes",
            id="a callee that writes",
        ),
        pytest.param(
            build_function(CALL, LOAD) + CALLEE.format("%0 = memref.load %p[] : memref<f32>"),
            "no",
            id="a callee that reads",
        ),
        pytest.param(
            build_function(
                "%w = call @same(%m) : (memref<f32>) -> memref<f32>", "memref.store %v, %w[] : memref<f32>", LOAD
            )
            + "\nfunc.func @same(%p: memref<f32>) -> memref<f32> {\nreturn %p : memref<f32>\n}",
            "yes",
            id="a view that a call returns",
        ),
        pytest.param(
            build_function(
                "%a = memref.alloc() : memref<f32>",
                "%w = arith.select %i, %a, %m : memref<f32>",
                "memref.store %v, %w[] : memref<f32>",
                LOAD,
            ),
            "yes",
            id="either of two buffers",
        ),
        pytest.param(
            build_function(
                "cf.br ^next(%m : memref<f32>)", "^next(%w: memref<f32>):", "memref.store %v, %w[] : memref<f32>", LOAD
            ),
            "yes",
            id="a buffer passed to a block",
        ),
        pytest.param(
            build_function(
                "%cell = memref.alloca() : memref<memref<f32>>",
                "memref.store %m, %cell[] : memref<memref<f32>>",
                "%w = memref.load %cell[] : memref<memref<f32>>",
                "memref.store %v, %w[] : memref<f32>",
                LOAD,
            ),
            "yes",
            id="a pointer that is stored and reloaded",
        ),
        pytest.param(
            build_function(CALL, GLOBAL.format("t"), LOAD.replace("%m", "%t"))
            + CALLEE.format(GLOBAL.format("u") + "\nmemref.store %y, %u[] : memref<f32>"),
            "yes",
            id="a global that a callee writes",
        ),
        pytest.param(
            build_function(
                "linalg.generic {} outs(%m : memref<f32>) {", "^bb0(%o: f32):", "linalg.yield %v : f32", "}", LOAD
            ),
            "yes",
            id="a value captured by a body that writes",
        ),
        pytest.param(
            build_function(
                "%c = arith.cmpf olt, %v, %v : f32",
                "cf.cond_br %c, ^a, ^b",
                "^a:",
                "memref.store %x, %m[] : memref<f32>",
                "cf.br ^b",
                "^b:",
                LOAD,
            ),
            "yes",
            id="a branch that guards a write",
        ),
        pytest.param(
            build_function(
                "%c = arith.cmpf olt, %v, %v : f32",
                "cf.cond_br %c, ^a, ^b",
                "^a:",
                "cf.br ^b",
                "^b:",
                "memref.store %x, %m[] : memref<f32>",
                LOAD,
            ),
            "no",
            id="a branch before a write",
        ),
        pytest.param(
            build_function(
                "cf.br ^head(%x : f32)",
                "^head(%sum: f32):",
                "%c = arith.cmpf olt, %sum, %v : f32",
                "%more = math.exp %sum : f32",
                "cf.cond_br %c, ^head(%more : f32), ^done",
                "^done:",
                "%z = math.absf %sum : f32\n}",
            ),
            "yes",
            id="the bound of a control-flow loop",
        ),
        pytest.param(
            build_function(
                "%c = x.test %v -> i1", "x.jump %c, ^a, ^b", "^a:", "memref.store %x, %m[] : memref<f32>", "^b:", LOAD
            ),
            "unknown",
            id="an undescribed branch",
        ),
        pytest.param(
            build_function("%w, %n = x.view %m -> memref<f32>, i1", STORE, LOAD),
            "unknown",
            id="an undescribed view among results",
        ),
        pytest.param(
            build_function(
                "%w, %u = hlfir.associate %x : (f32) -> (memref<f32>, memref<f32>)", STORE, LOAD.replace("%m", "%u")
            ),
            "yes",
            id="two results that alias",
        ),
        pytest.param(
            build_function(STORE_POINTER, "call @g(%v, %cell) : (f32, memref<memref<f32>>) -> ()", LOAD),
            "unknown",
            id="a call that receives a pointer to the pointer",
        ),
        pytest.param(
            build_function(
                STORE_POINTER,
                "%copy = memref.alloca() : memref<memref<f32>>",
                "memref.copy %cell, %copy : memref<memref<f32>> to memref<memref<f32>>",
                "%w = memref.load %copy[] : memref<memref<f32>>",
                STORE,
                LOAD,
            ),
            "yes",
            id="a pointer in memory that is copied",
        ),
        pytest.param(
            build_function("%b = memref.alloc() : memref<f32>", "memref.copy %m, %b", CALL.replace("%m", "%b"), LOAD),
            "no",
            id="a call that receives a copy",
        ),
        pytest.param(
            build_function(
                "%n = memref.extract_aligned_pointer_as_index %m : memref<f32> -> index",
                "%k = arith.index_cast %n : index to i64",
                "%w = llvm.inttoptr %k : i64 to !llvm.ptr",
                "llvm.store %v, %w : f32, !llvm.ptr",
                LOAD,
            ),
            "yes",
            id="a pointer that was an integer",
        ),
        pytest.param(
            build_function(
                "%n = arith.constant 1 : index",
                "fir.do_concurrent.loop (%j) = (%n) to (%n) step (%n) reduce(@add %m -> %w : memref<f32>) {",
                STORE,
                "}",
                LOAD,
            ),
            "yes",
            id="a reduction's copy",
        ),
        pytest.param(
            build_function("tosa.variable_write @t, %v : f32", "%z = tosa.variable_read @t : f32\n}"),
            "yes",
            id="a variable",
        ),
        pytest.param(
            build_function(GLOBAL.format("w"), STORE, "%z = call @g() : () -> f32\n}"),
            "unknown",
            id="a global that an external call may read",
        ),
        pytest.param(
            build_function(
                GLOBAL.format("m2"), "%c = arith.cmpf olt, %v, %v : f32", "scf.if %c {", "func.call @g()", "}"
            )
            + "\n"
            + LOAD.replace("%m", "%m2")
            + CALLEE.format(GLOBAL.format("u") + "\nmemref.store %y, %u[] : memref<f32>"),
            "unknown",
            id="a condition around a call with a mismatched signature",
        ),
        pytest.param(
            build_function(GLOBAL.format("t"), "%w = call @g() : () -> memref<f32>", STORE, LOAD.replace("%m", "%t"))
            + CALLEE.format(GLOBAL.format("u") + "\nreturn %u : memref<f32>"),
            "unknown",
            id="a global whose address a call returns",
        ),
        pytest.param(
            build_function(
                "%cell = memref.alloca() : memref<memref<f32>>",
                "call @g(%m, %cell) : (memref<f32>, memref<memref<f32>>) -> ()",
                "%w = memref.load %cell[] : memref<memref<f32>>",
                STORE,
                LOAD,
            )
            + CALLEE.format("memref.store %y, %p[] : memref<memref<f32>>"),
            "unknown",
            id="a pointer that a callee stores",
        ),
    ],
)
def test_path_is_no_only_if_certain(load_text, source, expected):
    assert load_text(source).path(2, "@f:%z").answer == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        pytest.param("%r = func.call_indirect %g(%v) : (f32) -> f32", "unknown", id="an indirect call"),
        pytest.param("%r = call @spawn(%g, %v) : ((f32) -> f32, f32) -> f32", "unknown", id="a callback"),
        pytest.param("%r = x.run @g(%v) : (f32) -> f32", "unknown", id="an undescribed op that names it"),
        pytest.param("%r = call @sinf(%v) : (f32) -> f32", "no", id="a call that does not receive its address"),
    ],
)
def test_path_may_enter_address_taken_function(load_text, call, expected):
    program = load_text(
        build_function("%g = func.constant @g : (f32) -> f32", call, "}")
        + "\nfunc.func @g(%y: f32) -> f32 {\n%z = math.sin %y : f32\nreturn %z : f32\n}"
    )
    assert (program.path(2, "@g:%z").answer, program.path("@g:%z", "@f:%r").answer) == (expected, expected)


def test_path_follows_calls_and_returns(load_text):
    program = load_text(CALLS_PROGRAM)
    assert [(step.line, step.via) for step in program.path(2, 12).steps] == [
        (2, None),
        (4, "operand"),
        (10, "call"),
        (12, "operand"),
    ]
    assert [step.line for step in program.path(11, 7).steps] == [11, 13, 5, 5, 7]
    assert program.path(2, 7).answer == "no"


def test_path_exit_status_reflects_result(cli, load_text):
    name = load_text(LOOP_PROGRAM.replace("@f", '@"a\\"&<b"')).name
    argument_lists = (["9"], ["6"], ["9", "--avoid", "scf.for"])
    assert [cli("path", f"{name}:%a", *arguments).status for arguments in argument_lists] == [0, 1, 1]


@pytest.mark.parametrize(
    "store",
    [
        "%b = bufferization.to_buffer %part : tensor<4xf32> to memref<4xf32>\nmemref.store %x, %b[] : memref<4xf32>",
        "%s = tensor.splat %x : tensor<4xf32>\n%r = bufferization.materialize_in_destination %s in %part : () -> ()",
    ],
)
def test_write_to_tensor_reaches_source_buffer(load_text, store):
    program = load_text(f"""func.func @f(%m: memref<8xf32>, %other: memref<8xf32>, %x: f32) {{
        %t = bufferization.to_tensor %m restrict writable : memref<8xf32> to tensor<8xf32>
        %part = tensor.extract_slice %t[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
        {store}
        %v = memref.load %m[] : memref<8xf32>
        %w = memref.load %other[] : memref<8xf32>
    }}""")
    assert [program.path("%x", read, assume_noalias=True).answer for read in ("%v", "%w")] == ["yes", "no"]


def test_branch_between_region_exits_controls_result(load_text):
    branch = "cf.cond_br %c, ^a, ^b\n^a:\n{0} %x : f32\n^b:\n{0} %y : f32\n"
    program = load_text(
        "func.func @region(%c: i1, %x: f32, %y: f32) {\n%r = scf.execute_region -> f32 {\n"
        f"{branch.format('scf.yield')}}}\n%v = arith.negf %r : f32\n%w = arith.negf %x : f32\n}}\n"
        f"func.func @pick(%c: i1, %x: f32, %y: f32) -> f32 {{\n{branch.format('return')}}}\n"
    )
    endpoints = [("@region:%c", "%v"), ("@region:%c", "%w"), ("@pick:%c", 15)]
    assert [program.path(*pair).answer for pair in endpoints] == ["yes", "no", "yes"]


def test_parallel_loop_reductions_are_independent(load_text):
    format_combiner = (
        "{{\n^bb0(%l: f32, %r: f32):\n%{0} = arith.{0}f %l, %r : f32\nscf.reduce.return %{0} : f32\n}}".format
    )
    program = load_text(f"""func.func @f(%a: f32, %b: f32, %zero: f32, %one: f32, %n: index) {{
        %both:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%zero, %one) -> (f32, f32) {{
          scf.reduce(%a, %b : f32, f32) {format_combiner("add")}, {format_combiner("mul")}
        }}
        %sum = arith.negf %both#0 : f32
    }}""")
    for end in ("%add", "%sum"):
        assert [program.path(start, end).answer for start in ("%a", "%zero", "%b", "%one")] == ["yes"] * 2 + ["no"] * 2


@pytest.mark.parametrize("case", load_corpus_cases("path", "mlir/"))
def test_path_matches_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    result, expected = cli(*command), case["answer"]
    assert result.status == (0 if expected["exists"] else 1)
    lines = [row["line"] for row in result.json]
    assert lines[:1] + lines[-1:] == expected.get("one_path", [])[:1] + expected.get("one_path", [])[-1:]
    if expected.get("exists_by_ssa_uses_alone") is False:
        assert cli(*command, "--no-memory").status == 1
