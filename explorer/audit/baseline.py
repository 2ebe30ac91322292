"""Baseline files: the findings and counts that a project has accepted."""

import json
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import msgspec

from explorer.audit.results import AuditResult, Finding
from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.core.output_files import write_output
from explorer.core.paths import to_relative_path
from explorer.core.serialization import to_json_value
from explorer.queries.matching.keys import match_by_keys
from explorer.queries.programs.catalog import ProgramInfo

BASELINE_FORMAT = 1


class BaselineEntry(msgspec.Struct, frozen=True):
    """One accepted finding. `text` is only for people who review the file, and is not used for matching."""

    rule: str
    function: str | None
    fingerprint: str
    context: str = ""
    text: str | None = None


class ProgramRecord(msgspec.Struct, frozen=True):
    """The accepted findings of one program, and its counts by budget name."""

    findings: list[BaselineEntry] = []
    counts: dict[str, int] = {}


class _BaselineHeader(msgspec.Struct, frozen=True):
    format: int = msgspec.field(name="explorer-baseline")


class Baseline(_BaselineHeader, frozen=True):
    programs: dict[str, ProgramRecord] = {}

    def find_records(self, key: str, audited_keys: Collection[str]) -> list[ProgramRecord]:
        """Return the record under `key` or, for a file that was moved, the records of programs that are not audited."""
        if key in self.programs:
            return [self.programs[key]]
        unaudited_keys = [other for other in self.programs if other not in audited_keys]
        same_name_keys = [other for other in unaudited_keys if Path(other).name == Path(key).name]
        return [self.programs[other] for other in same_name_keys or unaudited_keys]


_MATCH_KEYS: list[Callable[[Finding | BaselineEntry], Hashable]] = [
    attrgetter("fingerprint", "context"),
    attrgetter("fingerprint"),
]


def get_program_key(program: ProgramInfo, baseline_path: str) -> str:
    """Return the program's path relative to the baseline, since its default name depends on what else is loaded."""
    if program.named or program.path is None:
        return program.name
    return Path(to_relative_path(program.path, Path(baseline_path).resolve().parent)).as_posix()


def read_baseline(path: str) -> Baseline:
    if not Path(path).exists():
        raise InputError(path, "there is no such baseline.", f"Create it with --write-baseline {path}")
    text = InputFile(path, path, Path(path)).text
    try:
        if (file_format := msgspec.json.decode(text, type=_BaselineHeader).format) > BASELINE_FORMAT:
            cause = f"this baseline has format {file_format}, and this release reads up to format {BASELINE_FORMAT}."
            raise InputError(path, cause, "Upgrade explorer.")
        return msgspec.json.decode(text, type=Baseline)
    except (msgspec.DecodeError, UnicodeError) as error:
        hint = "Write it again with: explorer audit PROGRAM --write-baseline FILE"
        raise InputError(path, f"invalid baseline file: {error}.", hint) from error


def write_baseline(audit: AuditResult, keys_by_label: Mapping[str, str], path: str) -> None:
    """Record every finding and the count of every budget. Equal audits produce identical files on any platform."""
    records = {key: ProgramRecord() for key in sorted(keys_by_label.values())}
    for finding in [*audit.findings, *audit.accepted]:
        if finding.element_id is not None:
            entry = BaselineEntry(finding.rule, finding.function, finding.fingerprint, finding.context, finding.text)
            records[keys_by_label[finding.program]].findings.append(entry)
    for record in records.values():
        record.findings.sort(key=lambda entry: (entry.rule, entry.function or "", entry.fingerprint, entry.context))
    for budget in sorted(audit.budgets, key=attrgetter("name")):
        records[keys_by_label[budget.program]].counts[budget.name] = budget.count
    document = to_json_value(msgspec.to_builtins(Baseline(BASELINE_FORMAT, records)))
    write_output(path, json.dumps(document, indent=2).encode() + b"\n")


def accept_findings(
    findings: Sequence[Finding], entries: Sequence[BaselineEntry]
) -> tuple[list[Finding], list[BaselineEntry]]:
    """Match findings with entries one to one. Return the findings, matched ones marked, and the unmatched entries."""
    pairs = match_by_keys(entries, findings, _MATCH_KEYS)
    matched_entries = set(pairs.values())
    return (
        [
            replace(finding, accepted="baseline") if index in pairs else finding
            for index, finding in enumerate(findings)
        ],
        [entry for index, entry in enumerate(entries) if index not in matched_entries],
    )
