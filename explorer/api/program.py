"""A loaded program, and the queries that run on it. Each method imports its analysis, to keep start-up short."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from explorer.context.program_context import ProgramContext
from explorer.core.errors import AnalysisFailed, QuestionError
from explorer.core.paths import StrPath
from explorer.queries.adhoc.executor import execute_query
from explorer.queries.adhoc.results import Answer, convert_result
from explorer.queries.node_selectors.resolver import resolve_selector, resolve_selector_pair
from explorer.queries.programs.catalog import ModuleInfo, ProgramInfo, fetch_modules
from explorer.queries.programs.scope import ALL_MODULES, ModuleSelector, resolve_pass_scopes
from explorer.queries.stats.analysis import OpCount, count_ops
from explorer.source.excerpts import add_source_text, fetch_excerpt, fetch_module_lines
from explorer.source.lines import Line

if TYPE_CHECKING:
    from explorer.api.audit import Audit
    from explorer.audit.options import AuditOptions
    from explorer.queries.calls.analysis import CallEdge, Reachability
    from explorer.queries.diff.analysis import Diff
    from explorer.queries.history.analysis import History
    from explorer.queries.loops.analysis import Loops
    from explorer.queries.path.analysis import PathAnswer
    from explorer.queries.slice.analysis import Slice

DEFAULT_TIMEOUT_SECONDS = 60.0


class Program:
    """A loaded program. `context` is for explorer's own packages, and is not public.

    `at` selects a module, as `--at` does. The default is a pipeline's last module, or all chunks of a split file.
    `place` is the selector that follows the program's name on the command line: `80`, `"@main"`, `"@main:%acc"` or
    `"#10044"`. Methods raise `QuestionError` if either matches nothing, and `DatabaseError` if Neo4j fails or the
    program is removed meanwhile.
    """

    def __init__(self, context: ProgramContext) -> None:
        self.context = context

    def __repr__(self) -> str:
        return f"<Program {self.label}>"

    @property
    def info(self) -> ProgramInfo:
        """The program's IR, path, owner and sizes."""
        return self.context.info

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def label(self) -> str:
        """The name, followed by `@user` if the program belongs to another user."""
        return self.context.label

    @property
    def outcome(self) -> str:
        """What the call that returned this object did: "loaded", "replaced" or "unchanged"."""
        return self.context.load_outcome

    @property
    def seconds(self) -> float:
        """The duration of that load."""
        return self.context.load_seconds

    def modules(self) -> list[ModuleInfo]:
        """Return the dumps of a pipeline, or the chunks of a file, in order."""
        with self.context.detect_removal():
            return fetch_modules(self.context.graph.database, self.info)

    def stats(self, *, at: ModuleSelector = None, function: str | None = None) -> list[OpCount]:
        """Return the number of printed ops of each name, most frequent first, optionally in one `function`."""
        with self.context.open_scope(at) as scope:
            return count_ops(scope, function)

    def show(self, place: str | int | None = None, *, at: ModuleSelector = None, context: int = 3) -> list[Line]:
        """Return the stored text of `place`, with `context` lines around an op, or without `place` the whole text."""
        with self.context.open_scope(at) as scope:
            if place is None:
                return fetch_module_lines(scope)
            return fetch_excerpt(resolve_selector(scope, str(place)), context)

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        at: ModuleSelector = None,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
        ticket: str | None = None,
    ) -> Answer:
        """Run read-only Cypher as `Graph.query` does, with its patterns restricted to this program.

        With `at="all"`, they match every version of every function in a pipeline.
        """
        with self.context.open_scope(at, allow_all=True) as scope:
            raw_result = execute_query(
                scope.database, cypher, parameters or {}, timeout_seconds=timeout, scope=scope, query_id=ticket
            )
            return convert_result(scope.database, raw_result)

    def slice(
        self,
        place: str | int,
        *,
        forward: bool = False,
        depth: int | None = None,
        stop_at: Sequence[str] = (),
        memory: bool = True,
        control: bool = True,
        calls: bool = True,
        assume_noalias: bool = False,
        links: bool = False,
        at: ModuleSelector = None,
    ) -> "Slice":
        """Return the nodes that `place` depends on or, with `forward`, those that depend on it, in source order.

        The traversal follows at most `depth` edges, and does not continue past ops that match a glob in `stop_at`.
        `memory`, `control` and `calls` select the kinds of dependence. With `links`, the result includes the edges.
        With `assume_noalias`, the pointers that a public function receives refer to different memory.
        """
        from explorer.queries.slice.analysis import compute_slice

        with self.context.open_scope(at) as scope:
            selection = resolve_selector(scope, str(place))
            kinds = {"memory": memory, "control": control, "calls": calls}
            options = {"forward": forward, "assume_noalias": assume_noalias, "links": links}
            result = compute_slice(selection, depth=depth, stop_at=_to_list(stop_at), **kinds, **options)
            add_source_text(selection.scope, result.steps)
            return result

    def path(
        self,
        source: str | int,
        target: str | int,
        *,
        avoid: Sequence[str] = (),
        memory: bool = True,
        control: bool = True,
        assume_noalias: bool = False,
        at: ModuleSelector = None,
    ) -> "PathAnswer":
        """Return whether `target` depends on `source` through ops that match no glob in `avoid`.

        The result's `answer` is "yes", "no" or "unknown", its `steps` are a witness, and `doubts` explain "unknown".
        With `assume_noalias`, the pointers that a public function receives refer to different memory.
        """
        from explorer.queries.path.analysis import find_path

        with self.context.open_scope(at) as scope:
            start, end = resolve_selector_pair(scope, str(source), str(target))
            result = find_path(
                start, end, avoid=_to_list(avoid), memory=memory, control=control, assume_noalias=assume_noalias
            )
            add_source_text(start.scope, result.steps)
            return result

    def loops(self, *, at: ModuleSelector = None) -> "Loops":
        """Return the `structured` loops, `control_flow` loops, `recursion` and `dependence_cycles`, as four lists."""
        from explorer.queries.loops.analysis import find_loops

        with self.context.open_scope(at) as scope:
            return find_loops(scope)

    def calls(
        self, *, callers_of: str | None = None, callees_of: str | None = None, at: ModuleSelector = None
    ) -> list["CallEdge"]:
        """Return the edges of the call graph, or only those into `callers_of` or out of `callees_of`."""
        from explorer.queries.calls.analysis import fetch_call_edges

        with self.context.open_scope(at) as scope:
            return fetch_call_edges(scope, callers_of=callers_of, callees_of=callees_of)

    def reachability(self, roots: Sequence[str] = (), *, at: ModuleSelector = None) -> list["Reachability"]:
        """Return each function with whether it is reachable from `roots`, which default to the public functions."""
        from explorer.queries.calls.analysis import compute_reachability

        with self.context.open_scope(at) as scope:
            return compute_reachability(scope, _to_list(roots))

    def history(
        self,
        *,
        op: Sequence[str] | None = None,
        type: str | None = None,
        query: str | None = None,
        rule: str | Path | None = None,
        parameters: Mapping[str, Any] | None = None,
        function: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
    ) -> "History":
        """Return the passes that changed a count, optionally in one `function`.

        Give exactly one of `op` (globs of op names), `type` (a glob of value types), `query` (Cypher that returns
        nodes) and `rule` (an id or a file). `parameters` and `timeout` apply to the last two.
        """
        from explorer.queries.history.analysis import compute_history, count_ops_by_version, count_values_by_version
        from explorer.queries.history.matches import count_query_matches

        if (subject_count := sum(subject is not None for subject in (op, type, query, rule))) != 1:
            raise QuestionError(f"Expected exactly one of --op, --type, --rule or --query; got {subject_count}.")
        with self.context.open_scope(ALL_MODULES, allow_all=True) as scope:
            if rule is not None:
                from explorer.audit.rule_history import compute_rule_history

                return compute_rule_history(scope, rule, parameters, function, timeout)
            if query is not None:
                counts, warnings = count_query_matches(scope, query, parameters or {}, timeout)
            else:
                counts, warnings = (
                    count_ops_by_version(scope, _to_list(op)) if op else count_values_by_version(scope, type or ""),
                    [],
                )
            history = compute_history(scope, counts, function)
            history.notes.extend(warnings)
            return history

    def diff(self, other: "Program", *, at: ModuleSelector = None, other_at: ModuleSelector = None) -> "Diff":
        """Return the changes from this program to `other`, which may be the same program at another pass.

        The result is falsy if there are none. Both programs must have the same IR.
        """
        from explorer.queries.diff.analysis import compute_diff

        with self.context.open_scope(at) as old_scope, other.context.open_scope(other_at) as new_scope:
            new_scope.require_ir(self.info.ir, f"Comparing with {self.name}")
            return compute_diff(old_scope, new_scope)

    def changes(self, *, at: ModuleSelector = None) -> "Diff":
        """Return the changes that the pass `at` made or, without `at`, those of the whole pipeline."""
        from explorer.queries.diff.analysis import compute_diff

        with self.context.detect_removal():
            return compute_diff(*resolve_pass_scopes(self.context.graph.database, self.info, at))

    def analyze(self, name: str, *, at: ModuleSelector = None, **options: Any) -> list[Any]:
        """Run the analysis `name`, and return its result for each module. The manual lists its options and fields."""
        from explorer.analyses.registry import get_analysis

        spec = get_analysis(name)
        with self.context.open_scope(at) as scope:
            scope.require_ir(spec.irs, name)
            return list(spec.run(scope, **options))

    def apply(self, name: str, out: str | Path, *, at: ModuleSelector = None, **options: Any) -> list[Any]:
        """Run an analysis as `analyze` does, and write the transformed IR to `out`, where "-" is standard output.

        Raises `AnalysisFailed`, and writes nothing, if the compiler's pass would fail on any module.
        """
        from explorer.analyses.registry import get_rewriting_analysis
        from explorer.core.output_files import write_output
        from explorer.rewrite.driver import rewrite_source

        spec, rewrite = get_rewriting_analysis(name)
        results = self.analyze(name, at=at, **options)
        if errors := spec.build_report(results).errors:
            message = f"{name} fails on module {errors[0].module}: {errors[0].message}. Nothing was written."
            raise AnalysisFailed(message, results)
        with self.context.open_scope(at) as scope:
            data = rewrite_source(scope, results, rewrite)
        write_output(out, data)
        return results

    def audit(self, *rules: str | Path, **options: "Unpack[AuditOptions]") -> "Audit":
        """Run the packs, rule ids, rule files and directories in `rules`, and return the findings.

        The default is the rules of the settings file, or else the built-in packs that apply to the program.
        """
        return audit_programs([self], rules, **options)


def audit_programs(programs: Sequence[Program], rules: Sequence[StrPath], **options: "Unpack[AuditOptions]") -> "Audit":
    from explorer.api.audit import Audit
    from explorer.audit.runner import run_audit

    return Audit(**vars(run_audit([program.context for program in programs], rules, **options)))


def _to_list(names: Sequence[str]) -> list[str]:
    """Return `names` as a list, wrapping a single string."""
    return [names] if isinstance(names, str) else list(names)
