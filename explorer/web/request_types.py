"""The JSON request bodies of the endpoints. Decoding rejects unknown fields and values that are out of range."""

from typing import Annotated, Literal

import msgspec

_MAX_ROWS_PER_REQUEST = 5000
_MAX_SLICE_DEPTH = 1000

NonNegativeInt = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class EmptyRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A request without fields, and the base class of the others."""


class ProgramRequest(EmptyRequest):
    program_id: NonNegativeInt


class ModuleRequest(ProgramRequest, kw_only=True):
    """Without `module_index`, the scope is a pipeline's last module, or all chunks of a split file."""

    module_index: NonNegativeInt | None = None


class RowsRequest(ModuleRequest):
    first_row: NonNegativeInt
    row_count: Annotated[int, msgspec.Meta(ge=0, le=_MAX_ROWS_PER_REQUEST)]


class TextSearchRequest(ModuleRequest):
    text: str
    current_row: NonNegativeInt
    backward: bool = False


class NodeLookupRequest(ModuleRequest):
    row: NonNegativeInt
    identifier: str | None = None


class SelectorRequest(ModuleRequest):
    selector: str


class NodeDetailsRequest(ModuleRequest):
    key: str


class SliceRequest(ModuleRequest):
    key: str
    forward: bool = False
    depth: Annotated[int, msgspec.Meta(ge=1, le=_MAX_SLICE_DEPTH)] | None = None
    assume_noalias: bool = False


class NeighborhoodRequest(ModuleRequest):
    expanded_keys: list[str]


class CFGRequest(ModuleRequest):
    unit_key: str


class CallGraphRequest(ModuleRequest):
    center_key: str | None = None


class TileGraphRequest(ModuleRequest):
    unit_key: str
    subgraph_index: NonNegativeInt | None = None


class HistoryRequest(ProgramRequest):
    """According to `subject`, `pattern` is globs of op names, a glob of types, or a Cypher query."""

    subject: Literal["op", "type", "query"]
    pattern: str


class AnalysisRequest(ModuleRequest):
    name: str


class QueryRequest(ModuleRequest):
    """`query_scope` is one module, all modules of the program, or all programs. `query_id` allows cancellation."""

    cypher: str
    query_scope: Literal["module", "passes", "database"] = "module"
    query_id: str | None = None


class CancellationRequest(EmptyRequest):
    query_id: Annotated[str, msgspec.Meta(min_length=1)]
