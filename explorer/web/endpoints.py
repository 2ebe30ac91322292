"""The JSON endpoints of the web UI. All are read-only, and the protocol is internal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from explorer.analyses.registry import get_analysis, list_analyses
from explorer.browse.module_view import ModuleView, build_query_result_view
from explorer.queries.cookbook.recipes import load_recipes
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import ALL_MODULES
from explorer.source.document import UnitSpan
from explorer.web.program_cache import ProgramCache
from explorer.web.request_types import (
    AnalysisRequest,
    CallGraphRequest,
    CancellationRequest,
    CFGRequest,
    EmptyRequest,
    HistoryRequest,
    ModuleRequest,
    NeighborhoodRequest,
    NodeDetailsRequest,
    NodeLookupRequest,
    ProgramRequest,
    QueryRequest,
    RowsRequest,
    SelectorRequest,
    SliceRequest,
    TextSearchRequest,
    TileGraphRequest,
)
from explorer.web.serialization import serialize_query_value

_MAX_QUERY_ROWS = 5000
_MAX_LINE_CHARACTERS = 200_000
_MAX_OP_CHANGES = 2000
_MAX_FINDINGS = 500

RequestType = TypeVar("RequestType", bound=EmptyRequest)
ModuleRequestType = TypeVar("ModuleRequestType", bound=ModuleRequest)


@dataclass(frozen=True)
class Endpoint(Generic[RequestType]):
    """`handler` returns the response body, as a value that `encode_response` accepts."""

    request_type: type[RequestType]
    handler: Callable[[ProgramCache, RequestType], object]

    def handle_request(self, cache: ProgramCache, body: bytes) -> object:
        """Decode `body` and call the handler. Raises `msgspec.DecodeError` if `body` is not a `request_type`."""
        return self.handler(cache, msgspec.json.decode(body, type=self.request_type))


def _create_view_endpoint(
    request_type: type[ModuleRequestType], handler: Callable[[ModuleView, ModuleRequestType], object]
) -> Endpoint[ModuleRequestType]:
    """Return an endpoint that passes the requested module's view to `handler`."""

    def call_handler(cache: ProgramCache, request: ModuleRequestType) -> object:
        with cache.open_module_view(request.program_id, request.module_index) as view:
            return handler(view, request)

    return Endpoint(request_type, call_handler)


def _list_programs(cache: ProgramCache, request: EmptyRequest) -> object:
    """Return the current user's programs and then the others, each group newest first."""
    programs = sorted(cache.graph.programs(), key=lambda program: (not program.context.is_owned, -program.info.id))
    return [
        {**vars(program.info), "label": program.label, "capabilities": _get_capabilities(program.info.ir)}
        for program in programs
    ]


def _get_capabilities(ir_name: str) -> dict[str, bool]:
    """Return the boolean fields of the IR's profile, such as `has_cfg`."""
    return {name: value for name, value in vars(get_ir_profile(ir_name)).items() if isinstance(value, bool)}


def _list_modules(cache: ProgramCache, request: ProgramRequest) -> object:
    """Return an array for each module rather than an object, because a log can have thousands of them."""
    modules = cache.get_program(request.program_id).modules()
    return [[module.pass_, module.when, module.target, module.changed, module.side] for module in modules]


def _get_outline(view: ModuleView, request: ModuleRequest) -> object:
    spans = view.document.unit_spans.values()
    return {
        "row_count": view.document.row_count,
        "has_lines": not any(span.orders for span in spans),
        "units": [_serialize_unit_span(span, view.scope.program.pipeline) for span in spans],
        "module": view.scope.modules[-1],
    }


def _serialize_unit_span(span: UnitSpan, is_pipeline: bool) -> dict[str, object]:
    """`is_new` marks an innermost unit whose version first appears in this dump."""
    entry, unit = span.entry, span.entry.unit
    return {
        "key": str(entry.key),
        "name": unit.symbol,
        "op": unit.op,
        "is_function": unit.is_function,
        "is_declaration": entry.is_declaration,
        "op_count": entry.op_count,
        "is_new": is_pipeline and unit.first == span.module and not entry.children,
        "line": unit.line,
        "depth": span.depth,
        "row": span.rows.start,
        "row_count": len(span.rows),
    }


def _fetch_rows(view: ModuleView, request: RowsRequest) -> object:
    """Return each row's line number, its truncated text, and the length of its full text."""
    rows = view.document.fetch_rows(request.first_row, request.first_row + request.row_count)
    return [[line, text[:_MAX_LINE_CHARACTERS], len(text)] for line, text in rows]


def _search_text(view: ModuleView, request: TextSearchRequest) -> object:
    return view.document.search_text(request.text, request.current_row, backward=request.backward)


def _find_node(view: ModuleView, request: NodeLookupRequest) -> object:
    return view.find_node(request.row, request.identifier)


def _resolve_selector(view: ModuleView, request: SelectorRequest) -> object:
    return view.resolve_selector(request.selector)


def _fetch_node_details(view: ModuleView, request: NodeDetailsRequest) -> object:
    return view.fetch_details(request.key)


def _compute_slice(view: ModuleView, request: SliceRequest) -> object:
    return view.compute_slice(
        request.key, forward=request.forward, depth=request.depth, assume_noalias=request.assume_noalias
    )


