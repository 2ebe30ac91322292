"""The triton and triton-ascend rule packs. The name of an IR function says why it is, or is not, reported."""

import json

import pytest

from tests.support.expected_markers import assert_marked_findings
from tests.support.paths import ROOT

GEMM = ROOT / "examples/gemm.ttgir"
LAYOUT_A, LAYOUT_B, LAYOUT_C = (f"tensor<64xf32, #ttg.blocked<{{sizePerThread = [{size}]}}>>" for size in (1, 2, 4))
SLOT, SLOTS = (
    f"!ttg.memdesc<{shape}xf32, #ttg.swizzled_shared<{{}}>, #ttg.shared_memory, mutable>" for shape in ("64", "2x64")
)
POINTERS = "tensor<64x!tt.ptr<f32>>"
ASYNC_COPY_PROLOGUE = f"""(%p: {POINTERS}, %i: i32, %j: i32) {{
          %b = ttg.local_alloc : () -> {SLOTS}
          %s = ttg.memdesc_index %b[%i] : {SLOTS} -> {SLOT}
          %t = ttg.async_copy_global_to_local %p, %s : {POINTERS} -> {SLOT}
          %g = ttg.async_commit_group tokens %t"""
READ = f"%x = ttg.local_load %s : {SLOT} -> {LAYOUT_A}"
# 65,536 bytes.
LARGE_BUFFER = "!ttg.memdesc<128x128xf32, #ttg.swizzled_shared<{}>, #ttg.shared_memory, mutable>"

TRITON_CASES = {
    "invariant-conversion": f"""
        tt.func @f(%a: {LAYOUT_A}, %p: {POINTERS}, %i: i32) {{
          %0 = ttg.convert_layout %a : {LAYOUT_A} -> {LAYOUT_B}
          %r = scf.for %k = %i to %i step %i iter_args(%carried = %a) -> ({LAYOUT_A}) : i32 {{
            %1 = ttg.convert_layout %a : {LAYOUT_A} -> {LAYOUT_B} // found
            %2 = ttg.convert_layout %carried : {LAYOUT_A} -> {LAYOUT_B}
            %loaded = tt.load %p : {POINTERS}
            %3 = ttg.convert_layout %loaded : {LAYOUT_A} -> {LAYOUT_B}
            %sum = arith.addf %a, %carried : {LAYOUT_A}
            %4 = ttg.convert_layout %sum : {LAYOUT_A} -> {LAYOUT_B}
            scf.yield %sum : {LAYOUT_A}
          }}
          tt.return
        }}""",
    "layout-round-trip": f"""
        tt.func @f(%a: {LAYOUT_A}, %other: {LAYOUT_B}) {{
          %0 = ttg.convert_layout %a : {LAYOUT_A} -> {LAYOUT_B}
          %1 = ttg.convert_layout %0 : {LAYOUT_B} -> {LAYOUT_A} // found
          %2 = ttg.convert_layout %0 : {LAYOUT_B} -> {LAYOUT_C}
          %e = math.exp %0 : {LAYOUT_B}
          %3 = ttg.convert_layout %e : {LAYOUT_B} -> {LAYOUT_A} // found
          %joined = arith.addf %0, %other : {LAYOUT_B}
          %4 = ttg.convert_layout %joined : {LAYOUT_B} -> {LAYOUT_A}
          tt.return
        }}""",
    "read-before-wait": f"""
        tt.func @read_before_wait{ASYNC_COPY_PROLOGUE}
          {READ} // found
          %w = ttg.async_wait %g {{num = 0 : i32}}
          tt.return
        }}
        tt.func @read_after_wait{ASYNC_COPY_PROLOGUE}
          %w = ttg.async_wait %g {{num = 0 : i32}}
          {READ}
          tt.return
        }}
        tt.func @left_in_flight{ASYNC_COPY_PROLOGUE}
          %w = ttg.async_wait {{num = 1 : i32}}
          {READ} // found
          tt.return
        }}
        tt.func @copy_to_other_slot{ASYNC_COPY_PROLOGUE}
          %w = ttg.async_wait %g {{num = 0 : i32}}
          %next = ttg.memdesc_index %b[%j] : {SLOTS} -> {SLOT}
          %u = ttg.async_copy_global_to_local %p, %next : {POINTERS} -> {SLOT}
          {READ}
          tt.return
        }}""",
    "shared-memory": f"""
        module attributes {{ttg.target = "cuda:86"}} {{
          tt.func @overlapping_live_ranges() {{
            %a = ttg.local_alloc : () -> {LARGE_BUFFER}
            %b = ttg.local_alloc : () -> {LARGE_BUFFER} // found
            ttg.local_dealloc %a : {LARGE_BUFFER}
            ttg.local_dealloc %b : {LARGE_BUFFER}
            tt.return
          }}
          tt.func @live_across_iterations(%i: i32) {{
            %a = ttg.local_alloc : () -> {LARGE_BUFFER}
            scf.for %k = %i to %i step %i : i32 {{
              %x = ttg.local_load %a : {LARGE_BUFFER} -> {LAYOUT_A}
              %b = ttg.local_alloc : () -> {LARGE_BUFFER} // found
              ttg.local_dealloc %b : {LARGE_BUFFER}
            }}
            tt.return
          }}
          tt.func @disjoint_live_ranges() {{
            %a = ttg.local_alloc : () -> {LARGE_BUFFER}
            ttg.local_dealloc %a : {LARGE_BUFFER}
            %b = ttg.local_alloc : () -> {LARGE_BUFFER}
            ttg.local_dealloc %b : {LARGE_BUFFER}
            tt.return
          }}
        }}""",
    "f64-arithmetic": """
        tt.func @promoted(%x: f32, %buf64: i32) {
          %0 = arith.extf %x : f32 to f64
          %1 = arith.mulf %0, %0 : f64 // found
          %2 = arith.mulf %x, %x : f32
          tt.return
        }
        tt.func @f64_argument(%p: !tt.ptr<f64>) {
          %0 = tt.load %p : !tt.ptr<f64>
          %1 = arith.mulf %0, %0 : f64
          tt.return
        }""",
}


