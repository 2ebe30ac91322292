"""The exceptions that explorer raises."""

from typing import Any


def format_diagnostic(file: str, line: int | None, severity: str, message: str) -> str:
    """Format a diagnostic as `file:line: severity: message`, which editors can parse."""
    return f"{file}:{line}: {severity}: {message}" if line else f"{file}: {severity}: {message}"


class InputError(ValueError):
    """An input file is missing, unreadable or malformed. The store is unchanged."""

    def __init__(self, file: str, cause: str, hint: str, line: int | None = None) -> None:
        super().__init__(f"{format_diagnostic(file, line, 'error', cause)}\n{hint}")
        self.file = file
        self.line = line


class QuestionError(ValueError):
    """A request is invalid: it names something that does not exist, is ambiguous, or contains invalid Cypher."""


class AnalysisFailed(RuntimeError):
    """The compiler's pass would fail, so there is no output to write. `results` has the result for each module."""

    def __init__(self, message: str, results: list[Any]) -> None:
        super().__init__(message)
        self.results = results


class DatabaseError(RuntimeError):
    """Neo4j could not be downloaded, started or reached, or it failed, or the store has an unsupported format."""
