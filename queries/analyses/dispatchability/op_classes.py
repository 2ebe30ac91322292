"""The op classes of upstream's analysis, under both their 2020 names and their current names."""

FUNCTION_OPS = ("func.func", "util.func", "builtin.func", "std.func")
_HLO_DIALECTS = ("xla_hlo", "mhlo", "stablehlo")
_FORMER_STD_DIALECTS = ("func", "arith", "math", "complex", "cf", "tensor", "memref", "bufferization")

# Parameters of blocking_ops.cypher.
OP_CLASSES = {
    "supported_dialects": ["std", *_FORMER_STD_DIALECTS, *_HLO_DIALECTS, "flow", "shapex"],
    # Only the `util` ops that replaced an op of a supported dialect.
    "supported_ops": [
        "util.call",
        "util.return",
        "util.global.address",
        "util.global.load",
        "util.global.load.indirect",
        "util.global.store",
        "util.global.store.indirect",
    ],
    "call_ops": ["func.call", "util.call", "std.call"],
    # `dot_general` is not on upstream's list.
    "unfusable_ops": [
        f"{dialect}.{name}" for dialect in _HLO_DIALECTS for name in ("dot", "convolution", "reduce", "reduce_window")
    ],
    # The dialect data gives these ops no effects, but the only dispatchable buffer ops are sizes, casts and views.
    "impure_ops": [
        "memref.assume_alignment",
        "memref.distinct_objects",
        "memref.extract_aligned_pointer_as_index",
        "memref.get_global",
        "bufferization.materialize_in_destination",
    ],
}
