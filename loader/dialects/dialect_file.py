"""Read and validate one dialect TOML file."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import msgspec

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.dialects.op_semantics import OpTable, StringKey, StringListKey

TomlTable = dict[str, Any]

_FORMAT_HINT = "docs/dialects.md describes the format."


class DialectFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The top-level keys of a dialect file. None means that the key is absent.

    `ops` stay plain tables, because merging them depends on which keys each one sets. `OpTable` is their schema.
    """

    dialect: StringKey = None
    like: StringKey = None
    bare: StringListKey = ()
    drops_prefix: Annotated[bool | None, msgspec.Meta(description="true or false")] = None
    value_types: StringListKey = ()
    ops: Annotated[Sequence[TomlTable], msgspec.Meta(description="a list of [[ops]] tables")] = ()


def read_dialect_file(path: Path) -> DialectFile:
    """Return the validated contents of `path`. `dialect` defaults to the file's stem.

    Raises `InputError`, naming the `[[ops]]` table and the key, if the file is invalid.
    """
    try:
        document = tomllib.loads(InputFile(path.name, str(path), path).text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(path), f"this dialect file is not valid TOML: {error}.", _FORMAT_HINT) from error
    if cause := _find_schema_error(document, DialectFile, "a dialect file"):
        raise InputError(str(path), f"{cause}.", _FORMAT_HINT)
    dialect_file = DialectFile(**{"dialect": path.stem, **document})
    for number, table in enumerate(dialect_file.ops, 1):
        cause = _find_schema_error(table, OpTable, "an [[ops]] table")
        if not cause and "names" not in table:
            cause = "`names` must be a list of op names, but it is missing"
        if cause:
            names = f" (names = {table['names']!r})" if "names" in table else ""
            raise InputError(str(path), f"in [[ops]] table {number}{names}, {cause}.", _FORMAT_HINT)
    return dialect_file


def _find_schema_error(table: Mapping[str, Any], schema: type[msgspec.Struct], table_name: str) -> str | None:
    """Describe the first invalid key of `table`, or return None if `table` conforms to `schema`."""
    if _conforms_to_schema(table, schema):
        return None
    # Every field is optional and independent of the others, so some key also fails when it is validated alone.
    key = next(key for key in table if not _conforms_to_schema({key: table[key]}, schema))
    if key not in schema.__struct_fields__:
        return f"`{key}` is not a key of {table_name}"
    _, metadata = get_args(get_type_hints(schema, include_extras=True)[key])
    return f"`{key}` must be {metadata.description}; got {table[key]!r}"


def _conforms_to_schema(table: Mapping[str, Any], schema: type[msgspec.Struct]) -> bool:
    try:
        msgspec.convert(table, schema)
    except msgspec.ValidationError:
        return False
    return True
