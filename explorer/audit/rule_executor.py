"""Running the selected rules on one program."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from explorer.audit.results import Finding, Outcome, OutcomeStatus
from explorer.audit.rule_selection import RuleSelection
from explorer.queries.node_selectors.parser import format_place
from explorer.queries.programs.scope import ALL_MODULES, Scope, resolve_scope
from explorer.queries.rules.catalog import PACKS
from explorer.queries.rules.execution import ConfiguredRule, RuleMatch
from explorer.queries.rules.op_counts import ScopeOpCounts, fetch_op_counts
from explorer.queries.rules.provenance import MatchOrigin, ProvenanceTracker
from explorer.queries.rules.rule import Rule
from explorer.queries.rules.stages import drop_carried_over_matches, resolve_stages

NO_STAGE_REASON = "no dump is from the stage that the rule checks"
_MAX_CONCURRENT_RULES = 4


@dataclass
class RuleResults:
    findings: list[Finding] = field(default_factory=list)
    unknown: list[Finding] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)


class RuleExecutor:
    """Runs rules on `scope`. `label` is the program's name in findings."""

    def __init__(self, scope: Scope, label: str) -> None:
        self._scope, self._label = scope, label
        self.op_counts = fetch_op_counts(scope)
        self._op_counts_by_range = {tuple(scope.module_range.values()): self.op_counts}

    def run_rules(self, selection: RuleSelection) -> RuleResults:
        """Run the explicit rules and those of the packs that apply, concurrently. Findings are in source order."""
        ir, dialects = self._scope.program.ir, self.op_counts.dialects
        configured_rules = [
            configured_rule
            for configured_rule in selection.rules
            if configured_rule.rule.id in selection.explicit_ids
            or PACKS[configured_rule.rule.pack or ""].matches_program(ir, dialects)
        ]
        combined = RuleResults()
        with ThreadPoolExecutor(_MAX_CONCURRENT_RULES) as pool:
            for results in pool.map(self._run_rule, configured_rules):
                combined.findings += results.findings
                combined.unknown += results.unknown
                combined.outcomes += results.outcomes
        for findings in (combined.findings, combined.unknown):
            findings.sort(key=lambda finding: (finding.module or 0, finding.file or "", finding.line or 0))
        return combined

    def list_coverage_warnings(self) -> list[str]:
        """Return a warning for each module in scope that holds only a part of the program."""
        return [
            f"{self._label}: no dump up to module {module.index} shows the whole program, so only a part was examined."
            for module in self._scope.modules
            if module.incomplete
        ]

    def get_report_path(self, file: str | None) -> str | None:
        """Return the path of one of the program's files, relative if it is below the current directory."""
        if self._input_path is None:
            return file
        path, is_directory = self._input_path
        return f"{path}/{file}".removeprefix("./") if is_directory and file else path

    def _run_rule(self, configured_rule: ConfiguredRule) -> RuleResults:
        rule, parameters = configured_rule.rule, configured_rule.parameters
        if rule.ir not in (None, self._scope.program.ir):
            return self._skip_rule(rule, f"the rule applies only to {rule.ir}")
        if unset := [parameter.name for parameter in rule.parameters if parameters[parameter.name] is None]:
            return self._skip_rule(rule, f"the parameter {unset[0]} is not set")
        if not (stages := resolve_stages(self._scope, rule)):
            return self._skip_rule(rule, NO_STAGE_REASON)
        results, examined_count = RuleResults(), 0
        skip_reason = _describe_missing_ops(rule)
        reported_counts: Counter[object] = Counter()
        for stage in stages:
            op_counts = self._fetch_op_counts(stage)
            if not (op_count := op_counts.count_examined(rule)):
                continue
            matches = configured_rule.find_matches(stage, op_counts)
            if rule.at:
                matches = drop_carried_over_matches(stage, matches)
            skipped = [match for match in matches if match.row.is_skipped]
            if len(skipped) == len(matches) and len({match.node.first for match in skipped}) == len(stage.modules):
                skip_reason = skipped[0].row.message or "the rule skipped every module"
                continue
            examined_count = max(examined_count, op_count)
            new_matches = _remove_reported(reported_counts, [match for match in matches if not match.row.is_skipped])
            definite = [match for match in new_matches if not match.row.is_unknown]
            for match, origin in zip(definite, self._find_origins(configured_rule, stage, definite), strict=True):
                results.findings.append(self._create_finding(rule, stage, match, origin))
            results.unknown += [
                self._create_finding(rule, stage, match, None) for match in new_matches if match.row.is_unknown
            ]
        if not examined_count:
            return self._skip_rule(rule, skip_reason)
        status: OutcomeStatus = "found" if results.findings else "unknown" if results.unknown else "passed"
        results.outcomes.append(
            Outcome(rule.id, self._label, status, examined_count, len(results.findings), len(results.unknown))
        )
        return results

    def _skip_rule(self, rule: Rule, reason: str) -> RuleResults:
        return RuleResults(outcomes=[Outcome(rule.id, self._label, "not applicable", reason=reason)])

    def _fetch_op_counts(self, stage: Scope) -> ScopeOpCounts:
        if (key := tuple(stage.module_range.values())) not in self._op_counts_by_range:
            self._op_counts_by_range[key] = fetch_op_counts(stage)
        return self._op_counts_by_range[key]

    @cached_property
    def _pipeline_scope(self) -> Scope:
        return resolve_scope(self._scope.database, self._scope.program, ALL_MODULES, allow_all=True)

    def _find_origins(
        self, configured_rule: ConfiguredRule, stage: Scope, matches: list[RuleMatch]
    ) -> list[MatchOrigin] | list[None]:
        if not (matches and stage.program.pipeline):
            return [None] * len(matches)
        return ProvenanceTracker(self._pipeline_scope, configured_rule).find_origins(stage.modules[0].index, matches)

    def _create_finding(self, rule: Rule, stage: Scope, match: RuleMatch, origin: MatchOrigin | None) -> Finding:
        subject = match.node
        value_text = " : ".join([subject.name or "", *subject.types]) if subject.kind == "value" else None
        return Finding(
            rule=rule.id,
            severity=rule.severity,
            message=match.row.message or rule.title,
            program=self._label,
            place=format_place(self._label, subject.line, subject.magic, subject.function),
            function=subject.function,
            file=self.get_report_path(subject.file),
            line=subject.line,
            name=subject.name,
            magic=subject.magic,
            text=subject.text or value_text,
            loc=subject.loc,
            module=max(subject.first, stage.modules[0].index),
            pass_=origin.pass_ if origin else None,
            since=origin.module if origin else None,
            pass_note=origin.note if origin else None,
            fingerprint=match.fingerprint,
            context=match.context_digest,
            element_id=subject.element_id,
        )

    @cached_property
    def _input_path(self) -> tuple[str, bool] | None:
        """The program's path for reports and whether it is a directory, or None for standard input."""
        if self._scope.program.path is None:
            return None
        path, module = Path(self._scope.program.path), self._scope.modules[0]
        display_path = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
        return display_path, path.is_dir() or (not path.exists() and module.file not in (None, path.name))


def _describe_missing_ops(rule: Rule) -> str:
    if len(rule.examines) > 1:
        return "the program has no op that the rule examines"
    return f"there is no {''.join(rule.examines) or 'op'}"


def _remove_reported(reported_counts: Counter[object], matches: list[RuleMatch]) -> list[RuleMatch]:
    """Return the matches that no earlier stage reported, and add them to `reported_counts`."""
    stage_counts: Counter[object] = Counter()
    new_matches = []
    for match in matches:
        key = match.node.function, match.node.magic or match.fingerprint, match.row.is_unknown
        stage_counts[key] += 1
        if stage_counts[key] > reported_counts[key]:
            new_matches.append(match)
    reported_counts |= stage_counts
    return new_matches
