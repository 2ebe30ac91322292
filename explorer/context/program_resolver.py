"""Resolving a program's name or path to a loaded program."""

import os
from difflib import get_close_matches
from pathlib import Path

from explorer.context.graph_context import GraphContext
from explorer.context.program_context import ProgramContext, list_programs
from explorer.core.errors import QuestionError
from explorer.core.paths import to_stored_path
from explorer.queries.node_selectors.parser import PLACE_SYNTAX, split_place


class ProgramResolver:
    """Resolves names against the programs that were loaded when it was created."""

    def __init__(self, graph: GraphContext) -> None:
        self._graph = graph
        self._programs = list_programs(graph)

    def can_resolve(self, name: str) -> bool:
        """Return whether `name` is an existing path, or the name or path of a loaded program."""
        return os.path.lexists(name) or bool(self._find_candidates(name))

    def resolve_program(self, name: str, *, should_load: bool) -> ProgramContext:
        """Return the program that `name` denotes. With `should_load`, a new or changed file is loaded first."""
        candidates = self._find_candidates(name)
        # A name that was set with --name takes precedence over a file of that name; a default name does not.
        explicitly_named = [program for program in candidates if program.info.named and program.label == name]
        if not explicitly_named and os.path.lexists(name):
            if should_load:
                from explorer.context.load_service import LoadService

                return LoadService(self._graph).load_program(name, None)
            path = _normalize_path(name)
            candidates = [program for program in candidates if program.info.path == path] or candidates
        candidates = explicitly_named or [program for program in candidates if not program.info.named] or candidates
        if len(candidates) > 1:
            labels = " or ".join(program.label for program in candidates)
            raise QuestionError(f"{name} is ambiguous: it could mean {labels}. Choose one.")
        if not candidates:
            raise self._create_not_found_error(name)
        return candidates[0]

    def resolve_place(self, place: str) -> tuple[ProgramContext, str]:
        """Split `PROGRAM:SELECTOR` into the program, which is loaded if necessary, and the selector."""
        splits = split_place(place)
        for name, selector in splits:
            if self.can_resolve(name):
                return self.resolve_program(name, should_load=True), selector
        if not splits or self.can_resolve(place):
            raise QuestionError(f"{place} is not a place. Expected {PLACE_SYNTAX}.")
        raise self._create_not_found_error(splits[-1][0])

    def _find_candidates(self, name: str) -> list[ProgramContext]:
        """Return the current user's programs with this name or path or, if there are none, other users'."""
        path = _normalize_path(name)
        by_name = [program for program in self._programs if name in (program.label, program.info.name)]
        by_path = [
            program
            for program in self._programs
            if program.info.path == path and program.is_owned and program not in by_name
        ]
        return [program for program in by_name + by_path if program.is_owned] or by_name

    def _create_not_found_error(self, name: str) -> QuestionError:
        suggestions = " or ".join(get_close_matches(name, [program.label for program in self._programs], 3))
        hint = f"Did you mean {suggestions}?" if suggestions else "Check the path; `explorer ls` lists the programs."
        return QuestionError(f"{name}: there is no such file, and no loaded program has that name.\n{hint}")


def _normalize_path(name: str) -> str:
    try:
        return to_stored_path(Path(name))
    except (OSError, ValueError):  # `name` is too long for a path, or contains a NUL.
        return name
