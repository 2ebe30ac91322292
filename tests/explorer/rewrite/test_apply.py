"""`--apply`: the output differs from the input only where the pass changes it."""

import gzip
import lzma
import os
import random
import re
import shutil
import subprocess
from textwrap import dedent

import pytest

import explorer
from tests.support.mlir_analyses import load_corpus_cases

RC = "triton_ascend.dynamic_cv_pipeline.rc = 2 : i32"
HOST_DEVICE = "cuf.proc_attr = #cuf.cuda_proc<host_device>"
KERNEL = "cuf.proc_attr = #cuf.cuda_proc<global>"
POLICY = "fir.allocation_policy = #fir.allocation_policy<stack_arrays = {}, small_array_threshold = {}, total_stack_limit = 4194304>"  # noqa: E501
LISTED = "func.func private @flash_varlen_fwd_kernel()"


DEFAULT_POLICY = ", " + POLICY.format("false", 1024)


def format_attrs(name, policy=DEFAULT_POLICY):
    return f"cuf.device_copy_of = @{name}, cuf.proc_attr = #cuf.cuda_proc<device>{policy}"


def split_before_and_after(text):
    """Return the text before and after the edits. `«a»` is added, and `⟦a⟧` is removed."""
    before, after, target = [], [], "both"
    for character in dedent(text).removeprefix("\n"):
        if character in "«⟦»⟧":
            target = {"«": "after", "⟦": "before"}.get(character, "both")
            continue
        before += character * (target != "after")
        after += character * (target != "before")
    return "".join(before), "".join(after)


FALLBACK = {
    "no attributes": f"module @m« attributes {{{RC}}}» {{\n  {LISTED}\n}} loc(#a)\n#a = loc(unknown)\n",
    "among attributes": f'#m = 1\nmodule attributes {{a.b = "}}", «{RC}, »z.z}} {{ {LISTED} }}',
    "generic": f'"builtin.module"() <{{sym_name = "m"}}> ({{\n  {LISTED}\n}})« {{{RC}}}» : () -> ()\n',
    "no module": f"// RUN: x\n«module attributes {{{RC}}} {{\n»{LISTED} // slow«\n}}»\n#a = loc(unknown)\n",
    "two modules": f"«module attributes {{{RC}}} {{\n»module {{\n}}\nmodule {{ {LISTED} }}«\n}}»",
    "aliases": f"«!t = i8\nmodule attributes {{{RC}}} {{\n»{LISTED}\n⟦!t = i8\n⟧func.func private @g(!t)«\n}}»\n",
    "only the chunk that matches": f"module {{\n}}\n// -----\nmodule« attributes {{{RC}}}» {{\n{LISTED}\n}}\n// -----",
}
DISPATCH = {
    "declarations": """
        func.func private @a(i8 {x.y}) -> (i8 {x.z})« attributes {dispatchable = false}» loc("a":1:1)
        func.func private @b() -> !x.t<{a}>« attributes {dispatchable = false}» // func.func @c() {
    """,
    "a signature on several lines": """
        func.func @"a {"(%x: tensor<4xf32>,  // first }
                     %func: i8)
            -> tensor<4xf32>« attributes {dispatchable = true}»
        {
          return %x : tensor<4xf32>
        }
    """,
    "an old value": """
        func @a() attributes {dispatchable = ⟦false⟧«true», z} { return }
        func @b() attributes {a.b = {dispatchable = 1}, dispatchable« = true»} { return }
        func @c() attributes {«dispatchable = true»} { return }
    """,
    "one line": """
        module { module { func.func private @f() } func.func @f()« attributes {dispatchable = true}» { return } }
    """,
    "generic": """
        "func.func"() <{function_type = () -> (), sym_name = "f"}> ({
          "func.return"() : () -> ()
        })« {dispatchable = true}» : () -> ()
        "func"() ( {
        }) {«dispatchable = false, »sym_name = "g", type = () -> ()} : () -> ()
    """,
    "tied results": """
        util.func @a(%x: tensor<4xf32>) -> %x« attributes {dispatchable = true}» {
          util.return %x : tensor<4xf32>
        }
        util.func private @b(%0: tensor<4xf32>) -> %0 as tensor<4xi32>« attributes {dispatchable = false}»
    """,
    "noise": """
        a.mlir:1:1: warning: this is odd
        func.func @a() {
        ^
        Compiling {it
        func.func @a()« attributes {dispatchable = true}» {
          return
        }
    """,
}
COPIES = {
    "custom": f"""
        module {{
          func.func @f() {{
            fir.call @f() : () -> () // fir.call @f()
            return
          }} loc("é") // f«
          func.func @f.device() attributes {{{format_attrs("f")}}} {{
            fir.call @f.device() : () -> () // fir.call @f()
            return
          }} loc("é")»
          func.func @k() attributes {{{KERNEL}, x.y = "fir.call @f()"}} {{
            %0 = fir.address_of(@f«.device») : () -> ()
            func.call @f() : () -> ()
            return
          }}
        }}
    """,
    "generic and quoted": f"""
        "func.func"() <{{function_type = () -> (), sym_name = "a\\22b"}}> ({{
          "fir.call"() <{{arg_attrs = [{{callee = @x}}], callee = @"a\\22b"}}> : () -> ()
        }}) {{{HOST_DEVICE}}} : () -> ()«
        "func.func"() <{{function_type = () -> (), sym_name = "a\\22b.device"}}> ({{
          "fir.call"() <{{arg_attrs = [{{callee = @x}}], callee = @"a\\22b.device"}}> : () -> ()
        }}) {{{format_attrs('"a' + chr(92) + '22b"')}}} : () -> ()»
    """,
    "several ops on a line": f"""
        module {{ func.func @f() {{ return }}« func.func @f.device() attributes {{{format_attrs("f")}}} {{ return }}» }}
        // -----
    """.replace("{ return }«", f"attributes {{{HOST_DEVICE}}} {{ return }}«")
    + """    func.func @f() { return }«
        func.func @f.device() attributes {MARKS} { return }»
        func.func @h() {
          fir.call @f() : () -> () "cuf.kernel"() ({ fir.call @f«.device»() : () -> () }) : () -> ()
          return
        }
    """.replace("MARKS", format_attrs("f")),
    "a global has the name": f"""
        fir.global @f.device : i8
        func.func @f() attributes {{{HOST_DEVICE}}} {{ return }}«
        func.func @f.device_0() attributes {{{format_attrs("f")}}} {{ return }}»
    """,
    "the module's policy": f"""
        module attributes {{{POLICY.format("true", 8)}}} {{
        func.func @f() attributes {{{HOST_DEVICE}}} {{ return }}«
        func.func @f.device() attributes {{{format_attrs("f", ", " + POLICY.format("false", 8))}}} {{ return }}»
        }}
    """,
    "flang 22 has no policy": f"""
        module attributes {{llvm.ident = "flang version 22.1.0"}} {{
        func.func @f() attributes {{{HOST_DEVICE}}} {{ return }}«
        func.func @f.device() attributes {{{format_attrs("f", "")}}} {{ return }}»
        }}
    """,
}
CASES = [
    pytest.param(name, text, id=f"{name}: {title}")
    for name, cases in {"kernel-fallback": FALLBACK, "dispatchability": DISPATCH, "device-copies": COPIES}.items()
    for title, text in cases.items()
]
ENCODERS = {
    "CRLF with a BOM": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "Latin-1": lambda text: f"// é\n{text}".encode("latin-1"),
    "color": lambda text: re.sub("fir.call|private", "\x1b[1m\\g<0>\x1b[0m", text).encode(),
}


