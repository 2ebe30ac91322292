"""The functions of TIR modules."""

from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

FUNCTIONS = load_query(__package__, "functions.cypher")


class TIRFunction(NamedTuple):
    """A PrimFunc or a Relax function.

    `entry_attribute` is `is_entry_func` in the function's `namespace`, and `foreign_entry_attribute` is the same
    attribute in the namespace of other TVM versions. An attribute may have any type, and is None if it is absent.
    """

    id: int
    name: str
    is_prim_func: bool
    namespace: str
    file: str
    line: int | None
    entry_attribute: Any
    foreign_entry_attribute: Any
    estimated_flops: Any
    tvm_version: Any


def fetch_tir_functions(scope: Scope) -> dict[int, list[TIRFunction]]:
    """Return the functions of each module in `scope`, by its index, in the order that TVM has after parsing it."""
    module_ids = [module.element_id for module in scope.modules]
    rows = FUNCTIONS.fetch_all(scope.database, tuple[int, list[int], list[TIRFunction]], modules=module_ids)
    functions_by_module = {}
    for module_index, unit_ids, functions in rows:
        functions_by_id = {function.id: function for function in functions}
        functions_by_module[module_index] = [functions_by_id[unit_id] for unit_id in unit_ids]
    return functions_by_module


def filter_prim_funcs(functions: list[TIRFunction]) -> list[TIRFunction]:
    return [function for function in functions if function.is_prim_func]
