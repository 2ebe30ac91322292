"""Decides which procedures get a device copy, and which references are redirected to those copies."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, count

from explorer.queries.analyses.device_copies.procedures import (
    HOST_DEVICE,
    FortranModule,
    Procedure,
    fetch_fortran_modules,
)
from explorer.queries.analyses.device_copies.reachability import find_reachable_host_functions
from explorer.queries.analyses.device_copies.results import (
    DeviceCopies,
    DeviceCopy,
    RedirectedReferences,
    ReferencePath,
    ReferenceSite,
)
from explorer.queries.programs.scope import Scope

STATUS_CREATED, STATUS_REUSED, STATUS_NAME_TAKEN = "created", "reused", "name-taken"
_DEFAULT_ALLOCATION_POLICY = (
    "#fir.allocation_policy<stack_arrays = false, small_array_threshold = 1024, total_stack_limit = 4194304>"
)
_STACK_ARRAYS = re.compile(r"\bstack_arrays\s*=\s*\w+")
_FLANG_VERSION = re.compile(r"flang(?:-new)? version (\d{1,9})")
_LAST_FLANG_VERSION_WITHOUT_POLICY = 22


def analyze_device_copies(scope: Scope) -> list[DeviceCopies]:
    """Return the effect of cuf-duplicate-device-func on each module in `scope`."""
    modules = fetch_fortran_modules(scope)
    paths = find_reachable_host_functions(scope, modules)
    return [_build_module_result(module, paths) for module in modules]


def _build_module_result(module: FortranModule, paths: Mapping[int, ReferencePath]) -> DeviceCopies:
    procedures = module.procedures
    paths_by_name = {procedure.name: paths[unit_id] for unit_id, procedure in procedures.items() if unit_id in paths}
    device_names = sorted(procedure.name for procedure in procedures.values() if procedure.is_device)
    copies = _plan_copies(module, paths)
    conflicts = [copy for copy in copies.values() if copy.status == STATUS_NAME_TAKEN]
    result = DeviceCopies(
        module=module.units.module_index,
        device_procedures=device_names,
        called_from_device=sorted(paths_by_name),
        needs_copy=sorted(copy.function for copy in copies.values()),
        error=None,
        message=None,
        taken=sorted(copy.copy for copy in conflicts),
        created=None,
        reused=None,
        redirected=None,
        functions_after=None,
        copies=list(copies.values()),
        reached=dict(sorted(paths_by_name.items())),
        note=_format_note(module, bool(device_names), copies),
        sites=[],
    )
    if conflicts:
        # Upstream stops at the first conflict. It copies host_device procedures first, then others in discovery order.
        conflict = min(conflicts, key=lambda copy: copy.reach.depth if copy.reach else 0)
        message = f"cannot create the device copy of this procedure: the symbol '{conflict.copy}' is already taken"
        return replace(result, error=STATUS_NAME_TAKEN, message=message)
    created_names = {unit_id: copy.copy for unit_id, copy in copies.items() if copy.status == STATUS_CREATED}
    sites, redirected = _plan_redirects(module, {copy.function: copy.copy for copy in result.copies}, created_names)
    top_level_ids = [unit.id for unit in module.units.top_level_units if unit.id in procedures]
    names_after = (name for unit_id in top_level_ids for name in (procedures[unit_id].name, created_names.get(unit_id)))
    return replace(
        result,
        created=sorted(created_names.values()),
        reused=sorted(copy.copy for copy in result.copies if copy.status == STATUS_REUSED),
        redirected=redirected,
        functions_after=[name for name in names_after if name is not None],
        sites=sites,
    )


def _plan_copies(module: FortranModule, paths: Mapping[int, ReferencePath]) -> dict[int, DeviceCopy]:
    """Return the copies in source order, by the id of the original."""
    symbols = {unit.symbol for unit in module.units.top_level_units}
    # Upstream searches only the outermost module for a copy, so it would copy a nested procedure on every run.
    existing_copies = {(procedure.name, procedure.original_name) for procedure in module.procedures.values()}
    copies, name_counts = {}, Counter[str]()
    for unit_id, procedure in module.procedures.items():
        name, unit = procedure.name, procedure.unit
        if procedure.has_body and (procedure.kind == HOST_DEVICE or unit_id in paths):
            default_name = f"{name}.device"
            if (existing := module.top_level_procedures.get(default_name)) is not None:
                copy_name = default_name
                status = STATUS_REUSED if existing.original_name == name else STATUS_NAME_TAKEN
            else:
                # Upstream misses a conflict with any other kind of symbol, and MLIR then appends a number to the name.
                candidates = chain([default_name], (f"{default_name}_{number}" for number in count()))
                copy_name = next(
                    candidate
                    for candidate in candidates
                    if candidate not in symbols or (candidate, name) in existing_copies
                )
                is_nested = module.top_level_procedures.get(name) is not procedure
                is_reused = (copy_name, name) in existing_copies and (is_nested or copy_name in symbols)
                status = STATUS_REUSED if is_reused else STATUS_CREATED
            policy = _derive_allocation_policy(module, procedure) if status == STATUS_CREATED else None
            path = paths.get(unit_id)
            copies[unit_id] = DeviceCopy(name, copy_name, status, unit.file, unit.line, path, policy, name_counts[name])
        name_counts[name] += 1
    return copies


def _derive_allocation_policy(module: FortranModule, procedure: Procedure) -> str | None:
    """Return the `fir.allocation_policy` of the copy of `procedure`, or None if the compiler predates the attribute."""
    inherited_policy = procedure.allocation_policy or module.allocation_policy
    if inherited_policy and _STACK_ARRAYS.search(inherited_policy):
        return _STACK_ARRAYS.sub("stack_arrays = false", inherited_policy)
    version = _FLANG_VERSION.search(module.compiler or "")
    return None if version and int(version[1]) <= _LAST_FLANG_VERSION_WITHOUT_POLICY else _DEFAULT_ALLOCATION_POLICY


def _plan_redirects(
    module: FortranModule, copy_names: Mapping[str, str], created_names: Mapping[int, str]
) -> tuple[list[ReferenceSite], list[RedirectedReferences]]:
    """Return the references to copied procedures in source order, and the counts of those that are redirected.

    `copy_names` has every copy, by the original's name. `created_names` has the new copies, by the original's id.
    """
    sites, redirect_counts = [], Counter[tuple[str, str, str]]()
    for unit in module.units.all_units:
        procedure = module.procedures.get(unit.id)
        is_device_only = procedure is not None and (
            (procedure.is_device and procedure.kind != HOST_DEVICE)
            or (procedure.original_name is not None and copy_names.get(procedure.original_name) == procedure.name)
        )
        for op in module.referencing_ops[unit.id]:
            # Any other op, including `func.call`, causes a copy but keeps its target.
            symbol = op.callee if op.name == "fir.call" else op.symbols[0] if op.name == "fir.address_of" else None
            if symbol is None or symbol not in copy_names:
                continue
            runs_on_device, is_copied = is_device_only or op.is_in_kernel, unit.id in created_names
            sites.append(ReferenceSite(op.name, symbol, copy_names[symbol], runs_on_device, is_copied))
            if runs_on_device:
                redirect_counts[unit.symbol or unit.op, op.name, symbol] += 1
            if is_copied:
                redirect_counts[created_names[unit.id], op.name, symbol] += 1
    return sites, [RedirectedReferences(*key, op_count) for key, op_count in sorted(redirect_counts.items())]


def _format_note(module: FortranModule, has_device_procedures: bool, copies: Mapping[int, DeviceCopy]) -> str | None:
    if not has_device_procedures and not module.has_kernel:
        return "There is no CUDA Fortran device code here: no func.func is a device procedure, and no op a cuf.kernel."
    if any(copy.status == STATUS_CREATED and copy.allocation_policy is None for copy in copies.values()):
        return f"The copies get no fir.allocation_policy, because {module.compiler} would reject it."
    return None
