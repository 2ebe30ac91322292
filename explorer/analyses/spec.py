"""The declaration of an analysis, from which the CLI, the API and the web UI offer it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from explorer.output.report import Report
from explorer.rewrite.driver import Rewrite

Result = TypeVar("Result")


@dataclass(frozen=True)
class AnalysisSpec(Generic[Result]):
    """`description` is the command's help text, and `irs` are the IRs that the analysis accepts.

    `run(scope, **options)` returns one dataclass for each module; its fields are the keys of the JSON output.
    `build_report(results)` presents them, and may take further keyword options with defaults.
    An analysis with `rewrite` supports `--apply`.
    """

    name: str
    description: str
    irs: frozenset[str]
    run: Callable[..., Sequence[Result]]
    build_report: Callable[..., Report]
    rewrite: Rewrite[Result] | None = None
