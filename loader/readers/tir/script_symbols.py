"""The symbols that a TVMScript name can be bound to, other than Python values and IR nodes."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_SCRIPT_NAMESPACE = re.compile(
    r"(?:tvm\.(?:script\.(?:parser\.|ir_builder\.)?)?(?:(?P<T>tirx?|s_tir)|(?P<R>relax)|(?P<I>ir))"
    r"|(?P<language>tilelang\.language))(?=\.|$)"
)


@dataclass(frozen=True, slots=True)
class ImportedSymbol:
    """A library symbol, identified by its dotted path. TVM's namespaces are `T`, `R` and `I`, whatever their alias."""

    path: str


@dataclass(frozen=True, slots=True)
class ModuleMember:
    """A function of the IRModule that is being read or, if `name` is None, the IRModule itself."""

    name: str | None = None


@lru_cache(maxsize=4096)
def resolve_import(path: str) -> ImportedSymbol:
    """Return the symbol for the dotted `path`, with a TVMScript namespace prefix normalized to `T`, `R` or `I`."""
    if match := _SCRIPT_NAMESPACE.match(path):
        path = ("T" if match["language"] else str(match.lastgroup)) + path[match.end() :]
    return ImportedSymbol(path)


def create_builtin_symbols() -> dict[str, object]:
    """Return the initial symbol table. It has TVM's namespaces because the printer emits imports only as comments."""
    names = ("T", "R", "I", "tvm", "TypeVar", "metadata", "range", "min", "max", "abs", "int", "float", "len")
    return {name: ImportedSymbol(name) for name in names} | {"Tx": ImportedSymbol("T")}


def require_type(value: Any, expected_type: Any) -> Any:
    """Return `value`. If it is None or no `expected_type`, raise TypeError, which makes the construct unresolved."""
    if value is None or not isinstance(value, expected_type):
        raise TypeError
    return value
