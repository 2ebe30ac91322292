"""mlir/use-after-free, mlir/double-free and mlir/use-before-definition, on faulty and correct variants."""

import pytest

from tests.support.expected_markers import assert_marked_findings

MEMREF = "memref<4xf32>"
LOOP = "scf.for %k = %i to %n step %i"


def allocate_buffer(name):
    return f"%{name} = memref.alloc() : {MEMREF}"


def free_buffer(name):
    return f"memref.dealloc %{name} : {MEMREF}"


def use_buffer(name):
    return f"memref.store %x, %{name}[%i] : {MEMREF}"


def call_function(callee, name="a"):
    return f"func.call @{callee}(%{name}, %i, %x, %c) : ({MEMREF}, index, f32, i1) -> ()"


def build_function(name, body):
    return f"func.func private @{name}(%a: {MEMREF}, %i: index, %x: f32, %c: i1) {{\n{body}\nreturn\n}}"


FREE, USE = free_buffer("a"), use_buffer("a")
CALLEES = "\n".join(
    [
        f"func.func private @external({MEMREF}, index, f32, i1)",
        build_function("frees", FREE),
        build_function("frees_indirectly", call_function("frees")),
        build_function("may_free", f"scf.if %c {{\n{FREE}\n}}"),
        build_function("uses", USE),
        build_function("uses_recursively", f"scf.if %c {{\n{call_function('uses_recursively')}\n}}\n{USE}"),
        build_function("ignores", f"%size = memref.dim %a, %i : {MEMREF}"),
    ]
)
SELECT = f"{allocate_buffer('b')}\n%s = arith.select %c, %a, %b : {MEMREF}"
OWNED_RESULT = f"""
    %true = arith.constant true
    %false = arith.constant false
    %r:2 = scf.if %c -> ({MEMREF}, i1) {{
      scf.yield %a, %false : {MEMREF}, i1
    }} else {{
      {allocate_buffer("b")}
      scf.yield %b, %true : {MEMREF}, i1
    }}
    scf.if %r#1 {{
      {free_buffer("r#0")}
    }}"""

