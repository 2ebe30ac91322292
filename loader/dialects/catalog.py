"""Look up the semantics of ops and types in the shipped dialect files and the user's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path

from explorer.loader.dialects.dialect_file import DialectFile, TomlTable, read_dialect_file
from explorer.loader.dialects.op_semantics import OpSemantics

SHIPPED_DIRECTORY = Path(__file__).parent
_FALLBACK_DIALECT = "any"
_DIALECTS_WITH_BARE_NAMES = ("std", "func", "builtin")
_DIALECT_TYPE = re.compile(r"!(\w+)(?:\.([\w.]+))?")


@dataclass
class _MergedDialect:
    """The data of all the files for one dialect, including what they inherit through `like`."""

    op_tables: list[TomlTable] = field(default_factory=list)
    bare_names: list[str] = field(default_factory=list)
    value_types: list[str] = field(default_factory=list)
    drops_prefix: bool = False


class DialectCatalog:
    """Dialect data. Shipped files are loaded on demand; `user_files` extend them and take precedence."""

    def __init__(self, user_files: Sequence[Path] = ()) -> None:
        self._user_files = [read_dialect_file(path) for path in user_files]
        self._dialects: dict[str, _MergedDialect] = {}
        self._semantics_cache: dict[str, OpSemantics] = {}
        self._memory_type_cache: dict[str, bool] = {}

    def lookup_semantics(self, op_name: str) -> OpSemantics:
        """Merge the `[[ops]]` tables that match the qualified `op_name`. A later key replaces an earlier one."""
        if op_name not in self._semantics_cache:
            dialect_name, _, name = op_name.partition(".")
            # The name heuristics of the fallback dialect apply only to ops that no other file describes.
            tables = self._find_op_tables(dialect_name, name) or self._find_op_tables(_FALLBACK_DIALECT, name)
            keys = {key: value for table in tables for key, value in table.items() if key != "names"}
            self._semantics_cache[op_name] = OpSemantics(**keys)
        return self._semantics_cache[op_name]

    @cached_property
    def bare_names(self) -> dict[str, str]:
        """The qualified name of each op that is printed without its dialect prefix, by its printed name."""
        dialect_names = [*_DIALECTS_WITH_BARE_NAMES, *(file.dialect or "" for file in self._user_files)]
        return {
            name: f"{dialect_name}.{name}"
            for dialect_name in dialect_names
            for name in self._load_dialect(dialect_name).bare_names
        }

    def drops_prefix(self, dialect_name: str) -> bool:
        """Return whether ops in the regions of this dialect's ops may be printed without the dialect prefix."""
        return self._load_dialect(dialect_name).drops_prefix

    def may_be_memory(self, type_text: str | None) -> bool:
        """Return whether a value of this type may refer to storage. True for a missing or undescribed type."""
        if type_text is None:
            return True
        if type_text not in self._memory_type_cache:
            self._memory_type_cache[type_text] = "memref<" in type_text or any(
                not any(fnmatchcase(name, pattern) for pattern in self._load_dialect(dialect_name).value_types)
                for dialect_name, name in _DIALECT_TYPE.findall(type_text)
            )
        return self._memory_type_cache[type_text]

    def _find_op_tables(self, dialect_name: str, name: str) -> list[TomlTable]:
        return [
            table
            for table in self._load_dialect(dialect_name).op_tables
            if name in table["names"] or any("*" in glob and fnmatchcase(name, glob) for glob in table["names"])
        ]

    def _load_dialect(self, name: str) -> _MergedDialect:
        if name not in self._dialects:
            # Caching the dialect before it is filled ends a cycle of `like` keys.
            dialect = self._dialects[name] = _MergedDialect()
            files = [shipped_file] if (shipped_file := _read_shipped_file(name)) else []
            files += [file for file in self._user_files if file.dialect == name]
            for file in files:
                if file.like is not None:
                    base_dialect = self._load_dialect(file.like)
                    dialect.op_tables += base_dialect.op_tables
                    dialect.value_types += base_dialect.value_types
                dialect.op_tables += file.ops
                dialect.bare_names += file.bare
                dialect.value_types += file.value_types
                if file.drops_prefix is not None:
                    dialect.drops_prefix = file.drops_prefix
        return self._dialects[name]


@lru_cache(maxsize=256)
def _read_shipped_file(dialect_name: str) -> DialectFile | None:
    paths = (path for path in SHIPPED_DIRECTORY.glob("*.toml") if path.stem == dialect_name)
    return next(map(read_dialect_file, paths), None)
