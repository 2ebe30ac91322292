"""The memory accesses and memory flows that the shipped dialect data gives ops."""

import pytest

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.readers.mlir.reader import read_file
from explorer.loader.readers.registry import ReaderContext

# The types of the arguments that a snippet may use.
ARGUMENT_TYPES = {
    "i": "index",
    "n": "i32",
    "c": "i1",
    "x": "f32",
    "y": "f32",
    **dict.fromkeys(["m0", "m1", "m2"], "memref<8xf32>"),
    **dict.fromkeys(["p0", "p1"], "!llvm.ptr"),
    **dict.fromkeys(["s0", "s1", "s2", "s3", "s4", "s5"], "!ttg.memdesc<8xf32>"),
    **dict.fromkeys(["r0", "r1"], "!stream.resource<transient>"),
    **dict.fromkeys(["t0", "t1"], "!torch.tensor"),
    "global": "!tt.ptr<f32>",
    "tile": "tensor<8xf32>",
    "value": "!torch.vtensor",
    "list": "!torch.list<int>",
    "ref": "!fir.ref<f32>",
    "box": "!fir.ref<!fir.box<!fir.heap<f32>>>",
    "binding": "!flow.dispatch.tensor<readwrite:tensor<8xf32>>",
}
UNDESCRIBED = "undescribed"


@pytest.fixture
def build_subgraph(write_file):
    """A function that returns the subgraph of a function whose body, starting on line 2, is the given text."""

    def build_function(body):
        arguments = ", ".join(f"%{name}: {type_text}" for name, type_text in ARGUMENT_TYPES.items())
        path = write_file(f"func.func @f({arguments}) {{\n{body.strip()}\nreturn\n}}")
        [snapshot] = read_file(InputFile(path.name, str(path), path), ReaderContext(lambda *_: None)).snapshots
        return snapshot.units[0].build(lambda _: None)

    return build_function


def format_accesses(subgraph):
    """Return the accesses of the op on line 2 as text such as `read m0, write m1`, or `UNDESCRIBED`."""
    accesses = set()
    for edge_type, op, target, *properties in subgraph.edges:
        if edge_type == "ACCESSES" and subgraph.properties[op].get("line") == 2:
            if properties[0].get("possible"):
                return UNDESCRIBED
            accesses.add(f"{properties[0]['mode']} {subgraph.properties[target]['name'].lstrip('%')}")
    return ", ".join(sorted(accesses))


def has_memory_flow(subgraph, source_text, target_text):
    """Return whether memory flows from the op whose text contains `source_text` to the one with `target_text`."""
    ops = [node for node, template in enumerate(subgraph.templates) if "Op" in template.labels]
    [source], [target] = (
        [op for op in ops if text in subgraph.properties[op]["text"]] for text in (source_text, target_text)
    )
    reached, worklist = set(), [source]
    while worklist:
        node = worklist.pop()
        successors = {edge[2] for edge in subgraph.edges if edge[:2] == ("MEMORY_FLOWS_TO", node)} - reached
        reached |= successors
        worklist += successors
    return target in reached