@pytest.fixture
def apply_twice(graph, tmp_path):
    """Return a function that applies an analysis after deleting the input, and checks that it is idempotent."""

    def apply_analysis(name, path, at=None):
        output_path, second_output = tmp_path / "out.mlir", tmp_path / "again.mlir"
        program = graph.load(path)
        if path.is_relative_to(tmp_path):
            path.unlink()
        program.apply(name, output_path, at=at)
        graph.load(output_path).apply(name, second_output, at=None if program.info.pipeline else at)
        assert second_output.read_bytes() == output_path.read_bytes()
        return output_path

    return apply_analysis


@pytest.mark.parametrize(("name", "text"), CASES)
def test_apply_changes_only_affected_text(apply_twice, write_file, name, text):
    before, after = split_before_and_after(text)
    assert apply_twice(name, write_file(before.encode())).read_text() == after


@pytest.mark.parametrize("encode", ENCODERS.values(), ids=ENCODERS)
@pytest.mark.parametrize(
    ("name", "text"),
    [("device-copies", COPIES["custom"]), ("kernel-fallback", FALLBACK["two modules"])],
    ids=["copies", "fallback"],
)
def test_apply_preserves_encoding_and_line_endings(apply_twice, write_file, encode, name, text):
    before, after = split_before_and_after(text)
    assert apply_twice(name, write_file(encode(before))).read_bytes() == encode(after)


def test_mutated_input_is_rewritten_or_rejected(cli, write_file):
    generator, statuses = random.Random(3), set()
    for name, text in generator.choices([case.values for case in CASES], k=40):
        tokens = re.findall(r"\w+|\W", split_before_and_after(text)[0])
        index = generator.randrange(len(tokens))
        tokens[index : index + generator.choice([1, 1, 4])] = generator.sample(tokens, generator.randint(0, 1))
        result = cli("analyze", name, write_file("".join(tokens).encode(), "damaged.mlir"), "--apply", "-")
        assert bool(result.out) == (result.status == 0)
        statuses.add(result.status)
    assert statuses >= {0, 2}


