"""Tests of `analyze device-copies`."""

import random

import networkx as nx
import pytest

from tests.support.mlir_analyses import assert_matches_entry, load_corpus_cases


def make_function(name, *body, kind=None, extra_attribute=None):
    """Return a func.func. Each item of `body` is a callee's name or the text of an op."""
    attributes = ", ".join(filter(None, [kind and f"cuf.proc_attr = #cuf.cuda_proc<{kind}>", extra_attribute]))
    ops = "".join(f"  fir.call @{op}() : () -> ()\n" if op.isalnum() else f"  {op}\n" for op in body)
    return f"func.func @{name}() attributes {{{attributes}}} {{\n{ops}  return\n}}\n"


def make_kernel(*body):
    return make_function("k", *body, kind="global")


KERNEL_LOOP = '"cuf.kernel"() ({\n fir.call @callee() : () -> ()\n "fir.end"() : () -> ()\n}) : () -> ()'
ACC_ROUTINE_ATTRIBUTE = "acc.routine_info = #acc.routine_info<[@info]>"
GLOBAL = "fir.global @g : () -> () {\n %0 = fir.address_of(@f) : () -> ()\n fir.has_value %0 : () -> ()\n}\n"


@pytest.mark.parametrize(
    ("source", "expected_called", "expected_copied"),
    [
        pytest.param(
            make_kernel("a") + make_function("a", "f", kind="host"), "a f", "a f", id="transitive-host-callees"
        ),
        pytest.param(make_function("a", kind="host_device"), "", "a", id="unused-host-device-is-copied"),
        pytest.param(make_kernel("a") + "func.func private @a()\n", "a", "", id="declaration-is-not-copied"),
        pytest.param(
            make_kernel("a") + make_function("a", "f", extra_attribute=ACC_ROUTINE_ATTRIBUTE),
            "",
            "",
            id="openacc-routine-stops-traversal",
        ),
        pytest.param(
            make_kernel("%0 = fir.address_of(@g) : !fir.ref<i8>") + GLOBAL, "", "", id="global-stops-traversal"
        ),
        pytest.param(make_kernel('"x.y"() {uses = [@f]} : () -> ()'), "f", "f", id="symbol-in-any-attribute"),
        pytest.param(
            make_function("k", kind="global", extra_attribute="x.y = @f"), "", "", id="root-attributes-are-ignored"
        ),
        pytest.param(
            make_function("h", KERNEL_LOOP, "f") + make_function("callee"),
            "callee",
            "callee",
            id="only-cuf-kernel-body",
        ),
        pytest.param(
            make_kernel("a") + make_function("a", '"x.y"() {uses = @m::@b} : () -> ()') + make_function("b", "f"),
            "a b f",
            "a b f",
            id="leaf-of-nested-reference",
        ),
        pytest.param(
            f"module @m {{\n{make_kernel('f')}func.func private @f()\n}}\n", "f", "f", id="root-in-nested-module"
        ),
        pytest.param(
            "func.func @a(%x: i8 {cuf.proc_attr = #cuf.cuda_proc<device>}) {\n fir.call @f() : () -> ()\n return\n}\n",
            "",
            "",
            id="argument-attribute-is-ignored",
        ),
    ],
)
def test_reachable_host_functions_are_copied(load_text, source, expected_called, expected_copied):
    [result] = load_text(source + make_function("f")).analyze("device-copies")
    assert (result.called_from_device, result.needs_copy) == (expected_called.split(), expected_copied.split())


def test_kernel_loop_is_redirected_in_original_and_copy(load_text):
    source = make_function("h", KERNEL_LOOP, "callee", kind="host_device") + make_function("callee")
    [result] = load_text(source).analyze("device-copies")
    assert [(redirect.function, redirect.count) for redirect in result.redirected] == [("h", 1), ("h.device", 2)]


def test_host_device_name_conflict_is_reported_first(cli, write_file):
    source = (
        make_function("a")
        + make_function("a.device")
        + make_function("b", "a", kind="host_device")
        + make_function("b.device")
    )
    command = cli("analyze", "device-copies", write_file(source), "-f", "json")
    [result] = command.json
    assert (command.status, result["error"], result["taken"]) == (1, "name-taken", ["a.device", "b.device"])
    assert result["created"] is result["redirected"] is result["functions_after"] is None
    assert "the symbol 'b.device' is already taken" in command.err


def test_unchanged_caller_uses_callee_version_of_selected_dump(load_text):
    unchanged_functions = make_kernel("a") + make_function("a", "b") + make_function("c")
    dumps = {"A": unchanged_functions + make_function("b", "c"), "B": unchanged_functions + make_function("b")}
    log = "".join(f"// -----// IR Dump After {name} //----- //\nmodule {{\n{text}}}\n" for name, text in dumps.items())
    program = load_text(log, "passes.log")
    assert [program.analyze("device-copies", at=at)[0].needs_copy for at in "AB"] == [["a", "b", "c"], ["a", "b"]]


def test_long_reference_path_is_truncated(cli, write_file):
    path = write_file(make_kernel("f1") + "".join(make_function(f"f{n}", f"f{n + 1}") for n in range(1, 1501)))
    reach = cli("analyze", "device-copies", path, "-f", "json").json[0]["reached"]["f1500"]
    assert (reach["root"], reach["depth"], reach["path"]) == ("k", 1500, [f"f{n}" for n in range(1493, 1501)])
    assert "k -> (1,492 more) -> f1493 -> " in cli("analyze", "device-copies", path).out


def test_module_without_device_code_is_reported(cli, write_file):
    assert "no CUDA Fortran device code" in cli("analyze", "device-copies", write_file(make_function("f"))).err


def test_reachability_matches_networkx_on_random_call_graphs(load_text):
    rng, chunks = random.Random(7), []
    for _ in range(30):
        names = [f"f{n}" for n in range(rng.randint(2, 25))]
        kinds = [None] * 8 + ["host", "device", "host_device"]
        chunks.append({name: (rng.choice(kinds), rng.choices(names, k=rng.randint(0, 3))) for name in names})
    texts = ["".join(make_function(name, *body, kind=kind) for name, (kind, body) in chunk.items()) for chunk in chunks]
    for chunk, result in zip(chunks, load_text("// -----\n".join(texts)).analyze("device-copies"), strict=True):
        roots = [name for name, (kind, _) in chunk.items() if kind in ("device", "host_device")]
        call_graph = nx.DiGraph({name: body for name, (_, body) in chunk.items()} | {"start": roots})
        distances = nx.shortest_path_length(call_graph, "start")
        expected_depths = {name: distance - 1 for name, distance in distances.items() if distance > 1}
        assert {name: reach.depth for name, reach in result.reached.items()} == expected_depths
        assert all(nx.is_path(call_graph, reach.path) for reach in result.reached.values())


@pytest.mark.parametrize(("path", "entries"), load_corpus_cases("cuf_duplicate_device_func"))
def test_corpus_results_match_expected(cli, path, entries):
    command = cli("analyze", "device-copies", path, "-f", "json")
    for entry in entries:
        assert_matches_entry(command.json[entry["chunk"]], entry)
    assert command.status == any(entry["error"] for entry in entries)