@pytest.mark.parametrize(
    ("op_text", "expected_accesses"),
    [
        ("memref.dma_start %m0[%i], %m1[%i], %i, %m2[%i] : memref<8xf32>", "read m0, write m1, write m2"),
        ("affine.dma_start %m0[%i], %m1[%i], %m2[%i], %i : memref<8xf32>", "read m0, write m1, write m2"),
        ("%r = memref.reshape %m0(%m1) : (memref<8xf32>, memref<1xindex>) -> memref<?xf32>", "read m1"),
        ("linalg.fill(%m0, %x) : memref<8xf32>, f32", "write m0"),
        ("%r = bufferization.to_buffer %tile : tensor<8xf32> to memref<8xf32>", ""),
        ("gpu.memcpy %m0, %m1 : memref<8xf32>, memref<8xf32>", "read m1, write m0"),
        ("stablehlo.custom_call @g(%m0) : (memref<8xf32>) -> ()", "read m0, write m0"),
        ("%r = nvgpu.device_async_copy %m0[%i], %m1[%i], 4 : memref<8xf32> to memref<8xf32>", "read m0, write m1"),
        ('%r = "nvgpu.device_async_copy"(%m1, %i, %m0, %i) : () -> !nvgpu.device.async.token', UNDESCRIBED),
        ("nvgpu.tma.async.load %m0[%i, %i], %m1[%i] to %m2 : memref<8xf32>", "read m0, write m1, write m2"),
        ("nvvm.cp.async.shared.global %p0, %p1, 16, cache = cg : !llvm.ptr, !llvm.ptr", "read p1, write p0"),
        ("%r = nvvm.ldmatrix %p0 {num = 1 : i32} : (!llvm.ptr) -> i32", "read p0"),
        ("rocdl.global.load.async.lds %p0, %p1, 16, 0, 0 : !llvm.ptr, !llvm.ptr", "read p0, write p1"),
        ("amdgpu.raw_buffer_store %x -> %m0[%n] : f32 -> memref<8xf32>, i32", "write m0"),
        ("amdgpu.gather_to_lds %m0[%i], %m1[%i] : f32, memref<8xf32>, memref<8xf32>", "read m0, write m1"),
        ('"llvm.intr.memset"(%p0, %n, %n) : (!llvm.ptr, i8, i32) -> ()', "write p0"),
        ('%r = llvm.inline_asm "ex2.approx.f32 $0, $1;", "=f,f" %x : (f32) -> f32', ""),
        ('%r = llvm.inline_asm has_side_effects "mov.u32 $0, %clock;", "=r" : () -> i32', UNDESCRIBED),
        ('%r = llvm.inline_asm "ld.shared.b32 $0, [$1];", "=r,r" %n : (i32) -> i32', UNDESCRIBED),
        (
            r'%r = llvm.inline_asm has_side_effects "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];",'
            ' "=r,l,b" %p0, %c : (!llvm.ptr, i1) -> i32',
            "read p0",
        ),
        (
            'llvm.inline_asm has_side_effects "st.global.b32 [ $1 + 0 ], { $0 };", "r,l" %n, %p0'
            " : (i32, !llvm.ptr) -> ()",
            "write p0",
        ),
        ('llvm.inline_asm "st.b32 [$0], 1; ld.b32 r, [$0];", "l" %p0 : (!llvm.ptr) -> ()', UNDESCRIBED),
        ('%r = tt.extern_elementwise %x {pure = true, symbol = "g"} : (f32) -> f32', ""),
        ('%r = tt.extern_elementwise %x {pure = false, symbol = "g"} : (f32) -> f32', UNDESCRIBED),
        ("%r = ttg.async_copy_global_to_local %global, %s0 : !tt.ptr<f32> -> <8xf32>", "read global, write s0"),
        ("%r = amdg.buffer_load_to_local %global[%n] into %s0 : <f32>[i32] -> <8xf32>", "read global, write s0"),
        ("ttng.tmem_copy %s0, %s1 : !ttg.memdesc<8xf32>, !ttg.memdesc<8xf32>", "read s0, write s1"),
        ("ttng.tc_gen5_mma %s0, %s1, %s2, %c, %c, %s3[%c]", "read s0, read s1, read s2, write s2, write s3"),
        (
            "ttng.tc_gen5_mma_scaled %s0, %s1, %s2, %s3, %s4, %c, %c lhs = e4m3 rhs = e4m3, %s5[%c]",
            "read s0, read s1, read s2, read s3, read s4, write s2, write s5",
        ),
        ("stream.cmd.copy %r0[%i], %r1[%i], %i : !stream.resource<transient>{%i} -> !x.y{%i}", "read r0, write r1"),
        ('"stream.cmd.copy"(%r0, %i, %i, %r1, %i, %i, %i) : () -> ()', "read r0, write r1"),
        ("stream.resource.store %x, %r0[%i] : f32 -> !stream.resource<transient>{%i}", "write r0"),
        ("flow.dispatch.tensor.store %tile, %binding, offsets = [0] : tensor<8xf32> -> !x.y", "write binding"),
        ("hlfir.assign %x to %ref : f32, !fir.ref<f32>", "write ref"),
        ("hlfir.assign %x to %box realloc : f32, !fir.ref<!fir.box<!fir.heap<f32>>>", "read box, write box"),
        ("%r = torch.aten.tanh %value : !torch.vtensor -> !torch.vtensor", ""),
        ("%r = torch.aten.view %value, %list : !torch.vtensor, !torch.list<int> -> !torch.vtensor", "read list"),
        ("%r = torch.aten.view %t0, %list : !torch.tensor, !torch.list<int> -> !torch.tensor", UNDESCRIBED),
        ("%r = torch.aten.size %value : !torch.vtensor -> !torch.list<int>", "allocate r"),
        ("%r = torch.aten.tanh %t0 : !torch.tensor -> !torch.tensor", "allocate r, read t0"),
        (
            "%r = torch.aten.mul_.Tensor %t0, %t1 : !torch.tensor, !torch.tensor -> !torch.tensor",
            "read t0, read t1, write t0",
        ),
        ("%r = torch.aten.__and__.Tensor %value, %value : !torch.vtensor, !torch.vtensor -> !torch.vtensor", ""),
        ("%r = torch.aten.append.t %list, %n : !torch.list<int>, i32 -> !torch.list<int>", "read list, write list"),
        ('%r = "onnx.Relu"(%tile) : (tensor<8xf32>) -> tensor<8xf32>', ""),
        ('"onnx.Custom"(%m0) : (memref<8xf32>) -> ()', UNDESCRIBED),
        ("mpi.send(%m0, %n, %n) : memref<8xf32>, i32, i32", UNDESCRIBED),
        ("arm_sme.tile_store %tile, %m0[%i] : memref<8xf32>, vector<[4]x[4]xf32>", "write m0"),
    ],
)
def test_op_accesses(build_subgraph, op_text, expected_accesses):
    assert format_accesses(build_subgraph(op_text)) == expected_accesses


