"""The records that the MLIR reader produces from text, without a database."""

import random

import pytest

from explorer.core.errors import InputError
from tests.support.generic_form import read_modules
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def reader_warnings():
    """The line and message of each warning that `read_ops` has reported."""
    return []


@pytest.fixture
def read_ops(write_file, reader_warnings):
    """A function that returns every op and function in a text, in source order."""

    def read_text(text):
        modules = read_modules(write_file(text), lambda _, line, message: reader_warnings.append((line, message)))
        ops, worklist = [], [op for module in modules for op in module]
        while worklist:
            node = worklist.pop(0)
            if {"Op", "Function"} & set(node.labels):
                ops.append(node)
            worklist[:0] = node.children
        return ops

    return read_text


def list_operand_names(op):
    return [source.properties.get("results", [source.name])[0] for _, source in sorted(op.operands.items())]


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        pytest.param("func.func @f() { return }", ["func.func", "func.return"], id="single-line-region"),
        pytest.param("%a = x.a : i1 %b = x.b %a : i1 x.c %b", ["x.a", "x.b", "x.c"], id="several-ops-on-one-line"),
        pytest.param("%a = x.a\n  : i1\nx.b\n  ins(%a : i1)", ["x.a", "x.b"], id="continuation-lines"),
        pytest.param("%a,\n%b = x.a : i1, i1\nx.b %a,\n %b", ["x.a", "x.b"], id="wrapped-results-and-operands"),
        pytest.param("%a =\n  x.a : i1", ["x.a"], id="op-name-on-next-line"),
        pytest.param('x.a "// {" // } x.b', ["x.a"], id="slashes-in-string-brace-in-comment"),
        pytest.param("x.a affine_set<(i) : (i >= 0, i <= 4)>\nx.b", ["x.a", "x.b"], id="comparisons-in-angle-brackets"),
        pytest.param("x.a {\n  k = 1,\n  x.flag\n}\nx.b", ["x.a", "x.b"], id="wrapped-attribute-dictionary"),
        pytest.param("x.a {x.flag}", ["x.a"], id="dotted-unit-attribute"),
        pytest.param("%a = x.a : i1\nx.b {\n  ro %a\n}", ["x.a", "x.b"], id="operands-in-braces"),
        pytest.param("x.if {\n  x.a\n} else {\n  x.b\n} -> i1", ["x.if", "x.a", "x.b"], id="text-between-regions"),
        pytest.param('"x.a"() ({}, {\n "x.b"() : () -> ()\n}) {} : () -> ()', ["x.a", "x.b"], id="generic-regions"),
        pytest.param(
            "pdl.pattern {\n  %r = operation\n  erase %r\n}",
            ["pdl.pattern", "pdl.operation", "pdl.erase"],
            id="omitted-dialect-prefix",
        ),
        pytest.param(
            "func @f(%a: f32) {\n  %0 = addf %a, %a : f32\n  return\n}",
            ["func.func", "std.addf", "func.return"],
            id="op-names-of-2020",
        ),
        pytest.param('x.a\n{-#\n  dialect_resources: { builtin: { b: "0x00" } }\n#-}', ["x.a"], id="resource-section"),
        pytest.param("x.a\0\nx.b", ["x.a", "x.b"], id="nul-is-whitespace"),
    ],
)
def test_parser_finds_op_boundaries(read_ops, reader_warnings, text, expected_names):
    assert [op.name for op in read_ops(text)] == expected_names
    assert not reader_warnings


@pytest.mark.parametrize(
    ("last_op", "expected_operands"),
    [
        pytest.param("x.use %a-1, %p#1, %p", ["%a-1", "%p#1", "%p#0"], id="dashes-and-result-numbers"),
        pytest.param('x.use "%n" %n // %p', ["%n"], id="strings-and-comments-ignored"),
        pytest.param("x.loop %i = %n to %n {\n}", ["%n", "%n"], id="induction-variable-is-bound"),
        pytest.param("x.loop (%n) = (%a-1) {\n}", ["%a-1"], id="bound-name-shadows"),
        pytest.param("x.if %n (%b = %a-1) {\n^bb0(%b: i1):\n}", ["%n", "%a-1"], id="bound-in-header-and-label"),
        pytest.param("x.run with(%n as %inner: i1) {\n}", ["%n"], id="capture-with-as"),
        pytest.param("%r = x.update %n : i1 -> %n as i1", ["%n"], id="tied-result-is-not-a-use"),
        pytest.param(
            "%r = llvm.insertvalue %n, %a-1[0] : !llvm.struct<(i1)>", ["%a-1", "%n"], id="generic-operand-order"
        ),
    ],
)
def test_operands_resolve_to_definitions(read_ops, last_op, expected_operands):
    *_, op = read_ops(f"func.func @f(%n: i1) {{\n%a-1 = x.a : i1\n%p:2 = x.p\n{last_op}\n}}")
    assert list_operand_names(op) == expected_operands


