"""The MLIR rule pack. Each function in the IR is one case, and its name says why it is or is not reported."""

import pytest

from tests.support.expected_markers import assert_marked_findings

MEMREF = "memref<4xf32>"
ALLOC, FREE, LOAD = f"%a = memref.alloc() : {MEMREF}", f"memref.dealloc %a : {MEMREF}", f"memref.load %a[%i] : {MEMREF}"
ARGUMENTS = "(%i: index, %n: index, %c: i1, %d: i1)"
LOOP = "scf.for %k = %i to %n step %i"

CASES = {
    "leftover-cast": """
        func.func @f(%a: i64) {
          %0 = builtin.unrealized_conversion_cast %a : i64 to index // found
          %1 = arith.index_cast %a : i64 to index
          return
        }""",
    "use-after-free": f"""
        func.func @straight_line{ARGUMENTS} {{
          {ALLOC}
          %0 = {LOAD}
          {FREE}
          %1 = {LOAD} // found
          %2 = memref.dim %a, %i : {MEMREF}
          return
        }}
        func.func @through_views{ARGUMENTS} -> memref<?xf32> {{
          {ALLOC}
          %v = memref.cast %a : {MEMREF} to memref<?xf32>
          %w = memref.cast %a : {MEMREF} to memref<?xf32>
          memref.dealloc %w : memref<?xf32>
          return %v : memref<?xf32> // found
        }}
        func.func @other_arm{ARGUMENTS} {{
          {ALLOC}
          scf.if %c {{
            {FREE}
          }} else {{
            %0 = {LOAD}
          }}
          return
        }}
        func.func @conditional_free{ARGUMENTS} {{
          {ALLOC}
          scf.if %c {{
            {FREE}
          }}
          scf.if %d {{
            %0 = {LOAD} // unknown
          }}
          %1 = {LOAD} // found
          "custom.peek"(%a) : ({MEMREF}) -> () // unknown
          return
        }}
        func.func @through_base_buffer{ARGUMENTS} {{
          {ALLOC}
          %base, %off, %size, %step = memref.extract_strided_metadata %a : {MEMREF} -> memref<f32>, index, index, index
          memref.dealloc %base : memref<f32>
          %0 = {LOAD} // found
          %1 = memref.alloc(%size) : memref<?xf32>
          return
        }}
        func.func @freed_unless_retained(%a: {MEMREF}, %kept: {MEMREF}, %i: index) {{
          %p = memref.extract_aligned_pointer_as_index %a : {MEMREF} -> index
          %q = memref.extract_aligned_pointer_as_index %kept : {MEMREF} -> index
          %differ = arith.cmpi ne, %p, %q : index
          scf.if %differ {{
            {FREE}
          }}
          %0 = {LOAD} // unknown
          return
        }}
        func.func @under_a_constant{ARGUMENTS} {{
          %never = arith.constant false
          {ALLOC}
          scf.if %never {{
            {FREE}
          }}
          %0 = {LOAD} // unknown
          return
        }}
        func.func @reallocated_on_each_iteration{ARGUMENTS} {{
          cf.br ^head
        ^head:
          {ALLOC}
          cf.br ^use
        ^use:
          %0 = {LOAD}
          cf.br ^free
        ^free:
          {FREE}
          cf.cond_br %c, ^head, ^end
        ^end:
          %1 = {LOAD} // found
          return
        }}
        func.func @free_is_printed_first{ARGUMENTS} {{
          {ALLOC}
          cf.br ^use
        ^free:
          {FREE}
          return
        ^use:
          %0 = {LOAD}
          cf.br ^free
        }}""",
    "double-free": f"""
        func.func @twice{ARGUMENTS} {{
          {ALLOC}
          {FREE}
          {FREE} // found
          return
        }}
        func.func @once_in_each_arm{ARGUMENTS} {{
          {ALLOC}
          cf.cond_br %c, ^left, ^right
        ^left:
          {FREE}
          return
        ^right:
          {FREE}
          return
        }}
        func.func @on_each_iteration{ARGUMENTS} {{
          {ALLOC}
          {LOOP} {{
            {FREE} // found
          }}
          return
        }}
        func.func @in_a_loop_that_runs_once{ARGUMENTS} {{
          %two = arith.constant 2 : index
          %three = arith.constant 3 : index
          {ALLOC}
          scf.for %k = %two to %three step %two {{
            {FREE}
          }}
          return
        }}
        func.func @repeated_by_an_outer_loop{ARGUMENTS} {{
          {ALLOC}
          {LOOP} {{
            affine.for %j = 0 to 1 {{
              {FREE} // found
            }}
          }}
          return
        }}
        func.func @allocated_in_the_loop{ARGUMENTS} {{
          {LOOP} {{
            {ALLOC}
            {FREE}
          }}
          return
        }}
        func.func @under_two_conditions{ARGUMENTS} {{
          {ALLOC}
          scf.if %c {{
            {FREE}
          }}
          scf.if %d {{
            {FREE} // unknown
          }}
          return
        }}""",
    "invariant-allocation": f"""
        func.func @sizes{ARGUMENTS} {{
          %before = memref.alloc() : {MEMREF}
          {LOOP} {{
            {ALLOC} // found
            %twice = arith.addi %n, %n : index
            %b = memref.alloc(%twice) : memref<?xf32> // found
            %growing = arith.addi %k, %n : index
            %g = memref.alloc(%growing) : memref<?xf32>
            {FREE}
          }}
          return
        }}
        func.func @carried{ARGUMENTS} {{
          %first = memref.alloc() : {MEMREF}
          %last = {LOOP} iter_args(%old = %first) -> ({MEMREF}) {{
            {ALLOC}
            scf.yield %a : {MEMREF}
          }}
          return
        }}
        func.func @private_to_an_iteration{ARGUMENTS} {{
          scf.parallel (%k) = (%i) to (%n) step (%i) {{
            {ALLOC}
          }}
          return
        }}
        func.func @branches{ARGUMENTS} {{
          cf.br ^head(%i : index)
        ^head(%k: index):
          {ALLOC} // found
          %g = memref.alloc(%k) : memref<?xf32>
          cf.cond_br %c, ^head(%n : index), ^end
        ^end:
          return
        }}""",
    "unresolved-symbol": f"""
        module {{
          memref.global @table : {MEMREF}
          func.func private @declared()
          func.func @f() {{
            call @declared() : () -> ()
            call @missing() : () -> () // found
            %0 = memref.get_global @table : {MEMREF}
            %1 = memref.get_global @tabel : {MEMREF} // found
            return
          }}
          module @inner {{
            func.func @g() {{
              call @declared() : () -> () // found
              return
            }}
          }}
        }}""",
}