FIR_STORE, FIR_LOAD = "fir.store %x to %ref : !fir.ref<f32>", "%loaded = fir.load %ref : !fir.ref<f32>"
FIR_OVERWRITE = "fir.store %y to %ref : !fir.ref<f32>"
STORE, LOAD = "memref.store %x, %m0[%i] : memref<8xf32>", "%loaded = memref.load %m0[%i] : memref<8xf32>"
OVERWRITE = "memref.store %y, %m0[%i] : memref<8xf32>"
BOUNDS = "%one = arith.constant 1 : index\n%ten = arith.constant 10 : index"


@pytest.mark.parametrize(
    ("body", "expected_flow"),
    [
        pytest.param(f"{FIR_STORE}\n{FIR_OVERWRITE}\n{FIR_LOAD}", False, id="fir-store-overwrites"),
        pytest.param(f"{FIR_STORE}\nfir.if %c {{\n{FIR_OVERWRITE}\n}}\n{FIR_LOAD}", True, id="fir-if"),
        pytest.param(
            f"{FIR_STORE}\nfir.if %c {{\n{FIR_OVERWRITE}\n}} else {{\n{FIR_OVERWRITE}\n}}\n{FIR_LOAD}",
            False,
            id="fir-if-else",
        ),
        pytest.param(
            f"{BOUNDS}\n{FIR_STORE}\n%r = fir.iterate_while (%k = %one to %ten step %one) and (%ok = %c) {{\n"
            f"{FIR_OVERWRITE}\nfir.result %ok : i1\n}}\n{FIR_LOAD}",
            True,
            id="fir-iterate-while-may-not-iterate",
        ),
        pytest.param(
            f"hlfir.assign %x to %ref : f32, !fir.ref<f32>\nhlfir.assign %y to %ref : f32, !fir.ref<f32>\n{FIR_LOAD}",
            False,
            id="hlfir-assign-overwrites",
        ),
        pytest.param(
            f"{STORE}\nvector.transfer_write %tile, %m0[%i] : vector<4xf32>, memref<8xf32>\n{LOAD}",
            True,
            id="vector-write-is-partial",
        ),
        pytest.param(
            "ttg.local_store %x, %s0 : f32 -> !ttg.memdesc<8xf32>\n"
            "ttg.local_store %y, %s0 : f32 -> !ttg.memdesc<8xf32>\n"
            "%loaded = ttg.local_load %s0 : !ttg.memdesc<8xf32> -> tensor<8xf32>",
            False,
            id="local-store-overwrites",
        ),
        pytest.param(f"omp.parallel {{\n{LOAD}\n{STORE}\nomp.terminator\n}}", True, id="omp-threads-race"),
        pytest.param(f"acc.data {{\n{LOAD}\n{STORE}\nacc.terminator\n}}", False, id="acc-data-executes-once"),
        pytest.param(
            f"{STORE}\nomp.parallel private(@p %m0 -> %copy : memref<8xf32>) {{\n"
            f"linalg.fill ins(%y : f32) outs(%copy : memref<8xf32>)\nomp.terminator\n}}\n{LOAD}",
            True,
            id="omp-private-copy-does-not-overwrite",
        ),
        pytest.param(
            "omp.wsloop reduction(@add %m0 -> %sum : memref<8xf32>) {\n"
            f"omp.loop_nest (%k) : index = (%i) to (%i) step (%i) {{\n"
            f"memref.store %x, %sum[%i] : memref<8xf32>\nomp.yield\n}}\n}}\n{LOAD}",
            True,
            id="omp-reduction",
        ),
        pytest.param(
            "%device = acc.copyin varPtr(%m0 : memref<8xf32>) -> memref<8xf32>\n"
            "acc.parallel dataOperands(%device : memref<8xf32>) {\n"
            f"memref.store %x, %device[%i] : memref<8xf32>\nacc.yield\n}}\n{LOAD}",
            True,
            id="acc-device-copy",
        ),
        pytest.param(f"%t = async.execute {{\n{LOAD}\nasync.yield\n}}\n{STORE}", True, id="async-region-runs-later"),
        pytest.param(
            f"ttg.warp_specialize()\ndefault {{\n{LOAD}\nttg.barrier local\nttg.warp_yield\n}}\n"
            f"partition0() num_warps(4) {{\nttg.barrier local\n{STORE}\nttg.warp_return\n}} : () -> ()",
            True,
            id="barrier-does-not-order-partitions",
        ),
        pytest.param(
            "%view = torch.aten.t %t0 : !torch.tensor -> !torch.tensor\n"
            "%r = torch.aten.fill_.Scalar %view, %x : !torch.tensor, f32 -> !torch.tensor\n"
            "%loaded = torch.copy.to_vtensor %t0 : !torch.vtensor",
            True,
            id="torch-in-place-through-view",
        ),
        pytest.param(
            "%new = torch.aten.tanh %t0 : !torch.tensor -> !torch.tensor\n"
            "%r = torch.aten.fill_.Scalar %new, %x : !torch.tensor, f32 -> !torch.tensor\n"
            "%loaded = torch.copy.to_vtensor %t0 : !torch.vtensor",
            False,
            id="torch-in-place-on-new-tensor",
        ),
        pytest.param(
            "%tensors = torch.prim.ListConstruct %t0 : (!torch.tensor) -> !torch.list<tensor>\n"
            "%r = torch.aten.fill_.Scalar %t0, %x : !torch.tensor, f32 -> !torch.tensor\n"
            "%loaded = torch.aten.cat %tensors, %n : !torch.list<tensor>, i32 -> !torch.tensor",
            True,
            id="torch-list-aliases-its-tensors",
        ),
        pytest.param(
            '%variable = "emitc.variable"() : () -> !emitc.lvalue<!emitc.ptr<f32>>\n'
            "emitc.assign %p0 : !llvm.ptr to %variable : !emitc.lvalue<!emitc.ptr<f32>>\n"
            '%member = "emitc.member_of_ptr"(%variable) : (!emitc.lvalue<!emitc.ptr<f32>>) -> !emitc.lvalue<f32>\n'
            "emitc.assign %x : f32 to %member : !emitc.lvalue<f32>\n"
            "%loaded = llvm.load %p0 : !llvm.ptr -> f32",
            True,
            id="emitc-member-of-ptr-dereferences",
        ),
    ],
)
def test_stored_value_reaches_load(build_subgraph, body, expected_flow):
    assert has_memory_flow(build_subgraph(body), " %x", "%loaded =") == expected_flow


