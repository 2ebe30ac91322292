"""Order, overwrites, offsets, aliasing and calls in the paths through memory."""

import pytest

from tests.support.dependence_programs import get_op_lines

BUFFER, VIEW = "memref<4xf32>", "memref<2xf32, strided<[1], offset: {}>>"
STORE_X, STORE_Y = f"memref.store %x, %m[%c0] : {BUFFER}", f"memref.store %y, %m[%c0] : {BUFFER}"
LOAD = f"%z = memref.load %m[%c0] : {BUFFER}"
LOOP = "scf.for %i = %c0 to %n step %c1 {"
GET_GLOBAL = f"%m = memref.get_global @g : {BUFFER}"
CONSTANTS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index"
ALLOCATE, ALLOCATE_OTHER = f"%m = memref.alloc() : {BUFFER}", f"%o = memref.alloc() : {BUFFER}"


def build_main(*lines, parameters=""):
    signature = f"func.func @main(%x: f32, %y: f32, %n: index, %c: i1{parameters}) {{"
    return "\n".join([signature, CONSTANTS, *lines, "return\n}\n"])


def build_helper(name, parameters, *lines, result=""):
    terminator = f"return %r : {result}" if result else "return"
    signature = f"func.func private @{name}({parameters}){f' -> {result}' if result else ''} {{"
    return "\n".join([signature, CONSTANTS, *lines, terminator, "}\n"])


def build_views(first_offset, second_offset):
    views = {"%a": first_offset, "%b": second_offset}
    return build_main(
        ALLOCATE,
        *(
            f"{name} = memref.subview %m[{start}] [2] [1] : {BUFFER} to {VIEW.format(start)}"
            for name, start in views.items()
        ),
        f"linalg.fill ins(%x : f32) outs(%a : {VIEW.format(first_offset)})",
        f"%z = memref.load %b[%n] : {VIEW.format(second_offset)}",
    )


