"""Loading paths and streams as programs."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO

from explorer.context.graph_context import GraphContext
from explorer.context.program_context import ProgramContext
from explorer.core.errors import DatabaseError, InputError, QuestionError
from explorer.core.paths import StrPath
from explorer.loader.inputs import ProgramInput, discover_inputs
from explorer.loader.load import Loader, LoadResult
from explorer.queries.programs.catalog import fetch_programs

_Source = StrPath | IO[bytes]
_FinishLoad = Callable[[], ProgramContext | InputError]


class LoadService:
    """Runs the loader, then the derivations and the garbage collection that follow a load."""

    def __init__(self, graph: GraphContext) -> None:
        self._graph = graph
        self._loader = Loader(
            graph.database, graph.user, graph.dialect_files, self._run_derivations, graph.progress, graph.warn
        )

    def load_program(self, source: _Source, name: str | None) -> ProgramContext:
        """Load `source`, which must contain exactly one program, under `name` or its default name."""
        if len(inputs := _list_inputs(source)) > 1:
            cause = f"this directory contains {len(inputs):,} programs, not the dumps of one compilation."
            hint = "Name one of them, or load them all with `explorer load` or `Graph.load_all`."
            raise InputError(str(source), cause, hint)
        if name is not None and (not name.strip() or not name.isprintable() or name == "-"):
            raise QuestionError(f"Invalid program name {name!r}. Use printable characters.")
        finish_load = self._begin_load(inputs[0], name)
        if isinstance(result := finish_load(), InputError):
            raise result
        return result

    def load_programs(self, sources: Iterable[_Source]) -> Iterator[ProgramContext | InputError]:
        """Yield each program at or below `sources`, or its error, in order.

        One input is parsed while Neo4j stores the previous one. Loads commit in order, which determines their names.
        """
        futures: deque[Future[ProgramContext | InputError]] = deque()
        with ThreadPoolExecutor(1, thread_name_prefix="explorer-finisher") as executor:
            for finish_load in self._begin_loads(sources):
                futures.append(executor.submit(finish_load))
                if len(futures) > 1:
                    yield futures.popleft().result()
            yield from (future.result() for future in futures)

    def _begin_loads(self, sources: Iterable[_Source]) -> Iterator[_FinishLoad]:
        for source in sources:
            try:
                inputs = _list_inputs(source)
            except InputError as error:
                yield partial(self._clean_up_failure, error)
            else:
                yield from (self._begin_load(program_input, None) for program_input in inputs)

    def _begin_load(self, program_input: ProgramInput, name: str | None) -> _FinishLoad:
        with self._graph.translate_errors():
            start_time = time.monotonic()
            self._graph.garbage_collector.initialize_store()
            try:
                return partial(
                    self._finish_load, program_input, start_time, self._loader.begin_load(program_input, name)
                )
            except InputError as error:
                return partial(self._clean_up_failure, error)

    def _finish_load(
        self, program_input: ProgramInput, start_time: float, commit_load: Callable[[], LoadResult]
    ) -> ProgramContext | InputError:
        with self._graph.translate_errors():
            try:
                result = commit_load()
            except InputError as error:
                return self._clean_up_failure(error)
            if result.has_orphaned_nodes:
                self._graph.garbage_collector.collect_garbage()
            if not (programs := fetch_programs(self._graph.database, [result.program_id])):
                raise DatabaseError(
                    f"Another command replaced {program_input.display_name} after it was loaded. Retry the command."
                )
            return ProgramContext(self._graph, programs[0], result.outcome, time.monotonic() - start_time)

    def _clean_up_failure(self, error: InputError) -> InputError:
        with self._graph.translate_errors():
            self._graph.garbage_collector.collect_garbage()
        return error

    def _run_derivations(self, unit_ids: range) -> None:
        from explorer.queries.derived.derivations import run_derivations

        run_derivations(self._graph.database, unit_ids)


def _list_inputs(source: _Source) -> list[ProgramInput]:
    return (
        discover_inputs(Path(source)) if isinstance(source, str | os.PathLike) else [ProgramInput.read_stream(source)]
    )