@pytest.mark.parametrize("rule", TRITON_CASES)
def test_triton_rule_reports_marked_lines(load_text, rule):
    assert_marked_findings(load_text, f"triton/{rule}", TRITON_CASES[rule])


def test_pipelined_loop_is_reported_only_without_its_wait(load_text):
    text = GEMM.read_text()
    assert not load_text(text).audit("triton")
    text_without_wait = "".join(line for line in text.splitlines(keepends=True) if "async_wait %" not in line)
    assert [(finding.rule, finding.name) for finding in load_text(text_without_wait).audit("triton")] == [
        ("triton/read-before-wait", "ttng.warp_group_dot")
    ]


def test_shared_memory_limit_is_configurable(graph):
    # Two buffers of 3x64x64 f16 elements.
    program = graph.load(GEMM)
    assert not program.audit("triton/shared-memory", parameters={"shared_bytes": 49152})
    [finding] = program.audit("triton/shared-memory", parameters={"shared_bytes": 49151})
    assert "49152 bytes" in finding.message


TENSOR = "tensor<4xf32>"
COPY = f"hivm.hir.copy ins(%t : {TENSOR}) outs(%m : memref<4xf32>) {{ssbuffer.transfer_id = 0 : i32}}"
FIXPIPE = f"hivm.hir.fixpipe ins(%t : {TENSOR}) outs(%m : memref<4xf32>)"
MATMUL = "linalg.matmul ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%m : memref<4xf32>)"


def build_kernel(*lines, name="kernel"):
    signature = f"func.func @{name}(%i: index, %c: i1, %t: {TENSOR}, %m: memref<4xf32>) {{"
    return "\n".join([signature, *lines, "return", "}"])


def build_scope(core, *lines):
    return "\n".join(
        ["scope.scope : () -> () {", *lines, "scope.return", f"}} {{hivm.tcore_type = #hivm.tcore_type<{core}>}}"]
    )


def build_main_loop(*lines, loop_id=0):
    return "\n".join(
        [
            f"%r{loop_id} = scf.for %k = %i to %i step %i iter_args(%x = %t) -> ({TENSOR}) {{",
            *lines,
            f"}} {{ssbuffer.main_loop = {loop_id} : i32}}",
        ]
    )


def format_block_id(block_id):
    return f"{{ssbuffer.block_id = {block_id} : i32}}"


def build_cross_block_kernel(yield_block_id, producer_block_id):
    broadcast = f"linalg.broadcast ins(%v : {TENSOR}) outs(%t : {TENSOR}) dimensions = [0] {format_block_id(2)}"
    body = [
        f"%v = arith.addf %x, %x {format_block_id(producer_block_id)} : {TENSOR}",
        f"%a = {broadcast}",
        f"%b = {broadcast}",
        f"%d = arith.subf %a, %b {format_block_id(2)} : {TENSOR}",
        f"%y = arith.negf %d {format_block_id(yield_block_id)} : {TENSOR}",
        f"scf.yield %y : {TENSOR}",
    ]
    return build_kernel(build_scope("VECTOR", build_main_loop(*body)))


