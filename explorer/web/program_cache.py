"""The programs and module views that requests refer to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from explorer.api.graph import Graph
from explorer.api.program import Program
from explorer.browse.module_view import ModuleView
from explorer.core.errors import QuestionError

_MAX_CACHED_PROGRAMS = 64
_MAX_CACHED_VIEWS = 16


class ProgramCache:
    """Looks up programs by id only. `Graph.program` also accepts a path, which would let a request load a file."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.get_program = lru_cache(_MAX_CACHED_PROGRAMS)(self._fetch_program)
        self._get_module_view = lru_cache(_MAX_CACHED_VIEWS)(self._create_module_view)

    @contextmanager
    def open_module_view(self, program_id: int, module_index: int | None) -> Iterator[ModuleView]:
        """Yield the module's view. Raises `DatabaseError` if the program is removed before the block ends."""
        with self.get_program(program_id).context.detect_removal():
            yield self._get_module_view(program_id, module_index)

    def _fetch_program(self, program_id: int) -> Program:
        for program in self.graph.programs():
            if program.info.id == program_id:
                return program
        raise QuestionError(f"The program with id {program_id} is no longer loaded. Reload the web UI.")

    def _create_module_view(self, program_id: int, module_index: int | None) -> ModuleView:
        with self.get_program(program_id).context.open_scope(module_index) as scope:
            return ModuleView(scope)