SETTER = build_helper("set", "%x: f32", GET_GLOBAL, STORE_X) + f'memref.global "private" @g : {BUFFER}\n'
FILL = build_helper("fill", f"%x: f32, %m: {BUFFER}", STORE_X)
NEW = build_helper("new", "", f"%r = memref.alloc() : {BUFFER}", result=BUFFER)
EXCHANGE = build_helper(
    "swap", f"%x: f32, %m: {BUFFER}, %o: {BUFFER}", STORE_X, f"%r = memref.load %o[%c0] : {BUFFER}", result="f32"
)
RECURSIVE = """func.func private @turn(%a: f32, %b: f32, %u: f32, %c: i1) -> f32 {
%r = scf.if %c -> f32 {
%t = func.call @turn(%b, %a, %u, %c) : (f32, f32, f32, i1) -> f32
scf.yield %t : f32
} else {
scf.yield %a : f32
}
return %r : f32
}
"""
CASES = {
    "load before store": (build_main(ALLOCATE, LOAD, STORE_X), "no"),
    "next iteration": (build_main(ALLOCATE, LOOP, LOAD, STORE_X, "}"), "yes"),
    "allocated in each iteration": (build_main(LOOP, ALLOCATE, LOAD, STORE_X, "}"), "no"),
    "overwritten": (build_main(ALLOCATE, STORE_X, STORE_Y, LOAD), "no"),
    "overwritten conditionally": (build_main(ALLOCATE, STORE_X, "scf.if %c {", STORE_Y, "}", LOAD), "yes"),
    "overwritten on both branches": (
        build_main(ALLOCATE, STORE_X, "scf.if %c {", STORE_Y, "} else {", STORE_Y, "}", LOAD),
        "no",
    ),
    "overwritten in a loop that may not run": (build_main(ALLOCATE, STORE_X, LOOP, STORE_Y, "}", LOAD), "yes"),
    "overwritten at a dynamic index": (build_main(ALLOCATE, STORE_X, STORE_Y.replace("%c0", "%n"), LOAD), "yes"),
    "another element": (build_main(ALLOCATE, STORE_X.replace("%c0", "%c1"), LOAD), "no"),
    "disjoint subviews": (build_views(0, 2), "no"),
    "overlapping subviews": (build_views(0, 1), "yes"),
    "global set before": (SETTER + build_main("call @set(%x) : (f32) -> ()", GET_GLOBAL, LOAD), "yes"),
    "global set after": (SETTER + build_main(GET_GLOBAL, LOAD, "call @set(%x) : (f32) -> ()"), "no"),
    "helper called for another buffer": (
        FILL + build_main(ALLOCATE, ALLOCATE_OTHER, "call @fill(%x, %o)", "call @fill(%y, %m)", LOAD),
        "no",
    ),
    "two results of one allocator": (
        NEW
        + build_main(
            f"%m = call @new() : () -> {BUFFER}",
            STORE_X,
            f"%o = call @new() : () -> {BUFFER}",
            LOAD.replace("%m", "%o"),
        ),
        "no",
    ),
    "buffer passed twice": (EXCHANGE + build_main(ALLOCATE, "%z = call @swap(%x, %m, %m)"), "yes"),
    "buffer passed twice only by another call": (
        EXCHANGE + build_main(ALLOCATE, ALLOCATE_OTHER, "%z = call @swap(%x, %m, %o)", "%w = call @swap(%y, %m, %m)"),
        "no",
    ),
    "argument that recursion moves": (RECURSIVE + build_main("%z = call @turn(%y, %x, %y, %c)"), "yes"),
    "argument that recursion ignores": (RECURSIVE + build_main("%z = call @turn(%y, %y, %x, %c)"), "no"),
    "noalias argument": (
        build_main(STORE_X, LOAD.replace("%m", "%o"), parameters=f", %m: {BUFFER} {{llvm.noalias}}, %o: {BUFFER}"),
        "no",
    ),
    "state of external calls": (build_main("call @push(%x) : (f32) -> ()", "%z = call @pop() : () -> f32"), "unknown"),
    "state of an undescribed dialect": (build_main("npu.push %x : f32", "%z = npu.pop : f32"), "unknown"),
    "store after an asynchronous call": (
        build_helper("start", f"%m: {BUFFER}", LOAD, "%r = async.runtime.create : !async.token", result="!async.token")
        + build_main(ALLOCATE, f"%z = call @start(%m) : ({BUFFER}) -> !async.token", STORE_X),
        "unknown",
    ),
    "memory given to an external call": (build_main(ALLOCATE, STORE_X, "%z = call @read(%m)"), "unknown"),
}


@pytest.mark.parametrize(("source", "expected"), CASES.values(), ids=CASES)
def test_path_and_slice_agree_on_memory(load_text, source, expected):
    program = load_text(source)
    result = program.path("@main:%x", "@main:%z")
    assert (result.answer, bool(result.doubts)) == (expected, expected == "unknown")
    steps = [step for step in program.slice("@main:%z").steps if (step.function, step.name) == ("main", "%x")]
    assert [step.possible for step in steps] == {"yes": [False], "unknown": [True], "no": []}[expected]


def test_possible_aliasing_names_both_arguments(cli, load_text):
    program = load_text(build_main(STORE_X, LOAD.replace("%m", "%o"), parameters=f", %m: {BUFFER}, %o: {BUFFER}"))
    assert "%m and %o may alias" in program.path("%x", "%z").doubts[0]
    assert program.path("%x", "%z", assume_noalias=True).answer == "no"
    assert [get_op_lines(program.slice("%z", depth=depth)) for depth in (1, 9)] == [[2, 4, 5]] * 2
    assert "\n? 4 memref.store" in cli("slice", f"{program.name}:%z").out
    assert "memref.store" not in cli("slice", f"{program.name}:%z", "--assume-noalias").out


