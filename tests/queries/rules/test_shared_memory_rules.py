"""triton/read-before-wait, triton/missing-barrier and triton/shared-memory, on faulty and correct variants."""

import re
from itertools import count

import pytest

from tests.support.expected_markers import assert_marked_findings

ROWS, COLUMNS = (f"tensor<64xf32, #ttg.blocked<{{sizePerThread = [{size}]}}>>" for size in (1, 2))
SLOT, SLOTS = (
    f"!ttg.memdesc<{shape}xf32, #ttg.swizzled_shared<{{}}>, #ttg.shared_memory, mutable>" for shape in ("64", "3x64")
)
POINTERS = "tensor<64x!tt.ptr<f32>>"
LOOP = "scf.for %k = %c0 to %n step %c1"
VALUE_NUMBERS = count()
BARRIER = "ttg.barrier local"


def copy_slot(slot):
    return f"ttg.async_copy_global_to_local %p, %{slot} : {POINTERS} -> {SLOT}\nttg.async_commit_group"


def wait_groups(group_count):
    return f"ttg.async_wait {{num = {group_count} : i32}}"


def load_slot(slot, layout=COLUMNS):
    return f"%v{next(VALUE_NUMBERS)} = ttg.local_load %{slot} : {SLOT} -> {layout}"


def store_slot(slot):
    return f"ttg.local_store %x, %{slot} : {ROWS} -> {SLOT}"


def select_slot(name, index):
    return f"%{name} = ttg.memdesc_index %slots[%{index}] : {SLOTS} -> {SLOT}"


def allocate_slot(name, offset):
    return f"%{name} = ttg.local_alloc {{allocation.offset = {offset} : i32}} : () -> {SLOT}"


def build_kernel(body, attributes="ttg.shared = 2048 : i32"):
    constants = "\n".join(f"%c{value} = arith.constant {value} : i32" for value in range(4))
    return f"""module attributes {{{attributes}}} {{
        tt.func @kernel(%p: {POINTERS}, %x: {ROWS}, %n: i32, %c: i1) {{
          {constants}
          {allocate_slot("a", 0)}
          %slots = ttg.local_alloc {{allocation.offset = 1024 : i32}} : () -> {SLOTS}
          {select_slot("s0", "c0")}
          {select_slot("s1", "c1")}
          {BARRIER}
          {body}
          tt.return
        }}
        }}"""


def build_pipeline(group_count, marker="", commits=""):
    """Return a loop that reads slot `k % 3`, two iterations after the copy into it."""
    return f"""
        {copy_slot("s0")}
        {copy_slot("s1")}
        %last = {LOOP} iter_args(%index = %c2) -> (i32) : i32 {{
          %read_index = arith.remsi %k, %c3 : i32
          {wait_groups(group_count)}
          {BARRIER}
          {select_slot("read", "read_index")}
          {load_slot("read")} {marker}
          {select_slot("written", "index")}
          {copy_slot("written").removesuffix(commits)}
          %sum = arith.addi %index, %c1 : i32
          %wraps = arith.cmpi sge, %sum, %c3 : i32
          %next = arith.select %wraps, %c0, %sum : i32
          scf.yield %next : i32
        }}"""


