"""One web server and one Chromium for the package, and programs of each IR whose names contain HTML markup."""

import json

import pytest

from tests.explorer.web.support import MARKUP, WebUI, launch_chromium, run_web_server
from tests.support.paths import ROOT
from tests.support.users import connect_as_new_user

KERNEL = f"""\
func.func private @"{MARKUP}"(%x: f32) -> f32 {{
  %twice = arith.addf %x, %x {{note = "{MARKUP}"}} : f32 loc("kernel.py":7:3)
  %less = arith.subf %twice, %x : f32 loc("kernel.py":7:9)
  return %less : f32
}}
func.func @main(%seed: f32, %n: index) -> (f32, index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %seed, %k = %c0) -> (f32, index) {{
    %scratch = memref.alloc() : memref<4xf32>
    memref.dealloc %scratch : memref<4xf32>
    %next = func.call @"{MARKUP}"(%acc) : (f32) -> f32
    %count = arith.addi %k, %c1 : index
    scf.yield %next, %count : f32, index
  }}
  return %r#0, %r#1 : f32, index
}}
"""
SCRIPT = f"""\
@I.ir_module
class Module:
    @T.prim_func
    def main(A: T.Buffer((8, 4), "float32"), S: T.Buffer((8,), "float32")):
        T.func_attr({{"note": "{MARKUP}"}})
        for i, k in T.grid(8, 4):
            with T.block("{MARKUP}"):
                vi, vk = T.axis.remap("SR", [i, k])
                T.reads(A[vi, vk])
                with T.init():
                    S[vi] = T.float32(0)
                S[vi] = S[vi] + A[vi, vk]
"""


def _build_tile_dump():
    dump = json.loads((ROOT / "tests/fixtures/tile/before_splitk.json").read_text())
    [function] = dump["functions"]
    function["func_magicname"] = MARKUP
    next(op for op in function["operations"] if op["opmagic"] == 10012)["op_attr"]["note"] = MARKUP
    return json.dumps(dump)


@pytest.fixture(scope="package")
def graph(server):
    """One user for the package, whose programs the web server shows."""
    with connect_as_new_user() as connected:
        yield connected


@pytest.fixture(scope="package")
def programs(graph, tmp_path_factory):
    """Load the programs, each with the prefix `web-`, and return them by their names without it."""
    directory = tmp_path_factory.mktemp("web")
    chain = "".join(f"  %{index + 1} = arith.negf %{index} : f32\n" for index in range(3000))
    texts = {
        "kernel.mlir": KERNEL,
        "script.py": SCRIPT,
        "tiles.json": _build_tile_dump(),
        "long.mlir": f"func.func @long(%0: f32) -> f32 {{\n{chain}  return %3000 : f32\n}}\n",
    }
    for name, text in texts.items():
        (directory / name).write_text(text)
    paths = {name.partition(".")[0]: directory / name for name in texts}
    paths |= {
        "alias": ROOT / "examples/alias.mlir",
        "branches": ROOT / "examples/matmul.cf.mlir",
        "passes": ROOT / "examples/passes.log",
        "json": ROOT / "tests/fixtures/tir/dyn_matmul_relu.v27.json",
        "tile-passes": ROOT / "examples/tile/splitk",
        "faulty": ROOT / "examples/tile/no_memory_types",
    }
    return {name: graph.load(path, f"web-{name}") for name, path in paths.items()}


@pytest.fixture(scope="package")
def base_url(programs):
    with run_web_server() as url:
        yield url


@pytest.fixture(scope="package")
def browser():
    with launch_chromium() as browser:
        if not browser:
            pytest.skip("Chromium is not installed")
        yield browser


@pytest.fixture
def web_ui(browser, base_url):
    """Yield a new tab. Fail on an uncaught error, a CSP violation, injected markup, or a request to another server."""
    with browser.new_context(viewport={"width": 1440, "height": 860}) as context:
        violations = []

        def check_request(request):
            if not request.url.startswith((base_url, "blob:")):
                violations.append(request.url)

        def check_console_message(message):
            if "Content Security" in message.text:
                violations.append(message.text)

        context.on("request", check_request)
        context.on("weberror", lambda error: violations.append(str(error.error)))
        context.on("console", check_console_message)
        page = context.new_page()
        yield WebUI(page, base_url)
        assert page.locator("img").count() == 0
        assert not violations