def build_conditional_kernel(core, op):
    return build_kernel(
        build_scope(
            core,
            f"%f = {op} %t : {TENSOR}",
            f"%e = tensor.extract %f[%i] : {TENSOR}",
            "%b = arith.cmpf olt, %e, %e : f32",
            "scf.if %b {",
            "}",
        )
    )


def build_sync_kernel(flag_id):
    return build_kernel(f"hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_MTE1>] flag = {flag_id}")


WHILE = ["scf.while : () -> () {", "scf.condition(%c)", "} do {", "scf.yield", "}"]
ASCEND_CASES = [
    ("kernel-name", build_kernel(name="flash_varlen_fwd_kernel"), build_kernel(name="flash_varlen_fwd_kernel_2")),
    (
        "fell-back",
        f"module attributes {{triton_ascend.dynamic_cv_pipeline.rc = 2 : i32}} {{\n{build_kernel()}\n}}",
        build_kernel(),
    ),
    ("blacklisted-op", build_kernel(*WHILE), build_kernel(MATMUL)),
    ("no-matmul", build_kernel(), build_kernel(MATMUL)),
    ("flag", build_sync_kernel(15), build_sync_kernel(14)),
    ("args", build_kernel(name="fused_chunk_based_fwd_kernel"), build_kernel()),
    ("args", build_cross_block_kernel(3, 1), build_cross_block_kernel(1, 1)),
    ("args", build_cross_block_kernel(2, 1), build_cross_block_kernel(3, 2)),
    (
        "cube-control-flow",
        build_conditional_kernel("CUBE", "math.floor"),
        build_conditional_kernel("VECTOR", "math.floor"),
    ),
    ("cube-control-flow", build_conditional_kernel("CUBE", "math.floor"), build_conditional_kernel("CUBE", "math.exp")),
    *(
        (
            "scope",
            build_kernel(*scopes),
            build_kernel(build_scope("VECTOR", build_main_loop(COPY)), build_scope("CUBE", build_main_loop(FIXPIPE))),
        )
        for scopes in (
            [build_scope("CUBE", build_main_loop(COPY, FIXPIPE))],
            [build_scope("VECTOR", build_main_loop(FIXPIPE)), build_scope("CUBE", build_main_loop(COPY))],
            [build_scope("VECTOR", build_main_loop(COPY)), build_scope("CUBE", build_main_loop(FIXPIPE, loop_id=1))],
        )
    ),
]


@pytest.mark.parametrize(("rule", "reported_ir", "clean_ir"), ASCEND_CASES, ids=[case[0] for case in ASCEND_CASES])
def test_ascend_rule_reports_only_offending_chunk(load_text, rule, reported_ir, clean_ir):
    audit = load_text(f"{clean_ir}\n// -----\n{reported_ir}").audit(f"triton-ascend/{rule}")
    assert [finding.module for finding in audit] == [1]


def test_ascend_rules_skip_other_stages(load_text):
    before_split, after_split = (
        load_text(build_kernel(MATMUL)),
        load_text(build_kernel(build_scope("VECTOR", build_main_loop(COPY)))),
    )
    assert not before_split.audit("triton-ascend/scope").examined
    assert not after_split.audit("triton-ascend/no-matmul", "triton-ascend/blacklisted-op").examined


def test_ascend_rules_match_corpus_results(graph, corpus):
    rules_by_check = {
        "AnalyzeArgs": ["args"],
        "AnalyzeFlag": ["flag"],
        "AnalyzeScope": ["scope"],
        "PreCheckBlacklist": ["blacklisted-op"],
        "PreCheckMatmul": ["no-matmul"],
        "both pre-checks": ["blacklisted-op", "no-matmul"],
        "whole pipeline": ["*"],
    }
    for case in json.loads((corpus / "mlir/expected.json").read_text())["analyze_name_siblings"]:
        rule_ids = [f"triton-ascend/{name}" for name in rules_by_check[case["check"]]]
        audit = graph.load(corpus / "mlir" / case["file"]).audit(*rule_ids, at=case["chunk"])
        assert audit.examined
        assert bool(audit) == (case["rc_after"] == 2), case
