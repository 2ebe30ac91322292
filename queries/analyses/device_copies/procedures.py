"""The procedures and symbol references of CUDA Fortran modules, with the pass's rules for symbol lookup."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from explorer.queries.analyses.module_units import ModuleUnits, fetch_module_units
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit
from explorer.queries.programs.scope import Scope

PROCEDURES = load_query(__package__, "procedures.cypher")
REFERENCES = load_query(__package__, "references.cypher")
HOST_DEVICE = "host_device"
_STRING_ESCAPE = re.compile(rb'\\(?:([0-9A-Fa-f]{2})|([\\"]))')


@dataclass(frozen=True)
class Procedure:
    """A func.func. `kind` is its `cuf.proc_attr`, and `original_name` the symbol in its `cuf.device_copy_of`."""

    unit: Unit
    name: str
    has_body: bool
    kind: str | None
    original_name: str | None
    is_acc_routine: bool
    allocation_policy: str | None

    @property
    def is_device(self) -> bool:
        return self.kind not in (None, "host")


class ReferencingOp(NamedTuple):
    """An op that refers to `symbols`. `is_in_kernel` is true in the body of a `cuf.kernel`."""

    name: str
    line: int
    symbols: list[str]
    callee: str | None
    is_in_kernel: bool


@dataclass(frozen=True)
class FortranModule:
    """One module. `procedures` has its func.func ops at any depth, in source order. Both dicts are keyed by unit id."""

    units: ModuleUnits
    procedures: dict[int, Procedure]
    referencing_ops: dict[int, list[ReferencingOp]]
    has_kernel: bool
    compiler: str | None
    allocation_policy: str | None

    @cached_property
    def top_level_procedures(self) -> dict[str, Procedure]:
        """The procedures directly in the outermost module, by name."""
        procedures = (self.procedures.get(unit.id) for unit in self.units.top_level_units)
        return {procedure.name: procedure for procedure in procedures if procedure}

    def resolve_host_function(self, symbol: str) -> Procedure | None:
        """Return the function that `symbol` names, unless it is a device procedure or an OpenACC routine.

        Upstream looks up only the leaf of `@a::@b`, and always in the outermost module.
        """
        procedure = self.top_level_procedures.get(symbol) or self.top_level_procedures.get(symbol.rpartition("::")[2])
        return None if not procedure or procedure.is_device or procedure.is_acc_routine else procedure


class _ProcedureRow(NamedTuple):
    unit_id: int
    has_body: bool
    kind: str | None
    original_reference: str | None
    is_acc_routine: bool
    allocation_policy: str | None


class _ReferencesRow(NamedTuple):
    unit_id: int
    ops: list[tuple[int, str, int, list[str], str | None]]  # Order, name, line, symbols and callee.
    kernel_op_orders: set[int]
    has_kernel: bool


def fetch_fortran_modules(scope: Scope) -> list[FortranModule]:
    """Return the modules of `scope`, ordered by index."""
    procedure_rows, module_rows = PROCEDURES.fetch_one(
        scope.database,
        tuple[list[_ProcedureRow], list[tuple[int, str | None, str | None]]],
        units=scope.unit_ids,
        modules=[module.element_id for module in scope.modules],
    )
    rows_by_id = {row.unit_id: row for row in procedure_rows}
    module_attributes = {index: (compiler, policy) for index, compiler, policy in module_rows}
    referencing_ops, kernel_unit_ids = {}, set()
    for row in REFERENCES.fetch_value(scope.database, list[_ReferencesRow], units=scope.unit_ids):
        referencing_ops[row.unit_id] = [
            ReferencingOp(name, line, symbols, callee, order in row.kernel_op_orders)
            for order, name, line, symbols, callee in row.ops
        ]
        if row.has_kernel:
            kernel_unit_ids.add(row.unit_id)
    return [
        FortranModule(
            units,
            {unit.id: _build_procedure(unit, rows_by_id[unit.id]) for unit in units.all_units if unit.id in rows_by_id},
            {unit.id: referencing_ops[unit.id] for unit in units.all_units},
            any(unit.id in kernel_unit_ids for unit in units.all_units),
            *module_attributes[units.module_index],
        )
        for units in fetch_module_units(scope)
    ]


def _build_procedure(unit: Unit, row: _ProcedureRow) -> Procedure:
    original_name = row.original_reference and _parse_symbol_reference(row.original_reference)
    return Procedure(
        unit, unit.symbol or "", row.has_body, row.kind, original_name, row.is_acc_routine, row.allocation_policy
    )


def _parse_symbol_reference(reference: str) -> str:
    """Return the unescaped name in `@f` or `@"f"`."""
    if not reference.startswith('@"'):
        return reference.removeprefix("@")
    name = _STRING_ESCAPE.sub(lambda match: match[2] or bytes.fromhex(match[1].decode()), reference[2:-1].encode())
    return name.decode(errors="backslashreplace")