@pytest.mark.parametrize("rule", CASES)
def test_rule_reports_marked_lines(load_text, rule):
    assert_marked_findings(load_text, f"mlir/{rule}", CASES[rule])


def test_allowed_dialects_accepts_dialects_and_op_names(load_text):
    text = """
        func.func @f(%a: i32) {
          %0 = llvm.add %a, %a : i32
          %1 = arith.addi %a, %a : i32
          %2 = arith.muli %a, %a : i32 // found
          return
        }"""
    assert_marked_findings(load_text, "mlir/allowed-dialects", text, dialects="llvm,func,arith.addi")


def test_allowed_types_checks_element_types(load_text):
    text = """
        func.func @f(%a: tensor<4xf32>, %i: i8, %p: !tt.ptr<f32>) {
          %0 = arith.extf %a : tensor<4xf32> to tensor<4xf64> // found
          %1 = arith.extsi %i : i8 to i32
          %2 = custom.op %a // unknown
          return
        }"""
    assert_marked_findings(load_text, "mlir/allowed-types", text, types=["f32", "i*", "!tt.ptr"])


def test_unresolved_symbol_is_unknown_in_incomplete_module(load_text):
    text = """
        // -----// IR Dump After CSE (cse) //----- //
        func.func @f() {
          call @elsewhere() : () -> () // unknown
          return
        }"""
    assert_marked_findings(load_text, "mlir/unresolved-symbol", text, "part.log")