def _build_neighborhood(view: ModuleView, request: NeighborhoodRequest) -> object:
    return view.build_neighborhood(request.expanded_keys)


def _build_cfg(view: ModuleView, request: CFGRequest) -> object:
    return view.build_cfg(request.unit_key)


def _build_call_graph(view: ModuleView, request: CallGraphRequest) -> object:
    return view.build_call_graph(request.center_key)


def _build_tile_graph(view: ModuleView, request: TileGraphRequest) -> object:
    return view.build_tile_graph(request.unit_key, request.subgraph_index)


def _fetch_completions(view: ModuleView, request: ModuleRequest) -> object:
    return {**vars(view.fetch_completions()), "recipes": load_recipes()}


def _compute_history(cache: ProgramCache, request: HistoryRequest) -> object:
    pattern = request.pattern.replace(",", " ").split() if request.subject == "op" else request.pattern
    arguments: dict[str, Any] = {request.subject: pattern}
    return cache.get_program(request.program_id).history(**arguments)


def _compute_changes(cache: ProgramCache, request: ModuleRequest) -> object:
    """Return the pass's diff with at most `_MAX_OP_CHANGES` ops in total, and each unit's full `op_count`."""
    diff = cache.get_program(request.program_id).changes(at=request.module_index)
    units, remaining_count = [], _MAX_OP_CHANGES
    for unit in diff.units:
        units.append({**vars(unit), "ops": unit.ops[:remaining_count], "op_count": len(unit.ops)})
        remaining_count = max(remaining_count - len(unit.ops), 0)
    return {**vars(diff), "units": units}


def _list_applicable_analyses(cache: ProgramCache, request: ProgramRequest) -> object:
    ir_name = cache.get_program(request.program_id).info.ir
    return [spec.name for spec in list_analyses() if ir_name in spec.irs]


def _build_analysis_report(cache: ProgramCache, request: AnalysisRequest) -> object:
    results = cache.get_program(request.program_id).analyze(request.name, at=request.module_index)
    return get_analysis(request.name).build_report(results)


def _run_audit(cache: ProgramCache, request: ModuleRequest) -> object:
    """Run the rules of the settings file. A request cannot select rules, because a rule's name may be a path."""
    audit = cache.get_program(request.program_id).audit(at=request.module_index)
    return {
        "findings": audit.findings[:_MAX_FINDINGS],
        "unknown": audit.unknown[:_MAX_FINDINGS],
        "finding_count": len(audit),
        "accepted_count": len(audit.accepted),
        "outcomes": audit.outcomes,
        "notes": audit.notes,
    }


def _run_query(cache: ProgramCache, request: QueryRequest) -> object:
    """Return the first `_MAX_QUERY_ROWS` rows and, unless rows were omitted, the graph view of their nodes."""
    if request.query_scope == "database":
        result = cache.graph.query(request.cypher, ticket=request.query_id)
    else:
        module_selector = ALL_MODULES if request.query_scope == "passes" else request.module_index
        program = cache.get_program(request.program_id)
        result = program.query(request.cypher, at=module_selector, ticket=request.query_id)
    element_ids: dict[str, None] = {}
    rows = [serialize_query_value(list(row.values()), element_ids) for row in result.rows[:_MAX_QUERY_ROWS]]
    has_graph = element_ids and len(rows) == len(result)
    graph = build_query_result_view(cache.graph.context, list(element_ids)) if has_graph else None
    return {**vars(result), "rows": rows, "row_count": len(result), "graph": graph}


def _cancel_query(cache: ProgramCache, request: CancellationRequest) -> None:
    cache.graph.cancel(request.query_id)


# Each key is a route below `api/`.
ENDPOINTS: dict[str, Endpoint[Any]] = {
    "programs": Endpoint(EmptyRequest, _list_programs),
    "modules": Endpoint(ProgramRequest, _list_modules),
    "outline": _create_view_endpoint(ModuleRequest, _get_outline),
    "rows": _create_view_endpoint(RowsRequest, _fetch_rows),
    "text-search": _create_view_endpoint(TextSearchRequest, _search_text),
    "node-lookup": _create_view_endpoint(NodeLookupRequest, _find_node),
    "selector-matches": _create_view_endpoint(SelectorRequest, _resolve_selector),
    "node-details": _create_view_endpoint(NodeDetailsRequest, _fetch_node_details),
    "slice": _create_view_endpoint(SliceRequest, _compute_slice),
    "neighborhood": _create_view_endpoint(NeighborhoodRequest, _build_neighborhood),
    "cfg": _create_view_endpoint(CFGRequest, _build_cfg),
    "call-graph": _create_view_endpoint(CallGraphRequest, _build_call_graph),
    "tile-graph": _create_view_endpoint(TileGraphRequest, _build_tile_graph),
    "completions": _create_view_endpoint(ModuleRequest, _fetch_completions),
    "history": Endpoint(HistoryRequest, _compute_history),
    "changes": Endpoint(ModuleRequest, _compute_changes),
    "analyses": Endpoint(ProgramRequest, _list_applicable_analyses),
    "analysis-report": Endpoint(AnalysisRequest, _build_analysis_report),
    "audit": Endpoint(ModuleRequest, _run_audit),
    "query": Endpoint(QueryRequest, _run_query),
    "query-cancellation": Endpoint(CancellationRequest, _cancel_query),
}