WAIT_CASES = {
    "pipelined": build_pipeline(1),
    "pipelined-with-large-num": build_pipeline(2, "// found"),
    "pipelined-without-commit": build_pipeline(1, "// found", "ttg.async_commit_group"),
    "next-iteration": f"{LOOP} : i32 {{\n{load_slot('a')} // found\n{copy_slot('a')}\n}}\n{wait_groups(0)}",
    "waited-in-next-iteration": f"{LOOP} : i32 {{\n{wait_groups(0)}\n{load_slot('a')}\n{copy_slot('a')}\n}}",
    "groups-counted-across-iterations": f"""
        {LOOP} : i32 {{
          {copy_slot("s0")}
          {wait_groups(1)}
          {load_slot("a")}
          {load_slot("s0")} // found
          {copy_slot("a")}
        }}""",
    "other-arm": f"scf.if %c {{\n{copy_slot('a')}\n}} else {{\n{load_slot('a')}\n}}",
    "conditional-wait": f"{copy_slot('a')}\nscf.if %c {{\n{wait_groups(0)}\n}}\n{load_slot('a')} // unknown",
    "unrelated-branch": f"{copy_slot('a')}\nscf.if %c {{\n{store_slot('s0')}\n}}\n{load_slot('a')} // found",
    "wait-in-loop": f"{copy_slot('a')}\n{LOOP} : i32 {{\n{wait_groups(0)}\n}}\n{load_slot('a')} // unknown",
    "slot-in-block-argument": f"""
          {copy_slot("s0")}
          cf.br ^body(%s0, %s1 : {SLOT}, {SLOT})
        ^body(%current: {SLOT}, %other: {SLOT}):
          {copy_slot("other")}
          {wait_groups(1)}
          {load_slot("current")}
          {load_slot("other")} // found
          cf.cond_br %c, ^body(%other, %current : {SLOT}, {SLOT}), ^end
        ^end:""",
    "barrier-object": f"""
        ttng.async_tma_copy_global_to_local %p[%c0] %a, %s0, %c : {POINTERS}, {SLOT} -> {SLOT}
        {load_slot("a")} // found
        ttng.wait_barrier %s0, %c0 : {SLOT}
        {load_slot("a")}""",
}
BARRIER_CASES = {
    "read-after-write": f"{store_slot('a')}\n{load_slot('a')} // found",
    "separated": f"{store_slot('a')}\n{BARRIER}\n{load_slot('a')}\n{load_slot('a', ROWS)}",
    "same-layout": f"{store_slot('a')}\n{load_slot('a', ROWS)}",
    "other-slot": f"{store_slot('s0')}\n{load_slot('s1')}\n{load_slot('a')}",
    "next-iteration": f"{LOOP} : i32 {{\n{store_slot('a')} // found\n{BARRIER}\n{load_slot('a')}\n}}",
    "reused-address": f"{load_slot('a')}\n{allocate_slot('b', 128)}\n{store_slot('b')} // found",
    "adjacent-address": f"{load_slot('a')}\n{allocate_slot('b', 256)}\n{store_slot('b')}",
    "barrier-before-wait": f"{copy_slot('a')}\n{BARRIER}\n{wait_groups(0)}\n{load_slot('a')} // found",
    "conditional-barrier": f"{store_slot('a')}\nscf.if %c {{\n{BARRIER}\n}}\n{load_slot('a')} // unknown",
    "scratch-space": f"""
        {store_slot("a")}
        %y = ttg.convert_layout %x {{allocation.offset = 512 : i32}} : {ROWS} -> {COLUMNS}
        {load_slot("a")}""",
    "pipelined": build_pipeline(1),
    "pipelined-without-barrier": build_pipeline(1, "// found")
    .replace(BARRIER, "")
    .replace(f"%written : {POINTERS} -> {SLOT}", f"%written : {POINTERS} -> {SLOT} // found"),
}


@pytest.mark.parametrize("case", WAIT_CASES)
def test_read_before_wait_reports_marked_lines(load_text, case):
    assert_marked_findings(load_text, "triton/read-before-wait", build_kernel(WAIT_CASES[case]))


@pytest.mark.parametrize("case", BARRIER_CASES)
def test_missing_barrier_reports_marked_lines(load_text, case):
    assert_marked_findings(load_text, "triton/missing-barrier", build_kernel(BARRIER_CASES[case]))


def test_missing_barrier_does_not_apply_before_barrier_placement(load_text):
    body = BARRIER_CASES["read-after-write"]
    for text in (build_kernel(body, 'ttg.target = "cuda:80"'), build_kernel(body).replace(BARRIER, "")):
        assert not load_text(text).audit("triton/missing-barrier").examined


@pytest.mark.parametrize(("shared_bytes", "marker"), [(166912, ""), (166913, "// found")])
def test_shared_memory_applies_to_lowered_kernel(load_text, shared_bytes, marker):
    text = f"""
        module attributes {{ttg.shared = {shared_bytes} : i32, ttg.target = "cuda:80"}} {{ {marker}
          llvm.func @kernel() {{
            llvm.return
          }}
        }}"""
    assert_marked_findings(load_text, "triton/shared-memory", text)


def test_missing_barrier_does_not_apply_to_input_of_barrier_pass(load_text):
    text = f"// -----// IR Dump Before Membar (membar) //----- //\n{build_kernel(BARRIER_CASES['read-after-write'])}"
    assert not load_text(text, "membar.log").audit("triton/missing-barrier").examined


@pytest.mark.parametrize("name", ["attention_sm90", "matmul_gfx950", "matmul_sm80", "matmul_sm100"])
def test_real_pipeline_is_reported_only_with_larger_num(load_text, corpus, name):
    text = (corpus / f"memory/triton/{name}.ttgir").read_text()
    audit = load_text(text).audit("triton/read-before-wait")
    assert audit.examined
    assert [*audit, *audit.unknown] == []
    faulty_text = re.sub(r"num = (\d+)", lambda match: f"num = {int(match[1]) + 1}", text)
    assert load_text(faulty_text).audit("triton/read-before-wait")