def test_witness_shows_write_in_callee(load_text):
    program = load_text(FILL + build_main(ALLOCATE, "call @fill(%x, %m)", LOAD))
    assert [(step.name, step.via) for step in program.path("@main:%x", "%z").steps] == [
        ("%x", None),
        ("func.call", "operand"),
        ("%x", "call"),
        ("memref.store", "operand"),
        ("func.call", "memory"),
        ("memref.load", "memory"),
    ]


def test_loop_exit_controls_only_uses_after_loop(load_text):
    program = load_text("""
        func.func @f(%x: f32, %bound: f32) {
          cf.br ^head(%x : f32)
        ^head(%sum: f32):
          %next = math.exp %sum : f32
          %more = arith.cmpf olt, %next, %bound : f32
          cf.cond_br %more, ^head(%next : f32), ^done
        ^done:
          %z = func.call @same(%sum) : (f32) -> f32
          return
        }
        func.func @same(%a: f32) -> f32 {
          return %a : f32
        }""")
    assert [program.path("%bound", value).answer for value in ("%next", "%z")] == ["no", "yes"]
    assert get_op_lines(program.slice("%z")) == [4, 5, 6, 8]


def test_long_chain_of_swapping_calls_keeps_values_apart(load_text):
    calls = [f"%a{n + 1}, %b{n + 1} = call @swap(%a{n}, %b{n}) : (f32, f32) -> (f32, f32)" for n in range(60)]
    swap = "func.func @swap(%a: f32, %b: f32) -> (f32, f32) {\nreturn %b, %a : f32, f32\n}\n"
    program = load_text(swap + "\n".join(["func.func @f(%a0: f32, %b0: f32) {", *calls, "return\n}"]))
    assert [program.path("%a0", value).answer for value in ("%a60", "%b60")] == ["yes", "no"]
    assert len([step for step in program.slice("%a60").steps if step.kind == "result"]) == 60


def test_kernel_launch_passes_arguments_by_position(load_text):
    arguments = f"args(%x : f32, %y : f32, %m : {BUFFER})"
    program = load_text(f"""
        gpu.module @kernels {{
          gpu.func @k(%a: f32, %b: f32, %out: {BUFFER}) kernel {{
            %id = gpu.block_id x
            memref.store %a, %out[%id] : {BUFFER}
            gpu.return
          }}
        }}
        func.func @main(%x: f32, %y: f32, %n: index, %m: {BUFFER}) {{
          gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) {arguments}
          %c0 = arith.constant 0 : index
          {LOAD}
          return
        }}""")
    assert [program.path(value, "%z").answer for value in ("%x", "%y", "%n")] == ["yes", "no", "yes"]


def build_llvm_function(*lines):
    allocations = [f"%{name} = llvm.alloca %one x i64 : (i32) -> !llvm.ptr" for name in ("slot", "box")]
    header = ["llvm.func @f(%x: f32, %c: i1) {", "%one = llvm.mlir.constant(1 : i32) : i32", *allocations]
    return "\n".join([*header, *lines, "%z = llvm.load %slot : !llvm.ptr -> f32", "llvm.return\n}\n"])


