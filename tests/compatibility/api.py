"""Snapshots of the Python API: signatures and result objects."""

import inspect

import explorer
from tests.compatibility.snapshots import create_snapshot

DOCUMENTED_METHODS = {
    "Graph": "audit close load load_all place program programs py2neo query remove subgraph",
    "Program": "analyze apply audit calls changes diff history loops modules path query reachability show slice stats",
    "Audit": "report",
    "Node": "get",
}
EDGE_QUERY = "MATCH p = (o:Op {line: $line})-[e:FLOWS_TO]->() RETURN o, e, p"
AUDIT_OPTIONS = {
    "at": -1,
    "parameters": {"max_bytes": 64},
    "severity": {"memory/large-buffer": "note"},
    "budgets": {"memref.alloc": 1, "memory/alloc-in-loop": 5},
    "baseline": None,
    "write_baseline": None,
    "fail_on": "error",
    "timeout": 30,
    "settings": False,
}
# Test id: (path under examples/, method of Program, positional arguments, keyword arguments).
CALLS = {
    "modules": ("passes.log", "modules", [], {}),
    "stats": ("longest.ttir", "stats", [], {}),
    "show": ("longest.ttir", "show", [46], {"context": 1}),
    "query": ("audit/rows.mlir", "query", [EDGE_QUERY, {"line": 15}], {}),
    "slice": ("longest.ttir", "slice", [46], {}),
    "path-yes": ("gemm.ttgir", "path", [56, 81], {}),
    "path-no": ("attention.ttir", "path", [44, 83], {"avoid": ["math.exp2"]}),
    "path-unknown": ("dialects/npu.mlir", "path", ["%input", 4], {}),
    "loops-structured": ("matmul.scf.mlir", "loops", [], {}),
    "loops-cycles": ("../inputs/call_graph.mlir", "loops", [], {}),
    "calls": ("../inputs/call_graph.mlir", "calls", [], {}),
    "reachability": ("../inputs/call_graph.mlir", "reachability", [["even"]], {}),
    "history": ("passes.log", "history", [], {"op": "scf.for"}),
    "changes": ("tile/splitk", "changes", [], {"at": "SplitK"}),
    "kernel-fallback": (
        "analyses/kernels.mlir",
        "analyze",
        ["kernel-fallback"],
        {"names": ["flash_varlen_fwd_kernel"]},
    ),
    "dispatchability": ("analyses/layers.mlir", "analyze", ["dispatchability"], {}),
    "device-copies": ("analyses/device.mlir", "analyze", ["device-copies"], {}),
    "entry": ("tir/two_matmuls.py", "analyze", ["entry"], {}),
    "anchor": ("tir/two_matmuls.py", "analyze", ["anchor"], {"sizes": {"n": 256}}),
    "flops": ("tir/mlp.py", "analyze", ["flops"], {"sizes": {"batch": 64}}),
    "process-atomic": ("tile/no_memory_types", "analyze", ["process-atomic"], {"check": "pre"}),
    "apply": ("analyses/device.mlir", "apply", ["device-copies", "applied.mlir"], {}),
    "audit": ("audit/rows.mlir", "audit", ["mlir/use-after-free", "examples/rules"], AUDIT_OPTIONS),
    "audit-pipeline": ("passes.log", "audit", ["examples/rules"], {"parameters": {"max_bytes": 64}}),
}


def capture_call(graph, name):
    path, method, arguments, keywords = CALLS[name]
    program = graph.load(path.removeprefix("../") if path.startswith("../") else f"examples/{path}")
    return create_snapshot(getattr(program, method)(*arguments, **keywords))


def capture_signatures():
    functions = {"connect": explorer.connect, "rules": explorer.rules}
    for class_name, methods in DOCUMENTED_METHODS.items():
        functions |= {f"{class_name}.{name}": getattr(getattr(explorer, class_name), name) for name in methods.split()}
    return {name: _describe_signature(function) for name, function in functions.items()}


def _describe_signature(function):
    """The names of `*arguments` and `**keywords` are invisible to callers. `CALLS` passes the documented keywords."""
    parameters, required = {}, []
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            parameters["*"] = {"index": index}
        elif parameter.kind is not parameter.VAR_KEYWORD and parameter.name != "self":
            description = {"kind": parameter.kind.name}
            if parameter.kind is not parameter.KEYWORD_ONLY:
                description["index"] = index
            if parameter.default is parameter.empty:
                required.append(parameter.name)
            else:
                description["default"] = "<callable>" if callable(parameter.default) else repr(parameter.default)
            parameters[parameter.name] = description
    return {"parameters": parameters, "required": required}
