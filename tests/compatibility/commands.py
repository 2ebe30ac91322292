"""Snapshots of the command line: its syntax, its machine-readable output and its exit statuses."""

import csv
import io
import json
import re
import shlex
from xml.etree import ElementTree

from tests.compatibility.snapshots import SUBSEQUENCE, create_snapshot, read_snapshot

# Each of these runs with `--format json` and with `--format csv`.
# `{pack}` stands for the pack's recorded rule ids, so that a new rule changes no result.
TABULAR_COMMANDS = """
ls examples/passes.log
ls examples/passes.log --all
ls examples/analyses/kernels.mlir
ls examples/tir/lowering.log
ls examples/tile/splitk
stats examples/longest.ttir --function longest
stats examples/passes.log --at before:SCFToControlFlowPass
stats examples/tir/two_matmuls.py
stats examples/tile/splitk --at SplitK
query --in examples/gemm.ttgir -p name=ttg.local_alloc 'MATCH (o:Op {name: $name}) RETURN sum(o.bytes) AS bytes'
slice examples/longest.ttir:46
slice examples/longest.ttir:22 --depth 3
slice examples/audit/rows.mlir:@sum_rows:%row --forward
slice examples/audit/rows.mlir:15 --no-memory --no-control --no-calls --stop-at memref.alloc
slice examples/tir/two_matmuls.py:23 --forward
slice examples/tile/splitk:#10042 --at before:SplitK
path examples/gemm.ttgir:56 81
path examples/attention.ttir:44 83 --avoid math.exp2
path examples/dialects/npu.mlir:%input 4
path examples/tile/splitk:#10030 #10034 --at before:SplitK
loops examples/matmul.scf.mlir
loops examples/matmul.cf.mlir
loops inputs/call_graph.mlir
loops examples/tir/tiled_matmul.py
loops examples/tile/splitk
calls examples/longest.ttir
calls inputs/call_graph.mlir
calls inputs/call_graph.mlir --callers even
calls inputs/call_graph.mlir --callees even
calls inputs/call_graph.mlir --from even
calls inputs/call_graph.mlir --unreachable
calls examples/tir/mlp.py
calls examples/tile/splitk
history examples/passes.log --op scf.for
history examples/passes.log --type tensor<* --function layer
history examples/passes.log --rule examples/rules/large_buffer.cypher --param max_bytes=64
history examples/passes.log --query 'MATCH (o:Loop) RETURN o'
history examples/tir/lowering.log --op tir.*
history examples/tile/splitk --op REDUCE_ACC
diff examples/passes.log --at 9
diff examples/passes.log --at 4 --at 12 --no-ops --exit-code
diff examples/matmul.scf.mlir examples/matmul.scf.mlir --exit-code
diff examples/tir/lowering.log
diff examples/tile/splitk --at SplitK
analyze kernel-fallback examples/analyses/kernels.mlir
analyze kernel-fallback examples/attention.ttir --names _attn_bwd,bmm_kernel
analyze dispatchability examples/analyses/layers.mlir
analyze dispatchability inputs/call_graph.mlir
analyze device-copies examples/analyses/device.mlir
analyze entry examples/tir/two_matmuls.py
analyze entry examples/tir/mlp.py
analyze anchor examples/tir/two_matmuls.py
analyze flops examples/tir/mlp.py
analyze flops examples/tir/mlp.py --size batch=64
analyze flops examples/tir/lowered_matmul.py
analyze process-atomic examples/tile/no_memory_types
analyze process-atomic examples/tile/splitk
analyze process-atomic examples/tile/splitk --at before:SplitK --check post
audit examples/audit/rows.mlir --rules {mlir}
audit examples/attention.ttgir --rules {triton} --budget ttg.convert_layout=1
audit examples/passes.log --rules examples/rules --param max_bytes=64
audit examples/tile/no_memory_types --rules tile/process-atomic
rules examples/rules
"""
REPORT_COMMAND = (
    "audit examples/audit/rows.mlir inputs/call_graph.mlir examples/passes.log examples/dialects/npu.mlir"
    " --rules mlir/use-after-free,mlir/invariant-allocation,mlir/unresolved-symbol,tir/out-of-bounds,examples/rules"
    " --param max_bytes=64 --budget mlir/invariant-allocation=9 --budget memref.copy=1"
)
OTHER_COMMANDS = f"""
query --in examples/audit/rows.mlir 'MATCH p = (o:Op {{line: 15}})-[e:FLOWS_TO]->() RETURN o, e, p' --format json
{REPORT_COMMAND} --format sarif
{REPORT_COMMAND} --format junit
audit inputs/mlir_rules.mlir --rules mlir/double-free --format sarif
audit examples/audit/rows.mlir --rules mlir/use-after-free --format html
audit examples/audit/rows.mlir --config examples/audit/explorer.toml --rules examples/rules --format json
audit examples/audit/rows.mlir --config inputs/project/pyproject.toml --format json
audit examples/audit/rows.mlir --rules mlir/use-after-free --severity mlir/use-after-free=note --format json
audit examples/audit/rows.mlir --rules mlir/invariant-allocation --fail-on error
audit examples/audit/rows.mlir --rules tir/out-of-bounds
audit examples/audit/rows.mlir --rules missing/rule
audit examples/audit/rows.mlir --baseline missing.json
analyze kernel-fallback examples/analyses/kernels.mlir --apply -
analyze dispatchability examples/analyses/layers.mlir --apply -
analyze dispatchability inputs/call_graph.mlir --apply -
analyze device-copies examples/analyses/device.mlir --apply -
analyze flops examples/longest.ttir
analyze process-atomic examples/tile/splitk --at ExpandFunction
slice examples/longest.ttir:46 --format dot
show examples/longest.ttir:kernels.py:67 --context 1
show examples/longest.ttir:9999
stats missing.mlir
stats examples/passes.log --at MissingPass
stats --missing-option
history examples/passes.log
query 'CREATE (n:Written)'
load missing.mlir
rm missing.mlir
--version
"""
COMMANDS = [f"{line} --format {name}" for line in TABULAR_COMMANDS.strip().splitlines() for name in ("json", "csv")]
COMMANDS += OTHER_COMMANDS.strip().splitlines()