@pytest.mark.parametrize("name", ["kernel-fallback", "dispatchability", "device-copies"])
def test_apply_rejects_other_ir(cli, request, name):
    result = cli("analyze", name, request.config.rootpath / "tests/fixtures/tile/before_splitk.json", "--apply", "-")
    assert (result.status, result.out, f"{name} requires MLIR" in result.err) == (2, "", True)


def test_failure_in_any_chunk_writes_nothing(graph, cli, write_file, tmp_path):
    failing = "func.func @f() {\n call @gone() : () -> ()\n return\n}\n// -----\n"
    path, output_path = write_file(failing + "func.func private @g()"), tmp_path / "out.mlir"
    result = cli("analyze", "dispatchability", path, "--apply", output_path)
    assert (result.status, output_path.exists()) == (1, False)
    assert "Nothing was written" in result.err
    with pytest.raises(explorer.AnalysisFailed) as failure:
        graph.load(path).apply("dispatchability", output_path)
    assert [module_result.error for module_result in failure.value.results] == ["missing-callee", None]
    assert cli("analyze", "dispatchability", path, "--at", 1, "--apply", output_path).status == 0
    assert output_path.read_text() == failing + "func.func private @g() attributes {dispatchable = false}"


def test_apply_to_pipeline_writes_one_module(apply_twice, cli, write_file):
    before, after = split_before_and_after(FALLBACK["no attributes"])
    header = "// -----// IR Dump After {} //----- //\n"
    log = f"{header.format('A (a)')}{before}\nlinking, please wait\n{header.format('B (b)')}{LISTED}\n"
    result = cli("analyze", "kernel-fallback", write_file(log, "a.log"), "--apply", "-")
    assert (result.status, result.out, "only a part" in result.err) == (2, "", True)
    assert apply_twice("kernel-fallback", write_file(log, "b.log"), "A").read_text() == after


def test_apply_writes_to_every_destination_kind(cli, write_file, tmp_path):
    before, after = split_before_and_after(DISPATCH["generic"])
    path = write_file(before)
    command = "analyze", "dispatchability", path, "--apply"
    assert cli(*command, "-").out == after
    assert cli("analyze", "dispatchability", "-", "--apply", "-", stdin=before.encode()).out == after
    for suffix, module in {"gz": gzip, "xz": lzma}.items():
        cli(*command, tmp_path / f"out.{suffix}")
        assert module.decompress((tmp_path / f"out.{suffix}").read_bytes()).decode() == after
    for unwritable_path in (tmp_path, tmp_path / "absent" / "out.mlir"):
        result = cli(*command, unwritable_path)
        assert (result.status, f"{unwritable_path} cannot be written" in result.err) == (2, True)
    assert path.read_text() == before
    path.chmod(0o660)
    (link := tmp_path / "link.mlir").symlink_to(path)
    cli(*command, link)
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (after, 0o660, True)


@pytest.mark.parametrize(("path", "entries"), load_corpus_cases("cuf_duplicate_device_func"))
def test_applied_copies_have_expected_order(graph, apply_twice, path, entries):
    chunks = [entry for entry in entries if not entry["error"]]
    for at in [None] if chunks == entries else [entry["chunk"] for entry in chunks]:
        output_path = apply_twice("device-copies", path, at)
        expected = [entry["functions_after"] for entry in chunks if at in (None, entry["chunk"])]
        results = graph.load(output_path).analyze("device-copies", at=at)
        assert [(result.functions_after, result.created, result.redirected) for result in results] == [
            (entry, [], []) for entry in expected
        ]
        if path.parent.match("made/flang") and (fir_opt := shutil.which("fir-opt-22")):
            subprocess.run([fir_opt, output_path, "-o", os.devnull], check=True)


@pytest.mark.parametrize(("path", "entries"), load_corpus_cases("dispatchability"))
def test_applied_dispatchability_matches_expected(graph, apply_twice, path, entries):
    chunks = [entry for entry in entries if not entry["error"]]
    for at in [None] if chunks == entries else [entry["chunk"] for entry in chunks]:
        program = graph.load(apply_twice("dispatchability", path, at))
        rows = program.query("MATCH (f:Function) RETURN f.first, f.name, f.attr_dispatchable", at=at)
        expected_entries = [entry for entry in chunks if at in (None, entry["chunk"])]
        assert {tuple(row.values()) for row in rows} == {
            (entry["chunk"], *pair) for entry in expected_entries for pair in entry["dispatchable"].items()
        }