def test_names_resolve_by_region_scope_and_forward_reference(read_ops):
    ops = read_ops("""
        func.func @f() {
          x.if {
            %0 = x.then : i1
            x.use %0
          } else {
            %0 = x.else : i1
            x.use %0
          }
          cf.br ^late
        ^early:
          x.use %1
        ^late:
          %1 = x.late : i1
          cf.br ^early
        }""")
    assert [op.operands[0].name for op in ops if op.name == "x.use"] == ["x.then", "x.else", "x.late"]


@pytest.mark.parametrize(
    ("op", "expected_types"),
    [
        ("arith.cmpf olt, %v, %v : tensor<4xf32>", ["tensor<4xi1>"]),
        ("arith.constant true", ["i1"]),
        ("arith.select %v, %v, %v : i1, f32", ["f32"]),
        ("arith.extsi %v : i8 to i32", ["i32"]),
        ("memref.load %v[] : memref<vector<2xf16>, 3>", ["vector<2xf16>"]),
        ("tt.load %v : tensor<8x!tt.ptr<f16>, #x.layout<1>>", ["tensor<8xf16, #x.layout<1>>"]),
        ("tt.addptr %v, %v : !tt.ptr<i8>, i32", ["!tt.ptr<i8>"]),
        ("fir.alloca !fir.array<?xf32>, %v", ["!fir.ref<!fir.array<?xf32>>"]),
        ("func.constant @f : (i1) -> i2", ["(i1) -> i2"]),
        ("vector.extract %v[0] : f32 from vector<4xf32>", ["f32"]),
        ("vector.extract %v[0] : vector<4xf32>", None),
        ("nvgpu.device_async_copy %v[], %v[], 4 : memref<f32> to memref<f32, 3>", ["!nvgpu.device.async.token"]),
        ("ttng.tmem_store %v, %v[%v], %v : tensor<4xf32> -> !ttg.memdesc<4xf32>", ["!ttg.async.token"]),
        ("x.new : !x.thing", ["!x.thing"]),
        ("x.compare %v, %v : f32", None),
        ("x.copy %v : i1 -> <4xf16>", None),
    ],
)
def test_result_type_is_correct_or_unknown(read_ops, op, expected_types):
    assert read_ops(f"func.func @f(%v: i1) {{\n%r = {op}\n}}")[1].properties.get("types") == expected_types


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (
            'x.a {n = -3 : i8, f = 1.5 : f32, s = "a\\22\\C3\\A9%b", on}',
            {"attr_n": -3, "attr_f": 1.5, "attr_s": 'a"é%b', "attr_on": True},
        ),
        (
            "x.a <{l = array<i64: 1, 2>, e = #x.kind<fast>, o = #x<mode slow>}>",
            {"attr_l": [1, 2], "attr_e": "fast", "attr_o": "slow"},
        ),
        ("x.a {big = 18446744073709551616 : i128}", {"attr_big": "18446744073709551616"}),
        ("x.a {mixed = [1, 2.5], nested = [[1], [2]]}", {"attr_mixed": "[1, 2.5]", "attr_nested": "[[1], [2]]"}),
        ("x.a {alias = #one}", {"attr_alias": [1]}),
        ("%r = arith.constant 0xFF800000 : f32", {"attr_value": float("-inf"), "dtype": "f32"}),
        ("%r = tt.get_program_id y : i32", {"attr_axis": "y"}),
        ('%r = "tt.get_program_id"() <{axis = 1 : i32}> : () -> i32', {"attr_axis": "y"}),
        ("%r = stablehlo.iota dim = 1 : tensor<2x?xi8>", {"attr_iota_dimension": 1, "shape": [2, -1], "bytes": None}),
        ("%r = memref.alloc() : memref<4x8xbf16, #gpu.address_space<workgroup>>", {"bytes": 64, "space": "workgroup"}),
        (
            'x.a loc(callsite("f"("lib.py":1:2) at "k.py":3:4))',
            {"loc": "lib.py:1:2", "loc_stack": ["lib.py:1:2", "k.py:3:4"], "text": "x.a"},
        ),
        ("x.a loc(#later)", {"loc": "k.py:5:6"}),
        ('x.a @"a b"::@c', {"attr_sym_name": None, "symbols": ["a b::c"]}),
    ],
)
def test_op_properties_are_parsed(read_ops, op, expected):
    properties = read_ops(f'#one = [1]\nfunc.func @f() {{\n{op}\n}}\n#later = loc("k.py":5:6)')[1].properties
    assert {name: properties.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("header", "expected_types"),
    [
        ("x.run private(%v -> %a, %v -> %b : i8, i16)", [None, "i16"]),
        (
            "gpu.launch blocks(%a, %b, %c) in (%d = %v, %e = %v, %f = %v) threads(%g, %h, %i)"
            " in (%j = %v, %k = %v, %l = %v) workgroup(%m : memref<f32>)",
            [*[None] * 12, "memref<f32>"],
        ),
        ("async.execute (%v as %a: !async.value<f32>)", ["f32"]),
    ],
)
def test_argument_type_is_correct_or_unknown(read_ops, header, expected_types):
    [block] = read_ops(f"func.func @f(%v: i1) {{\n{header} {{\nx.end\n}}\n}}")[1].filter_children("Block")
    assert [argument.properties.get("type") for argument in block.filter_children("Argument")] == expected_types


