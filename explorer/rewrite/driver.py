"""Applying an analysis's edits to a program's stored text."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from typing import TypeVar

from explorer.core.errors import QuestionError
from explorer.core.files import detect_line_separator, normalize_text
from explorer.loader.readers.registry import create_source_mapper
from explorer.loader.source_map import SourceMap, SourceMapper, Span, SpanNotFoundError
from explorer.queries.programs.scope import Scope
from explorer.queries.source.text import StoredText, fetch_stored_text
from explorer.rewrite.edits import TextEdit, apply_edits

Result = TypeVar("Result")

# Returns the edits for one module's result. The source map is passed as a function, because creating it needs a parse.
Rewrite = Callable[[Result, Callable[[], SourceMap]], Iterable[TextEdit]]


def rewrite_source(scope: Scope, results: Sequence[Result], rewrite: Rewrite[Result]) -> bytes:
    """Return the program's text, in its original encoding, with the edits for each module in `scope` applied.

    A file is returned whole, whichever of its chunks are in scope. For a pipeline, only the one module is returned.
    """
    try:
        return _rewrite_modules(scope, results, rewrite)
    except SpanNotFoundError as error:
        raise QuestionError(
            f"Cannot locate {error} in the text of {scope.program.name}, so nothing was written. "
            "Print the file again with its compiler, for example mlir-opt, and apply the analysis to that output."
        ) from error


def _rewrite_modules(scope: Scope, results: Sequence[Result], rewrite: Rewrite[Result]) -> bytes:
    mapper = create_source_mapper(scope.program.ir, scope.program.name)
    if scope.program.pipeline:
        text, encoding = _fetch_dumped_module(scope, mapper), "utf-8"
        spans = [Span(0, len(text))]
    else:
        stored = _fetch_text(scope)
        text, encoding = stored.text, stored.encoding
        # A separator at the end of the file starts an empty chunk, one line past the last.
        line_starts = [0, *accumulate(len(line) + 1 for line in text.split(detect_line_separator(text))), len(text)]
        spans = [
            Span(line_starts[(module.line or 1) - 1], line_starts[module.end_line or 0]) for module in scope.modules
        ]
    edits = [
        TextEdit(start + edit.start, start + edit.end, edit.text)
        for (start, end), result in zip(spans, results, strict=True)
        for edit in rewrite(result, partial(mapper.map_source, text[start:end]))
    ]
    return apply_edits(text, edits).encode(encoding, "surrogateescape")


def _fetch_dumped_module(scope: Scope, mapper: SourceMapper) -> str:
    [module] = scope.modules
    if module.partial:
        raise QuestionError(
            f"The dump of module {module.index} of {scope.program.name} prints only a part of the module, so it cannot "
            "be rewritten. Choose another dump with --at, or capture the log with --mlir-print-ir-module-scope."
        )
    first_line, last_line = module.line or 1, module.end_line or 1
    stored = _fetch_text(scope, (first_line, last_line))
    lines = normalize_text(stored.text).split("\n")[first_line - stored.line : last_line - stored.line + 1]
    return mapper.extract_module("\n".join(lines))


def _fetch_text(scope: Scope, line_range: tuple[int, int] | None = None) -> StoredText:
    if not (stored := fetch_stored_text(scope.database, scope.program, scope.modules[0].file or "", line_range)):
        raise SpanNotFoundError("the module")
    return stored
