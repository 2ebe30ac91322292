"""Loading and analyzing an LLM's TIR. The baseline is the time that TVM 0.27 takes to parse it."""

from benchmarks.harness import Harness

_PARSE_SCRIPT_CODE = """
import sys, typing, tvm
from tvm.script import ir, relax, tirx
names = {"I": ir, "T": tirx, "R": relax, "TypeVar": typing.TypeVar}
text = open(sys.argv[1]).read()
sizes, start, module = text.partition("@I.ir_module")
exec(sizes, names)
tvm.script.from_source(start + module, names)
"""
_PARSE_JSON_CODE = "import sys, tvm, tvm.relax; tvm.ir.load_json(open(sys.argv[1]).read())"


def run_benchmarks(harness: Harness) -> None:
    script = harness.prepare_input("tir/large_llm.v27.py.xz")
    json_file = harness.prepare_input("tir/large_llm.v27.json.xz")
    python = harness.find_python("tvm")
    result = harness.time_explorer("analyze", "anchor", script, setup=lambda: harness.remove_programs(script))
    baseline = harness.time_command(python, "-c", _PARSE_SCRIPT_CODE, script, run_count=1)
    harness.record_result(
        "An LLM's script (686 functions), from file to `analyze anchor`", result, "TVM reads it", baseline
    )
    baseline = harness.time_command(python, "-c", _PARSE_JSON_CODE, json_file)
    for name in ("entry", "anchor", "flops"):
        result = harness.time_explorer("analyze", name, script)
        harness.record_result(f"`analyze {name}` once it is loaded", result, "TVM reads its JSON", baseline)
    harness.remove_programs(script)
    harness.record_result("`load` its JSON", harness.time_load(json_file), "TVM reads it", baseline)
    harness.remove_programs(json_file)
    directory = harness.prepare_input("tir/passes.v27")
    harness.record_result("`load` a DumpIR directory of 95 passes", harness.time_load(directory))
    harness.remove_programs(directory)
