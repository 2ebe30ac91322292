"""The modules of a pipeline to which a rule applies."""

from contextlib import suppress

from explorer.core.errors import QuestionError
from explorer.queries.cypher.query import load_query
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.catalog import ModuleInfo, fetch_modules
from explorer.queries.programs.scope import ALL_MODULES, Scope, resolve_scope
from explorer.queries.rules.execution import RuleMatch
from explorer.queries.rules.rule import Rule

DUMPED_FUNCTIONS = load_query(__package__, "dumped_functions.cypher")


def resolve_stages(scope: Scope, rule: Rule) -> list[Scope]:
    """Return the scopes on which to run `rule`, in module order. The list is empty if the rule does not apply.

    Each stage is searched for in the whole pipeline, unless the user selected `scope` explicitly.
    """
    if rule.stages:
        return rule.stages(scope)
    if not (stages := rule.at) or (ALL_MODULES in stages and (scope.is_explicit or not scope.program.pipeline)):
        return [scope]
    modules_by_index = {module.index: module for stage in stages for module in _find_stage_modules(scope, stage)}
    allowed_indices = {module.index for module in scope.modules} if scope.is_explicit else modules_by_index
    return [
        scope.with_module(modules_by_index[index]) for index in sorted(modules_by_index) if index in allowed_indices
    ]


def drop_carried_over_matches(stage: Scope, matches: list[RuleMatch]) -> list[RuleMatch]:
    """Drop the matches in functions that `stage` only carries over, because its pass may not have reached them."""
    if not matches or not get_ir_profile(stage.program.ir).has_per_function_dumps:
        return matches
    module_id = stage.modules[0].element_id
    [function_names] = DUMPED_FUNCTIONS.fetch_one(stage.database, tuple[list[str] | None], module=module_id)
    if function_names is None:
        return matches
    return [match for match in matches if match.node.function in (None, *function_names)]


def _find_stage_modules(scope: Scope, stage: str) -> list[ModuleInfo]:
    database, program = scope.database, scope.program
    if stage == ALL_MODULES:
        return [module for module in fetch_modules(database, program) if module.changed is not False]
    prefix, colon, suffix = stage.partition(":")
    when, pass_name = (prefix, suffix) if colon and prefix in ("before", "after") else ("after", stage)
    dumps = fetch_modules(database, program, pass_name=pass_name)
    exact_dumps = [module for module in dumps if module.when == when]
    if (exact_dumps and scope.is_explicit) or not program.pipeline or get_ir_profile(program.ir).has_sparse_dumps:
        return exact_dumps
    # A function pass has run on every function only after its last dump, and on none only before its first.
    runs = exact_dumps or dumps
    run_numbers = [number for number, module in enumerate(runs, 1) if not module.side] or [len(runs)]
    selector = f"{when}:{pass_name}#{run_numbers[-1 if when == 'after' else 0]}" if runs else stage
    with suppress(QuestionError):
        return resolve_scope(database, program, selector).modules
    return exact_dumps
