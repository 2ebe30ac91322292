"""Finds the host functions that are reachable from device code, with a shortest path to each."""

from collections.abc import Sequence

from explorer.queries.analyses.device_copies.procedures import FortranModule
from explorer.queries.analyses.device_copies.results import ReferencePath
from explorer.queries.analyses.module_units import MAX_CALL_CHAIN_LENGTH, to_cypher_set
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit
from explorer.queries.programs.scope import Scope

REACHABLE_FUNCTIONS = load_query(__package__, "reachable_functions.cypher")


def find_reachable_host_functions(scope: Scope, modules: Sequence[FortranModule]) -> dict[int, ReferencePath]:
    """Return a path to each reachable host function, by its id, in breadth-first order.

    Neo4j searches from the functions that device code references. The stored edges follow MLIR's symbol tables, and
    upstream's lookup does not, so a nested reference `@a::@b` may name a function that the search missed. The search
    then restarts from that function.
    """
    paths: dict[int, ReferencePath] = {}
    for module in modules:
        # Once a device procedure has a copy, the original is host code.
        superseded_names = {
            procedure.original_name
            for procedure in module.procedures.values()
            if procedure.is_device and procedure.original_name != procedure.name
        }
        for unit in module.units.all_units:
            procedure = module.procedures.get(unit.id)
            is_root = procedure is not None and procedure.is_device and procedure.name not in superseded_names
            _extend_paths(module, unit, paths, kernel_ops_only=not is_root)
    host_functions = {
        procedure.unit.id: (module, procedure)
        for module in modules
        for procedure in module.top_level_procedures.values()
        if module.resolve_host_function(procedure.name)
    }
    visited: set[int] = set()
    while frontier := paths.keys() - visited:
        function_ids = REACHABLE_FUNCTIONS.fetch_value(
            scope.database,
            list[int],
            modules=[module.element_id for module in scope.modules],
            sources=to_cypher_set(frontier),
            host_functions=to_cypher_set(host_functions.keys() - visited),
            **scope.module_range,
        )
        for function_id in function_ids:
            module, procedure = host_functions[function_id]
            if function_id in paths:
                _extend_paths(module, procedure.unit, paths, path_to_unit=paths[function_id])
                visited.add(function_id)
        visited |= frontier
    return paths


def _extend_paths(
    module: FortranModule,
    unit: Unit,
    paths: dict[int, ReferencePath],
    *,
    path_to_unit: ReferencePath | None = None,
    kernel_ops_only: bool = False,
) -> None:
    """Add to `paths` each host function that `unit` references and that has no path yet."""
    unit_name = unit.symbol or unit.op
    for op in module.referencing_ops[unit.id]:
        if kernel_ops_only and not op.is_in_kernel:
            continue
        for symbol in op.symbols:
            if (target := module.resolve_host_function(symbol)) and target.unit.id not in paths:
                prefix = path_to_unit or ReferencePath(
                    unit_name, kernel_ops_only, 0, [unit_name], op.name, unit.file, op.line
                )
                names = [*prefix.path[1 - MAX_CALL_CHAIN_LENGTH :], target.name]
                paths[target.unit.id] = ReferencePath(
                    prefix.root, prefix.from_kernel, prefix.depth + 1, names, op.name, unit.file, op.line
                )
