"""Server settings from environment variables. An empty variable counts as unset."""

import math
import os
from pathlib import Path

import platformdirs

from explorer.core.errors import DatabaseError


def get_external_uri() -> str | None:
    """Return EXPLORER_NEO4J_URI, or None if the managed server is used."""
    return os.environ.get("EXPLORER_NEO4J_URI", "").strip() or None


def get_explorer_home() -> Path:
    """Return EXPLORER_HOME or its default. The server's home directory is a subdirectory of it."""
    return _get_path_variable("EXPLORER_HOME") or platformdirs.user_data_path("explorer", appauthor=False).resolve()


def get_cache_directory() -> Path:
    """Return EXPLORER_CACHE or its default."""
    return _get_path_variable("EXPLORER_CACHE") or get_default_cache_directory()


def get_default_cache_directory() -> Path:
    return platformdirs.user_cache_path("explorer", appauthor=False).resolve()


def get_maven_repository() -> str | None:
    """Return the URL of the Maven mirror, or None for Maven Central."""
    return os.environ.get("EXPLORER_MAVEN_REPOSITORY", "").rstrip("/") or None


def get_idle_timeout_seconds() -> float:
    """Return how long the server runs without a client. It is infinite if EXPLORER_IDLE_MINUTES is 0."""
    minutes = _parse_number_variable("EXPLORER_IDLE_MINUTES", minimum=0)
    return 30 * 60 if minutes is None else minutes * 60 or math.inf


def get_heap_megabytes() -> int | None:
    """Return EXPLORER_HEAP_GB in megabytes, or None if it is unset."""
    gigabytes = _parse_number_variable("EXPLORER_HEAP_GB", minimum=0.25)
    return None if gigabytes is None else round(gigabytes * 1024)


def _get_path_variable(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None


def _parse_number_variable(variable: str, minimum: float) -> float | None:
    text = os.environ.get(variable)
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not minimum <= number < math.inf:
        raise DatabaseError(f"{variable} is {text!r}, but it must be a number of at least {minimum:g}.")
    return number
