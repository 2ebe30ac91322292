"""The scope, the start nodes and the boundary nodes of a traversal."""

from collections.abc import Iterable, Sequence

from explorer.queries.cypher.globs import translate_globs
from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.options import Seed
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.node_selectors.resolver import NodeSelection
from explorer.queries.programs.scope import Scope

SEEDS = load_query(__package__, "seeds.cypher")
NODES_BY_NAME = load_query(__package__, "nodes_by_name.cypher")


def narrow_scope(selection: NodeSelection) -> Scope:
    """Return the scope of `selection`, limited to the range of a split file's chunks that holds its nodes."""
    scope = selection.scope
    if len(scope.modules) == 1:
        return scope
    chunk_indices = {selection.units[node.owner].first for node in selection.nodes}
    modules = [module for module in scope.modules if min(chunk_indices) <= module.index <= max(chunk_indices)]
    return Scope(scope.database, scope.program, modules, scope.is_explicit)


def fetch_seeds(selection: NodeSelection, *, forward: bool, memory: bool = True, control: bool = True) -> list[Seed]:
    """Return the nodes that represent `selection` at the start of a forward or a backward traversal.

    With `memory`, a buffer that is selected as a value also stands for its contents.
    """
    scope = selection.scope
    boundary = get_ir_profile(scope.program.ir).declared_boundary
    query = SEEDS.substitute_placeholders(UNION_DECLARED_SEEDS=f"UNION {boundary.seeds}") if boundary else SEEDS
    element_ids = [node.element_id for node in selection.nodes]
    is_named = selection.selector.value is not None
    return query.fetch_all(
        scope.database, Seed, nodes=element_ids, forward=forward, memory=memory, control=control, is_named=is_named
    )


def fetch_nodes_by_op_name(scope: Scope, globs: Sequence[str], exempt_seeds: Iterable[Seed]) -> list[str]:
    """Return the element ids of the ops that match any of `globs`, and of their values, except `exempt_seeds`."""
    if not globs:
        return []
    pattern = translate_globs(globs)
    element_ids = NODES_BY_NAME.fetch_value(scope.database, list[str], units=scope.unit_ids, pattern=pattern)
    return list(set(element_ids) - {seed.element_id for seed in exempt_seeds})