INTEGER_STORE = "%p = llvm.inttoptr %i : i64 to !llvm.ptr\nllvm.store %x, %p : f32, !llvm.ptr"
UNCERTAIN_CASES = {
    "pointer loaded as an integer": build_llvm_function(
        "llvm.store %slot, %box : !llvm.ptr, !llvm.ptr", "%i = llvm.load %box : !llvm.ptr -> i64", INTEGER_STORE
    ),
    "address passed through two calls": build_llvm_function(
        "%i = llvm.ptrtoint %slot : !llvm.ptr to i64", "llvm.call @g(%i, %x) : (i64, f32) -> ()"
    )
    + "llvm.func internal @g(%i: i64, %x: f32) {\nllvm.call @h(%i, %x) : (i64, f32) -> ()\nllvm.return\n}\n"
    + f"llvm.func internal @h(%i: i64, %x: f32) {{\n{INTEGER_STORE}\nllvm.return\n}}",
    "weak callee": build_llvm_function("llvm.call @g(%slot, %x) : (!llvm.ptr, f32) -> ()")
    + "llvm.func weak @g(%p: !llvm.ptr, %v: f32) {\nllvm.return\n}",
    "callee that may unwind": build_llvm_function(
        "llvm.invoke @g(%slot, %x) to ^next unwind ^next : (!llvm.ptr, f32) -> ()", "^next:"
    )
    + """llvm.func @g(%p: !llvm.ptr, %v: f32) {
        llvm.store %v, %p : f32, !llvm.ptr
        llvm.call @throw() : () -> ()
        %zero = llvm.mlir.constant(0.0 : f32) : f32
        llvm.store %zero, %p : f32, !llvm.ptr
        llvm.return
    }""",
}


@pytest.mark.parametrize("source", UNCERTAIN_CASES.values(), ids=UNCERTAIN_CASES)
def test_untracked_flow_is_unknown(load_text, source):
    result = load_text(source).path("@f:%x", "@f:%z")
    assert (result.answer, bool(result.doubts)) == ("unknown", True)


def test_branch_in_infinite_loop_controls_store(load_text):
    lines = ALLOCATE, "cf.br ^head", "^head:", LOAD, "cf.cond_br %c, ^body, ^head", "^body:", STORE_Y, "cf.br ^head"
    program = load_text(build_main(*lines).replace("return\n", ""))
    assert [program.path("%c", "%z", avoid=globs).answer for globs in ([], ["cf.cond_br"])] == ["yes", "no"]


TIR_PREFIX = '@T.prim_func\ndef main(X: T.Buffer((4,), "float32"), Y: T.Buffer((4,), "float32")):\n'
TIR_CASES = {
    "return": ["if X[0] > T.float32(0):  # source", "    return 0", "Y[0] = T.float32(1)  # target"],
    "shared memory": [
        'i = T.launch_thread("threadIdx.x", 4)',
        't = T.alloc_buffer((4,), "float32", scope="shared")',
        "Y[i] = t[3 - i]  # target",
        "t[i] = X[i]  # source",
    ],
}


@pytest.mark.parametrize("lines", TIR_CASES.values(), ids=TIR_CASES)
def test_tir_dependence_is_found(graph, write_file, lines):
    program = graph.load(write_file(TIR_PREFIX + "".join(f"    {line}\n" for line in lines), "kernel.py"))
    numbers = {line.partition("# ")[2]: number for number, line in enumerate(lines, 3)}
    assert program.path(numbers["source"], numbers["target"]).answer == "yes"


def test_in_place_kernel_keeps_elements_of_its_argument(graph, write_file):
    source = """
        @I.ir_module
        class Module:
            @T.prim_func
            def update(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
                A[0] = B[0]

            @R.function
            def main(x: R.Tensor((4,), "float32"), w: R.Tensor((4,), "float32")):
                cls = Module
                a = R.exp(x)
                r = R.call_tir_inplace(cls.update, (a, w), out_ty=R.Tensor((4,), "float32"), inplace_indices=[0])
                y = R.exp(r)
                return y
    """
    assert graph.load(write_file(source, "module.py")).path(10, 12).answer == "yes"


def test_symbolic_size_may_come_from_matched_shape(graph, write_file):
    source = """
        @R.function
        def main(x: R.Tensor((4,), "float32")):
            n = T.int64()
            a = R.unique(x)
            b = R.match_cast(a, R.Tensor((n,), "float32"))
            y = R.zeros(R.shape([n]), "float32")
            return y
    """
    result = graph.load(write_file(source, "sizes.py")).path(4, 6)
    assert (result.answer, result.doubts) == ("unknown", ["The shape of relax.match_cast on line 5 may determine n."])
