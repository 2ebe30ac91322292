"""The selection of a reader, and the registration of a new one."""

import subprocess
import sys
from dataclasses import replace

import pytest

from explorer.core.files import InputFile
from explorer.core.ir import IRS
from explorer.loader.inputs import discover_inputs
from explorer.loader.readers.registry import detect_file_ir, get_reader, is_ir_file
from tests.support.paths import EXAMPLES

MLIR = "module {}\n"
MLIR_LOG = f"// -----// IR Dump After CSE (cse) //----- //\n{MLIR}"
SCRIPT = "@T.prim_func\ndef main():\n    pass\n"
TILE_DUMP = '{"entryhash": "1", "functions": []}'
TOY_LOG = "== after parse\ntoy.add\ntoy.dead\nend\n== after dce\ntoy.add\nend\n"
DETECTION_SCRIPT = """
import sys
from pathlib import Path
from explorer.core.files import list_files
from explorer.loader.readers import registry

files = list_files(Path(sys.argv[1]), "examples")
registry.detect_directory_ir(files)
for file in filter(registry.is_ir_file, files):
    registry.detect_file_ir(file)
print(*(name for name in sys.modules if name.startswith("explorer.loader.readers.") and name.count(".") > 3))
"""


@pytest.fixture
def toy_ir(monkeypatch):
    spec = replace(IRS["mlir"], name="toy", display_name="Toy", reader_module="tests.support.toy_reader")
    monkeypatch.setitem(IRS, "toy", spec)


@pytest.mark.parametrize(
    ("name", "text", "expected_ir", "is_loaded_by_scan"),
    [
        pytest.param("a.mlir", MLIR, "mlir", True, id="mlir"),
        pytest.param("a.log", MLIR_LOG, "mlir", True, id="mlir-log"),
        pytest.param("a.log", MLIR, "mlir", False, id="log-without-header"),
        pytest.param("README", "prose", "mlir", False, id="fallback"),
        pytest.param("a.py", SCRIPT, "tir", True, id="script"),
        pytest.param("a.py", "print(1)", "tir", False, id="other-python"),
        pytest.param("a.json", '{"root_index": 1}', "tir", True, id="tvm-json"),
        pytest.param("a.json", '{"version": 1}', "tir", False, id="other-json"),
        pytest.param("stdin", SCRIPT, "tir", False, id="script-without-suffix"),
        pytest.param("a.txt", "\n" * 2**20 + SCRIPT, "tir", False, id="decorator-after-head"),
        pytest.param("a.mlir", SCRIPT, "tir", True, id="script-overrides-mlir-suffix"),
        pytest.param("a.out", MLIR_LOG + SCRIPT, "tir", True, id="script-overrides-mlir-header"),
        pytest.param("a.json", TILE_DUMP, "tile", True, id="tile"),
        pytest.param("a.py", TILE_DUMP, "tile", False, id="tile-overrides-python-suffix"),
        pytest.param("a.json", '{"entryhash": "1"}', "tile", False, id="tile-key-without-functions"),
        pytest.param("a.json", '{"entryhash": "1", "type_key": "x"}', "tile", True, id="tile-overrides-tvm-key"),
        pytest.param("After_001_SplitK_main.json", "", "tile", True, id="empty-tile-dump"),
    ],
)
def test_detection_selects_reader(name, text, expected_ir, is_loaded_by_scan):
    file = InputFile(name, name, text.encode())
    assert (detect_file_ir(file), is_ir_file(file)) == (expected_ir, is_loaded_by_scan)


@pytest.mark.parametrize(("name", "expected"), [("a.mlir", True), ("a.ttir.xz", True), ("weights.bin", False)])
def test_scan_does_not_open_file_when_suffix_decides(tmp_path, name, expected):
    assert is_ir_file(InputFile(name, name, tmp_path / "missing")) is expected


@pytest.mark.parametrize("name", ["a.py", "a.json", "a.log", "a.txt", "a.out"])
def test_scan_reads_only_file_head(name):
    # Reading the full text of a binary file would raise InputError.
    assert not is_ir_file(InputFile(name, name, bytes(100)))


def test_detection_imports_no_parser():
    output = subprocess.check_output([sys.executable, "-c", DETECTION_SCRIPT, EXAMPLES], text=True)
    assert {name.rpartition(".")[2] for name in output.split()} == {"reader", "detection", "dump_directory"}


@pytest.mark.parametrize(("ir", "expected"), [("mlir", "x.a"), ("tir", "x.a loc(#l)"), ("tile", "x.a loc(#l)")])
def test_strip_locations_affects_only_mlir(ir, expected):
    assert get_reader(ir).strip_locations("x.a loc(#l)") == expected


@pytest.mark.parametrize("name", ["a.toy", "a.toy.json"])
def test_registered_reader_loads_file(toy_ir, graph, load_text, name):
    program = load_text(TOY_LOG, name)
    try:
        assert (program.info.ir, [module.pass_ for module in program.modules()]) == ("toy", ["parse", "dce"])
        assert [row["name"] for row in program.query("MATCH (op:Op) RETURN op.name AS name", at=1)] == ["toy.add"]
    finally:
        graph.remove(program.name)


def test_registered_reader_takes_part_in_directory_scan(toy_ir, write_file, tmp_path):
    for name in ("a.toy", "b.mlir", "dumps/0.toydump", "dumps/1.toydump", "notes.md"):
        write_file(TOY_LOG, name)
    detected = [(program_input.path.name, program_input.directory_ir) for program_input in discover_inputs(tmp_path)]
    assert detected == [("a.toy", None), ("b.mlir", None), ("dumps", "toy")]