@pytest.mark.parametrize(
    "name", ["llvm.intr.experimental.vp.strided.store", "nvvm.read.ptx.sreg.clock", "stream.async.call"]
)
def test_dialect_glob_does_not_mark_effectful_op_pure(read_ops, name):
    assert read_ops(name)[0].properties.get("effects") != []


def test_huge_constants_are_summarized_and_stay_distinct(read_ops):
    ops = read_ops(
        "\n".join(f'%{n} = arith.constant dense<"0x{str(n) * 10**6}"> : tensor<500000xi8>' for n in range(2))
    )
    first, second = (op.properties["attr_value"] for op in ops)
    assert first != second
    assert len(first) < 200


@pytest.mark.parametrize(
    "malformed_op", ['x.fail "a "quoted" word"', "x.open (%a, [", 'x.string "never closed', "x.stray ) ]", "%r = 42 ?"]
)
def test_malformed_op_is_kept_with_warning(read_ops, reader_warnings, malformed_op):
    ops = read_ops(f"func.func @f(%a: i1) {{\n  {malformed_op}\n  %0 = x.next %a : i1\n  return\n}}")
    assert [op.name for op in ops[2:]] == ["x.next", "func.return"]
    assert (ops[1].properties["text"], ops[1].properties["unreadable"]) == (malformed_op, True)
    assert reader_warnings == [(2, "this op could not be parsed, so it is kept as text")]


def test_diagnostics_and_log_lines_are_skipped(read_ops, reader_warnings):
    ops = read_ops("""
        Compiling kernel.py ...
        k.mlir:2:3: warning: unused value
          %9 = arith.addi %7, %8 : i32
          ^
        k.mlir:2:3: note: see current operation: %9 = "arith.addi"(%7, %8) : (i32, i32) -> i32
        func.func @f() {
          return
        }
        [INFO] done in 0.2 s""")
    assert [(op.name, op.properties["line"]) for op in ops] == [("func.func", 6), ("func.return", 7)]
    assert reader_warnings == [(1, "this line and 1 more are not MLIR, and left out")]


def test_exponential_alias_expansion_is_bounded(read_ops):
    aliases = "\n".join(f"#a{n + 1} = [#a{n}, #a{n}]" for n in range(200))
    assert len(read_ops(f"#a0 = 1\n{aliases}\nx.a {{k = #a200}}")[0].properties["attr_k"]) < 5000


def test_mutated_file_is_read_or_raises_input_error(write_file):
    rng = random.Random(3)
    texts = [(EXAMPLES / name).read_text() for name in ("longest.ttir", "matmul.cf.mlir", "gemm.ttgir", "passes.log")]
    insertions = [*'{}()<>[]"%^#@!:=,\n', "->", "loc(", "// -----\n", "%0", "^bb1", " {\n", "\n}\n", "module", ":99"]
    error_count = 0
    for _ in range(400):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 4)):
            offset = rng.randrange(len(text))
            insertion = rng.choice(["", rng.choice(insertions)])
            text = text[:offset] + insertion + text[offset + rng.choice([0, 1, 5, 80]) :]
        try:
            assert read_modules(write_file(text.encode(), "mutated.mlir"))
        except InputError:
            error_count += 1
    assert 0 < error_count < 200
