"""`Query`: parameter checks, placeholders and row decoding."""

import secrets
import sys
from typing import NamedTuple

import msgspec
import pytest

from explorer.core.ids import get_unit_ids, pack_node_key
from explorer.queries.cypher.query import load_query

SUM = "// parameters: $left (integer),\n//   $right (integer)\nRETURN $left + $right"
ORDERED = "// placeholder: DIRECTION = ASC\nUNWIND [2, 1, 3] AS n WITH n ORDER BY n «DIRECTION» RETURN collect(n)"


class NamedTupleRow(NamedTuple):
    name: str
    line: int | None


class StructRow(msgspec.Struct, array_like=True):
    name: str
    line: int | None


@pytest.fixture
def database(graph):
    return graph.context.database


@pytest.fixture
def create_query(tmp_path, monkeypatch):
    """Yield a function that writes a Cypher file to a temporary package and loads it."""
    package = f"package_{secrets.token_hex(4)}"
    (tmp_path / package).mkdir()
    (tmp_path / package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)

    def write_query(text):
        (tmp_path / package / "query.cypher").write_text(text, encoding="utf-8")
        return load_query(package, "query.cypher")

    yield write_query
    sys.modules.pop(package, None)


def test_load_query_defers_reading_file():
    query = load_query("explorer.queries", "missing.cypher")
    with pytest.raises(FileNotFoundError):
        _ = query.text


def test_load_query_requires_package():
    with pytest.raises(ValueError, match="must belong to a package"):
        load_query(None, "query.cypher")


def test_query_accepts_declared_parameters(database, create_query):
    assert create_query(SUM).fetch_value(database, int, left=1, right=2) == 3


@pytest.mark.parametrize("method", ["fetch_all", "fetch_one", "fetch_value", "write_autocommit"])
@pytest.mark.parametrize(
    "parameters", [{"left": 1}, {"left": 1, "right": 2, "extra": 3}], ids=["missing", "undeclared"]
)
def test_query_rejects_other_parameters(database, create_query, method, parameters):
    arguments = (database,) if method == "write_autocommit" else (database, tuple[int])
    with pytest.raises(TypeError, match=r"query\.cypher takes \['left', 'right'\]; got "):
        getattr(create_query(SUM), method)(*arguments, **parameters)


def test_placeholder_substitution_returns_new_query(database, create_query):
    query = create_query(ORDERED)
    assert query.substitute_placeholders(DIRECTION="DESC").fetch_value(database, list[int]) == [3, 2, 1]
    assert query.fetch_value(database, list[int]) == [1, 2, 3]


def test_placeholder_fragment_adds_its_parameters(create_query):
    query = create_query("// placeholder: VALUE = $default\nRETURN «VALUE»")
    assert query.parameter_names == {"default"}
    assert query.substitute_placeholders(VALUE="$custom").parameter_names == {"custom"}


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        pytest.param("RETURN «VALUE»", {}, id="undeclared"),
        pytest.param("// placeholder: VALUE = 1\nRETURN 1", {}, id="unused"),
        pytest.param("RETURN 1", {"VALUE": "2"}, id="unknown-fragment"),
    ],
)
def test_query_rejects_inconsistent_placeholder(create_query, text, fragments):
    with pytest.raises(ValueError, match="placeholder VALUE"):
        _ = create_query(text).substitute_placeholders(**fragments).text


def test_node_key_expression_equals_pack_node_key(database, create_query):
    unit_id = get_unit_ids(7)[5]
    query = create_query("// parameters: $node\nWITH $node AS node RETURN «key(node)»")
    assert query.fetch_value(database, int, node={"owner": unit_id, "order": 3}) == pack_node_key(unit_id, 3)


@pytest.mark.parametrize(
    ("row_type", "expected_rows"),
    [
        pytest.param(tuple[str, int | None], [("a", 1), ("b", None)], id="tuple"),
        pytest.param(NamedTupleRow, [NamedTupleRow("a", 1), NamedTupleRow("b", None)], id="named-tuple"),
        pytest.param(StructRow, [StructRow("a", 1), StructRow("b", None)], id="struct"),
    ],
)
def test_fetch_all_decodes_rows_by_position(database, create_query, row_type, expected_rows):
    rows = create_query("UNWIND [['a', 1], ['b', null]] AS row RETURN row[0], row[1]").fetch_all(database, row_type)
    assert rows == expected_rows
    assert type(rows[0]) is type(expected_rows[0])


def test_fetch_value_decodes_collected_rows(database, create_query):
    assert create_query("RETURN [['a', 1]]").fetch_value(database, list[StructRow]) == [StructRow("a", 1)]


@pytest.mark.parametrize("columns", ["1, 2", "null, 2", "'a'"], ids=["wrong-type", "null", "missing-column"])
def test_fetch_all_rejects_row_of_other_type(database, create_query, columns):
    with pytest.raises(msgspec.ValidationError):
        create_query(f"RETURN {columns}").fetch_all(database, NamedTupleRow)


@pytest.mark.parametrize("values", ["[]", "[1, 2]"], ids=["no-rows", "two-rows"])
def test_fetch_one_requires_exactly_one_row(database, create_query, values):
    with pytest.raises(ValueError, match="values to unpack"):
        create_query(f"UNWIND {values} AS n RETURN n").fetch_one(database, tuple[int])
