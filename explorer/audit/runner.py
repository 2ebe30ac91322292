"""Running an audit: settings, baseline, rules and budgets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from explorer.audit.baseline import (
    BASELINE_FORMAT,
    Baseline,
    ProgramRecord,
    accept_findings,
    get_program_key,
    read_baseline,
    write_baseline,
)
from explorer.audit.budgets import create_budget_finding, evaluate_budgets, resolve_limits
from explorer.audit.options import AuditOptions
from explorer.audit.results import AuditResult
from explorer.audit.rule_executor import RuleExecutor
from explorer.audit.rule_selection import RuleSelection, load_user_rules, select_rules
from explorer.audit.settings import AuditSettings, read_settings
from explorer.context.program_context import ProgramContext
from explorer.core.errors import QuestionError
from explorer.core.paths import StrPath
from explorer.queries.rules.catalog import load_builtin_rules

_OVERRIDABLE_SETTINGS = ("parameters", "severity", "budgets", "fail_on", "timeout")


def run_audit(
    programs: Sequence[ProgramContext], rule_names: Sequence[StrPath], **options: Unpack[AuditOptions]
) -> AuditResult:
    """Audit `programs` with one result and one baseline. Without `rule_names`, the settings select the rules."""
    if unknown_keys := options.keys() - AuditOptions.__annotations__.keys():
        raise TypeError(f"audit() has no option {min(unknown_keys)!r}")
    if not programs:
        raise QuestionError("Expected at least one program to audit; got none.")
    file_settings = _read_file_settings(options.get("settings"))
    input_baseline, output_baseline = options.get("baseline"), options.get("write_baseline")
    settings = file_settings.apply_overrides(
        rules=[os.fspath(name) for name in rule_names] or None,
        baseline=input_baseline and os.fspath(input_baseline),
        **{name: options.get(name) for name in _OVERRIDABLE_SETTINGS},
    )
    baseline_path = os.fspath(output_baseline) if output_baseline else settings.baseline or ""
    baseline = _read_existing_baseline(baseline_path, is_output=bool(output_baseline))
    programs = list({program.info.id: program for program in programs}.values())
    keys = {program.label: get_program_key(program.info, baseline_path) for program in programs}
    audited_keys = set(keys.values())
    records = {label: baseline.find_records(key, audited_keys) for label, key in keys.items()}
    selection = _select_rules(programs, settings, file_settings)
    result = _audit_programs(programs, selection, settings, records, options)
    if not output_baseline or not result.examined:
        return result
    write_baseline(result, keys, baseline_path)
    # An exceeded budget has no node and no baseline entry, so it remains a finding.
    recorded = [replace(finding, accepted="baseline") for finding in result if finding.element_id]
    remaining = [finding for finding in result if not finding.element_id]
    return replace(result, findings=remaining, accepted=[*result.accepted, *recorded])


def _read_file_settings(source: StrPath | bool | None) -> AuditSettings:
    return AuditSettings() if source is False else read_settings(None if source is True else source)


def _read_existing_baseline(path: str, *, is_output: bool) -> Baseline:
    # An output file is read too, so that a newer format or an unrelated file is never overwritten.
    is_new = not path or (is_output and not (Path(path).is_file() and Path(path).stat().st_size))
    return Baseline(BASELINE_FORMAT) if is_new else read_baseline(path)


def _select_rules(
    programs: Sequence[ProgramContext], settings: AuditSettings, file_settings: AuditSettings
) -> RuleSelection:
    graph, user_rules = programs[0].graph, load_user_rules(file_settings)
    with graph.translate_errors():
        selection = select_rules(graph.database, settings, {program.info.ir for program in programs}, user_rules)
    selected_ids = {configured_rule.rule.id for configured_rule in selection.rules}
    for name in settings.budgets:
        is_unselected_rule = "/" in name and name not in selected_ids
        if is_unselected_rule and all(rule.id != name for rule in [*load_builtin_rules(), *user_rules]):
            raise QuestionError(f"A budget is set for the unknown rule {name}. `explorer rules` lists the rules.")
    return selection


def _audit_programs(
    programs: Sequence[ProgramContext],
    selection: RuleSelection,
    settings: AuditSettings,
    records_by_label: Mapping[str, list[ProgramRecord]],
    options: AuditOptions,
) -> AuditResult:
    report_progress = programs[0].graph.progress
    labels = [program.label for program in programs]
    result = AuditResult([], [], [], [], [], [], labels, settings.fail_on, notes=selection.notes)
    fixed_count = 0
    for completed_count, program in enumerate(programs):
        report_progress("Auditing", completed_count, len(programs))
        label, records = program.label, records_by_label[program.label]
        limits = resolve_limits(label, settings.budgets, records, is_recording=bool(options.get("write_baseline")))
        with program.open_scope(options.get("at")) as scope:
            executor = RuleExecutor(scope, label)
            rule_results = executor.run_rules(selection)
            result.notes.extend(executor.list_coverage_warnings())
        executed_ids = {outcome.rule for outcome in rule_results.outcomes}
        entries = [entry for record in records for entry in record.findings]
        findings, unmatched_entries = accept_findings(rule_results.findings, entries)
        if len(records) == 1:
            fixed_count += sum(entry.rule in executed_ids for entry in unmatched_entries)
        budgets, findings = evaluate_budgets(label, limits, findings, executed_ids, executor.op_counts)
        result.findings.extend(finding for finding in findings if not finding.accepted)
        result.findings.extend(
            create_budget_finding(budget, executor.get_report_path(None)) for budget in budgets if budget.exceeded
        )
        result.accepted.extend(finding for finding in findings if finding.accepted)
        result.unknown.extend(rule_results.unknown)
        result.outcomes.extend(rule_results.outcomes)
        result.budgets.extend(budgets)
    report_progress("Auditing", len(programs), len(programs))
    executed_ids = {outcome.rule for outcome in result.outcomes}
    rules = [configured_rule.rule for configured_rule in selection.rules if configured_rule.rule.id in executed_ids]
    return replace(result, rules=rules, fixed=fixed_count)