# Each body follows the allocation of %a. These have no finding of either rule.
CORRECT_CASES = {
    "callee-only-uses": f"{call_function('uses')}\n{call_function('external')}\n{USE}\n{FREE}",
    "callee-frees-last": f"{USE}\n{call_function('frees_indirectly')}",
    "callee-ignores-freed-buffer": f"{FREE}\n{call_function('ignores')}",
    "callee-frees-in-other-arm": f"scf.if %c {{\n{call_function('frees')}\n}} else {{\n{USE}\n{FREE}\n}}",
    "select-used-before-frees": f"{SELECT}\n{use_buffer('s')}\n{FREE}\n{use_buffer('b')}\n{free_buffer('b')}",
    "reallocated-in-loop": f"{LOOP} {{\n{allocate_buffer('b')}\n{use_buffer('b')}\n{call_function('frees', 'b')}\n}}",
    "single-iteration": f"affine.for %k = 0 to 1 {{\n{USE}\n{FREE}\n}}",
    "undescribed-region": f'"custom.region"() ({{\n{USE}\n{FREE}\n}}) : () -> ()',
    "asynchronous-free": f"%t = gpu.wait async\n%u = gpu.dealloc async [%t] %a : {MEMREF}\n{USE}",
    "ownership-flag": f"{OWNED_RESULT}\n{USE}\n{FREE}",
    "replaced-in-one-arm": f"""
        %r = scf.if %c -> ({MEMREF}) {{
          {allocate_buffer("b")}
          {FREE}
          scf.yield %b : {MEMREF}
        }} else {{
          scf.yield %a : {MEMREF}
        }}
        {use_buffer("r")}
        {free_buffer("r")}""",
    "replaced-in-each-iteration": f"""
        %r = {LOOP} iter_args(%old = %a) -> ({MEMREF}) {{
          {allocate_buffer("b")}
          {use_buffer("old")}
          {free_buffer("old")}
          {use_buffer("b")}
          scf.yield %b : {MEMREF}
        }}
        {use_buffer("r")}
        {free_buffer("r")}""",
    "replaced-in-each-iteration-of-blocks": f"""
          cf.br ^head(%a : {MEMREF})
        ^head(%old: {MEMREF}):
          cf.cond_br %c, ^body, ^end
        ^body:
          {allocate_buffer("b")}
          {free_buffer("old")}
          {use_buffer("b")}
          cf.br ^head(%b : {MEMREF})
        ^end:
          {free_buffer("old")}""",
    "swapped-buffers": f"""
        {allocate_buffer("b")}
        %r:2 = {LOOP} iter_args(%p = %a, %q = %b) -> ({MEMREF}, {MEMREF}) {{
          {use_buffer("p")}
          scf.yield %q, %p : {MEMREF}, {MEMREF}
        }}
        {free_buffer("r#0")}
        {use_buffer("r#1")}
        {free_buffer("r#1")}""",
}
USE_AFTER_FREE_CASES = {
    "freed-by-callee": f"{call_function('frees')}\n{USE} // found",
    "freed-transitively": f"{call_function('uses')}\n{call_function('frees_indirectly')}\n{USE} // found",
    "possibly-freed-by-callee": f"{call_function('may_free')}\n{USE} // unknown",
    "used-by-callee": f"{FREE}\n{call_function('uses_recursively')} // found\n{call_function('external')} // found",
    "freed-and-used-by-callees": f"{call_function('frees')}\n{call_function('uses')} // found",
    "same-select": f"{SELECT}\n{free_buffer('s')}\n{use_buffer('s')} // found\n{USE} // unknown",
    "select-of-freed-buffers": f"""{SELECT}
        {FREE}
        scf.if %c {{
          {use_buffer("s")} // unknown
        }}
        {use_buffer("s")} // found
        {free_buffer("b")}
        {use_buffer("s")} // found""",
    "block-argument": f"cf.br ^next(%a : {MEMREF})\n^next(%p: {MEMREF}):\n{free_buffer('p')}\n{USE} // found",
    "freed-in-both-arms": f"scf.if %c {{\n{FREE}\n}} else {{\n{FREE}\n}}\n{USE} // found",
    "next-iteration": f"{LOOP} {{\n{USE} // found\n{FREE}\n}}",
    "next-iteration-through-callee": f"{LOOP} {{\n{USE} // found\n{call_function('frees')}\n}}",
    "next-iteration-of-blocks": f"cf.br ^body\n^body:\n{USE} // found\n{FREE}\ncf.cond_br %c, ^body, ^end\n^end:",
    "possibly-last-iteration": f"{LOOP} {{\n{USE} // unknown\nscf.if %c {{\n{FREE}\n}}\n}}",
    "freed-buffer-is-carried": f"""
        %r = {LOOP} iter_args(%old = %a) -> ({MEMREF}) {{
          {use_buffer("old")} // unknown
          {allocate_buffer("b")}
          {free_buffer("b")}
          scf.yield %b : {MEMREF}
        }}""",
}
DOUBLE_FREE_CASES = {
    "first-in-callee": f"{call_function('frees_indirectly')}\n{FREE} // found",
    "second-in-callee": f"{FREE}\n{call_function('frees_indirectly')} // found",
    "possibly-in-callee": f"{FREE}\n{call_function('may_free')} // unknown",
    "callee-in-loop": f"{LOOP} {{\n{call_function('frees')} // found\n}}",
    "select": f"{SELECT}\n{free_buffer('s')}\n{FREE} // unknown",
}
DOMINANCE_CASES = {
    "same-block": "%0 = arith.addf %1, %x : f32 // found\n%1 = arith.addf %x, %x : f32",
    "own-result": "%0 = arith.addf %0, %x : f32 // found",
    "nested-use": "scf.if %c {\n%0 = arith.addf %1, %x : f32 // found\n}\n%1 = arith.addf %x, %x : f32",
    "result-in-own-region": """
        %0 = scf.execute_region -> f32 {
          scf.yield %0 : f32 // found
        }""",
    "one-arm": """
          cf.cond_br %c, ^arm, ^join
        ^arm:
          %0 = arith.addf %x, %x : f32
          cf.br ^join
        ^join:
          %1 = arith.addf %0, %x : f32 // found""",
    "definition-printed-later": """
          cf.br ^definition
        ^use:
          %1 = arith.addf %0, %x : f32
          return
        ^definition:
          %0 = arith.addf %x, %x : f32
          cf.br ^use
        ^unreachable:
          %2 = arith.addf %1, %x : f32""",
    "graph-region": '"custom.graph"() ({\n%0 = arith.addf %1, %x : f32\n%1 = arith.addf %0, %x : f32\n}) : () -> ()',
}


def build_program(body):
    return (
        f"{CALLEES}\nfunc.func @f(%i: index, %n: index, %x: f32, %c: i1) {{\n{allocate_buffer('a')}\n{body}\nreturn\n}}"
    )


@pytest.mark.parametrize("case", CORRECT_CASES)
def test_correct_deallocation_is_not_reported(load_text, case):
    audit = load_text(build_program(CORRECT_CASES[case])).audit("mlir/use-after-free", "mlir/double-free")
    assert audit.examined
    assert [*audit, *audit.unknown] == []


@pytest.mark.parametrize("case", USE_AFTER_FREE_CASES)
def test_use_after_free_reports_marked_lines(load_text, case):
    assert_marked_findings(load_text, "mlir/use-after-free", build_program(USE_AFTER_FREE_CASES[case]))


@pytest.mark.parametrize("case", DOUBLE_FREE_CASES)
def test_double_free_reports_marked_lines(load_text, case):
    assert_marked_findings(load_text, "mlir/double-free", build_program(DOUBLE_FREE_CASES[case]))


@pytest.mark.parametrize("case", DOMINANCE_CASES)
def test_use_before_definition_reports_marked_lines(load_text, case):
    assert_marked_findings(load_text, "mlir/use-before-definition", build_program(DOMINANCE_CASES[case]))


def test_hazard_edge_count_is_linear(load_text):
    statement_count = 200
    program = load_text(
        build_program("\n".join([call_function("uses"), USE] * statement_count + [FREE] * statement_count))
    )
    assert len(program.query("MATCH (:Op)-[:HAZARD]->(op:Op) RETURN op.line")) <= 5 * statement_count