@pytest.mark.parametrize(
    ("type_text", "attribute_names", "expected_noalias"),
    [
        ("!fir.ref<f32>", [], True),
        ("!fir.box<!fir.array<?xf32>>", ["fir.bindc_name"], True),
        ("!fir.ref<f32>", ["fir.target"], False),
        ("!fir.ref<f32, volatile>", [], False),
        ("!fir.ref<!fir.box<!fir.ptr<f32>>>", [], False),
        ("!fir.ref<tuple<!fir.ref<f32>>>", [], False),
        ("!stream.binding", [], True),
        ("!stream.resource<external>", [], False),
        ("!iree_tensor_ext.dispatch.tensor<readonly:tensor<4xf32>>", [], True),
    ],
)
def test_argument_is_noalias(type_text, attribute_names, expected_noalias):
    assert DialectCatalog().is_noalias(type_text, attribute_names) == expected_noalias


@pytest.mark.parametrize(("number", "expected_kind"), [(1, "addi"), (2, 2)])
def test_only_unambiguous_atomic_kind_is_decoded(build_subgraph, number, expected_kind):
    subgraph = build_subgraph(f'%r = "memref.atomic_rmw"(%x, %m0, %i) <{{kind = {number} : i64}}> : () -> f32')
    [kind] = [template.properties["attr_kind"] for template in subgraph.templates if "attr_kind" in template.properties]
    assert kind == expected_kind


def test_invalid_effects_pattern_is_rejected(write_file):
    with pytest.raises(InputError, match="`effects_if` must be a table from regular expressions"):
        DialectCatalog([write_file("[[ops]]\nnames = ['a']\neffects_if.'(' = []", "custom.toml")])
