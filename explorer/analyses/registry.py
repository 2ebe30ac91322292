"""Finding analyses by name. Only the requested one is imported."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from explorer import analyses
from explorer.core.errors import QuestionError

if TYPE_CHECKING:
    from explorer.analyses.spec import AnalysisSpec
    from explorer.rewrite.driver import Rewrite

_INFRASTRUCTURE_MODULES = ("registry", "spec")


def list_analysis_names() -> list[str]:
    """Return the sorted names. The analysis `a-b` is the module `a_b`; a module that starts with `_` is a helper."""
    modules = (module.name for module in iter_modules(analyses.__path__))
    return sorted(
        module.replace("_", "-") for module in modules if module not in _INFRASTRUCTURE_MODULES and module[0] != "_"
    )


def get_analysis(name: str) -> "AnalysisSpec[Any]":
    if name not in (names := list_analysis_names()):
        raise QuestionError(f"There is no analysis {name}. Expected one of: {', '.join(names)}.")
    spec: AnalysisSpec[Any] = import_module(f"{analyses.__name__}.{name.replace('-', '_')}").SPEC
    return spec


def list_analyses() -> "list[AnalysisSpec[Any]]":
    return [get_analysis(name) for name in list_analysis_names()]


def get_rewriting_analysis(name: str) -> "tuple[AnalysisSpec[Any], Rewrite[Any]]":
    """Return the analysis `name` and its `rewrite` function. Raises `QuestionError` if it has none."""
    spec = get_analysis(name)
    if spec.rewrite is None:
        names = ", ".join(other.name for other in list_analyses() if other.rewrite)
        raise QuestionError(f"The analysis {name} changes no IR. Expected one of: {names}.")
    return spec, spec.rewrite
