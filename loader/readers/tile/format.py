"""The schema of a dump. Field names are PyPTO's JSON keys, and undeclared keys are ignored."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Int64Tuple = tuple[Int64, ...]
Shape = Annotated[Int64Tuple, Meta(max_length=64)]
ScalarArray = tuple[int | str, ...]  # A symbolic scalar in prefix order.

TILE_GRAPH, ROOT_GRAPH, LEAF_GRAPH = 1, 2, 3
_GRAPH_TYPES = ("tensor", "tile", "root", "leaf", "leaf-vf", "entry")
_FUNCTION_TYPES = ("eager", "static", "dynamic", "loop", "loop-path", "invalid")
_UNKNOWN_MEMORY_SPACE = 23
_MEMORY_SPACES = (
    *("UB", "L1", "L0A", "L0B", "L0C", "FIX", "FIX_QUANT_PRE", "FIX_RELU_PRE", "FIX_RELU_POST", "FIX_QUANT_POST"),
    *("FIX_ELT_ANTIQ", "FIX_MTE2_ANTIQ", "BT", "L2", "L3", "DEVICE_DDR", "HOST1", "FAR1", "FAR2", "WORKSPACE"),
    *("VECTOR_REG", "L0AMX", "L0BMX"),
)
# Ordered by enum value. The element size is None where the name does not determine it.
BITS_BY_DATA_TYPE: dict[str, int | None] = {
    "INT4": 4,
    "INT8": 8,
    "INT16": 16,
    "INT32": 32,
    "INT64": 64,
    "FP8": 8,
    "FP16": 16,
    "FP32": 32,
    "BF16": 16,
    "HF4": 4,
    "HF8": 8,
    "UINT8": 8,
    "UINT16": 16,
    "UINT32": 32,
    "UINT64": 64,
    "BOOL": 8,
    "DOUBLE": 64,
    "FP8E4M3": 8,
    "FP8E5M2": 8,
    "FP8E8M0": 8,
    "FP4_E2M1X2": None,
    "FP4_E1M2X2": None,
    "FP4_E2M1": 4,
    "FP4_E1M2": 4,
}
_DATA_TYPES = tuple(BITS_BY_DATA_TYPE)


class RawTensorRecord(Struct):
    rawmagic: Int64
    rawshape: Shape
    datatype: Int64
    format: Int64 = 0
    symbol: str = ""
    actual_rawmagic: Int64 | None = None
    ori_rawshape: Int64Tuple = ()


class MemoryTypeRecord(Struct, frozen=True):
    asis: Int64 | None = None
    tobe: Int64 | None = None


class TensorRecord(Struct):
    magic: Int64
    rawtensor: Int64
    shape: Shape
    offset: Int64Tuple = ()
    validshape: Int64Tuple = ()
    dynvalidshape: tuple[ScalarArray, ...] = ()
    dynoffset: tuple[ScalarArray, ...] = ()
    mem_type: MemoryTypeRecord | None = None
    mem_range: Int64Tuple = (0, 0)
    mem_id: Int64 = -1
    life_range: Int64Tuple = (-1, -1)
    need_alloc: bool = False
    storage: dict[str, Any] | None = None
    subgraph_boundary: bool | None = None
    subgraphid: Int64 = -1


class LabelRecord(Struct):
    label: str = ""


class TileShapeRecord(Struct, frozen=True):
    vec: Int64Tuple = ()
    cube: Int64Tuple = ()


class OpRecord(Struct):
    opmagic: Int64
    opcode: Annotated[str, Meta(min_length=1, max_length=256)]
    ioperands: Int64Tuple
    ooperands: Int64Tuple
    subgraphid: Int64 = -1
    attr: Any = None
    op_attr: dict[str, Any] | None = None
    calleehash: str | int | None = None
    file: str = ""
    line: Int64 = 0
    semantic_label: LabelRecord | None = None
    latency: Int64 | None = None
    tile: TileShapeRecord | None = None
    sync_queue: dict[str, Any] | None = None
    in_param_loc: Int64Tuple = ()
    out_param_loc: Int64Tuple = ()
    itokens: tuple[Any, ...] | None = None
    otokens: tuple[Any, ...] | None = None
    mix_subgraph_core: Any = field(default=None, name="mixSubgraphCore")


class LoopRecord(Struct):
    """The bounds of a loop function. `paths` pairs each call's magic with the conditions under which it executes."""

    itername: str = ""
    begin: ScalarArray = ()
    end: ScalarArray = ()
    step: ScalarArray = ()
    unroll: Int64 = field(default=1, name="unrollTimes")
    paths: tuple[tuple[int, tuple[tuple[ScalarArray, bool], ...] | None], ...] | None = None


class FunctionRecord(Struct):
    funcmagic: Int64
    func_magicname: Annotated[str, Meta(min_length=1, max_length=2000)]
    graphtype: Int64
    incasts: tuple[tuple[Int64, Int64Tuple], ...]
    outcasts: tuple[tuple[Int64, Int64Tuple], ...]
    operations: list[OpRecord]
    tensors: list[TensorRecord]
    rawtensors: list[RawTensorRecord]
    rawname: str = ""
    hash: str | int = ""
    functype: Int64 = 5
    parent_funcmagic: Int64 | None = None
    root_func_magic: Int64 | None = None
    programs: Int64Tuple = ()
    subgraphs: Int64 = field(default=0, name="_total_subgraph_count")
    dynamic: LoopRecord | None = None
    file: str = ""
    line: Int64 = 0
    topo: dict[str, Any] | None = None


class DumpRecord(Struct):
    functions: list[FunctionRecord]


def get_memory_space_name(code: int | None) -> str | None:
    """Return the name of a memory space, or None if `code` is None or PyPTO's value for an unknown space."""
    return None if code is None or code == _UNKNOWN_MEMORY_SPACE else _get_enum_name(_MEMORY_SPACES, code, "MEM_")


def get_data_type_name(code: int) -> str:
    return _get_enum_name(_DATA_TYPES, code, "DT_")


def get_graph_type_name(code: int) -> str:
    return _get_enum_name(_GRAPH_TYPES, code, "graph-")


def get_function_type_name(code: int) -> str:
    return _get_enum_name(_FUNCTION_TYPES, code, "type-")


def _get_enum_name(names: tuple[str, ...], code: int, fallback_prefix: str) -> str:
    """Return `names[code]`, or a generated name for an enum value that a later PyPTO release added."""
    return names[code] if 0 <= code < len(names) else f"{fallback_prefix}{code}"