def get_rule_ids(pack=None):
    return [rule_id for rule_id, rule in read_snapshot("rules").items() if pack in (None, rule["pack"])]


def capture_command(cli, command):
    """Return the exit status of `command` and, if that is machine-readable, its standard output."""
    command = re.sub(r"\{(mlir|triton)\}", lambda match: ",".join(get_rule_ids(match[1])), command)
    arguments = shlex.split(command)
    result = cli(*arguments)
    snapshot = {"status": result.status}
    if arguments[-2:] == ["--apply", "-"]:
        snapshot["output"] = result.out.splitlines()
    elif "--format" in arguments and (parse_output := PARSERS.get(arguments[-1])):
        snapshot["output"] = parse_output(result.out)
    return snapshot


def parse_json(text):
    return create_snapshot(json.loads(text))


def parse_csv(text):
    header, *rows = list(csv.reader(io.StringIO(text))) or [[]]
    return {"header": {SUBSEQUENCE: header}, "row_count": len(rows)}


def parse_sarif(text):
    def mask_text(entry):
        return {key: "<prose>" if key in ("text", "justification") else value for key, value in entry.items()}

    report = json.loads(text, object_hook=mask_text)
    for run in report["runs"]:
        run["tool"]["driver"]["version"] = "<version>" if run["tool"]["driver"]["version"] else None
    # `create_snapshot` would mask all of a `message` object, and its keys are part of the format.
    return create_snapshot(json.loads(json.dumps(report).replace('"message":', '"message object":')))


def parse_junit(text):
    def convert_element(element):
        children = [convert_element(child) for child in element]
        return {"tag": element.tag, "attributes": create_snapshot(element.attrib), "children": children}

    return convert_element(ElementTree.fromstring(text.encode()))


PARSERS = {"json": parse_json, "csv": parse_csv, "sarif": parse_sarif, "junit": parse_junit}


def capture_lifecycle(cli):
    """Load, list, replace and remove a program that comes from standard input."""
    name = "lifecycle"
    snapshot = {}
    for step, text in [("load", b"x.first"), ("repeat", b"x.first"), ("replace", b"x.second")]:
        result = cli("load", "-", "--name", name, "--format", "json", stdin=b'"%s"() : () -> ()\n' % text)
        snapshot[step] = {"status": result.status, "output": parse_json(result.out)}
    snapshot["ls"] = [create_snapshot(row) for row in cli("ls", "--format", "json").json if row["name"] == name]
    snapshot["ls header"] = parse_csv(cli("ls", "--format", "csv").out)["header"]
    snapshot["load header"] = parse_csv(cli("load", "examples/longest.ttir", "--format", "csv").out)["header"]
    snapshot["rm statuses"] = [cli("rm", name).status, cli("rm", name).status]
    return snapshot


def capture_rules(cli):
    return {rule["id"]: create_snapshot(rule) for rule in cli("rules", "--format", "json").json}


def capture_syntax(cli, *command):
    """Parse the `--help` output of `command` and its subcommands into {command line: arguments and options}."""
    result = cli(*command, "--help")
    assert result.status == 0, result.err
    usage = result.out.partition("\n\n")[0].partition("[OPTIONS]")[2]
    options, required_options = {}, []
    for term, description in _parse_section(result.out, "Options"):
        names = re.findall(r"(?:^|[ ,/])(--?[a-z][\w-]*)", term)
        value = term.rpartition(names[-1])[2].strip()
        option = {"takes_value": bool(value), "same_as": {SUBSEQUENCE: sorted(names)}}
        if choices := re.fullmatch(r"[<\[]([\w-]+(?:\|[\w-]+)+)[>\]]", value):
            option["choices"] = {SUBSEQUENCE: sorted(choices[1].split("|"))}
        annotations = match[1].split("; ") if (match := re.search(r"\[([^\[\]]*)\]$", description)) else []
        for annotation in annotations:
            if annotation.startswith("default: "):
                option["default"] = annotation.removeprefix("default: ")
            elif re.search(r"x[<>]=?\d", annotation):
                option["range"] = annotation
        required_options += names if "required" in annotations else []
        options |= dict.fromkeys(names, option)
    arguments = [
        {"name": word.strip("[]{}."), "required": not word.startswith("["), "variadic": "..." in word}
        for word in usage.split()
    ]
    syntax = {"arguments": dict(enumerate(arguments)), "options": options, "required_options": required_options}
    syntax["required_argument_count"] = sum(argument["required"] for argument in arguments)
    snapshot = {" ".join(["explorer", *command]): syntax}
    for subcommand, _ in _parse_section(result.out, "Commands"):
        snapshot |= capture_syntax(cli, *command, subcommand)
    return snapshot


def _parse_section(help_text, heading):
    """Return the (term, description) pairs under `heading`, with wrapped lines joined."""
    section = help_text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    entries = [re.split(r"\s{2,}", entry.strip(), maxsplit=1) for entry in re.split(r"\n(?=  \S)", section) if entry]
    return [(term, " ".join("".join(description).split())) for term, *description in entries]
