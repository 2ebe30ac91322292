"""Invariants of every Cypher file in the package, and of the schema that they are checked against."""

import re

import pytest

from explorer.queries.cypher.header import parse_header_fields
from explorer.queries.cypher.query import load_query
from explorer.queries.cypher.validation import ATTRIBUTE_PREFIX, find_schema_violations, load_schema
from explorer.queries.rules.validation import find_parameter_names
from tests.support.paths import ROOT

CYPHER_PATHS = sorted(
    path.relative_to(ROOT)
    for directory in ("loader", "queries", "explorer")
    for path in (ROOT / directory).rglob("*.cypher")
)
# The edge types that do not form a tree, so that the number of paths over them can be exponential.
NON_TREE_EDGE_TYPES = re.compile(r"FLOWS_TO|WRITES|MAY_WRITE|BRANCHES_TO|CALLS|REFERS_TO|FEEDS|CONTROLS|POINTS_TO")


def load_shipped_query(path):
    subpackages = path.parent.parts[1:] if path.parts[0] == "explorer" else path.parent.parts
    return load_query(".".join(["explorer", *subpackages]), path.name)


def is_rule_or_recipe(path):
    is_rule = path.is_relative_to("queries/rules/packs") and not path.name.startswith("_")
    return is_rule or path.is_relative_to("queries/cookbook")


def explain_query(graph, cypher):
    with graph.context.database.open_session("WRITE") as session:
        return session.run(f"EXPLAIN {cypher}").consume().plan


def find_path_enumerations(plan):
    """Return the operators of `plan` that may enumerate all paths over non-tree edges."""
    operator, details = plan["operatorType"], plan["args"].get("Details", "")
    enumerations = [match for child in plan.get("children", []) for match in find_path_enumerations(child)]
    is_variable_length = operator.startswith(("VarLengthExpand", "Repeat")) and "Pruning" not in operator
    if is_variable_length and NON_TREE_EDGE_TYPES.search(describe_repeated_edges(plan)):
        enumerations.append(f"{operator}: {details}")
    return enumerations


def describe_repeated_edges(plan):
    """Return the text of the edge patterns that a variable-length operator repeats."""
    if not plan["operatorType"].startswith("Repeat"):
        return "".join(re.findall(r"-\[[^\]]*\*[^\]]*\]-", plan["args"]["Details"]))
    operators = [plan["children"][1]]
    for operator in operators:  # The list is also the worklist.
        operators += operator.get("children", [])
    expansions = [operator for operator in operators if operator["operatorType"].startswith("Expand")]
    return " ".join(expansion["args"].get("Details", "") for expansion in expansions)


@pytest.mark.parametrize("path", CYPHER_PATHS, ids=str)
def test_query_uses_only_schema_names(path):
    """The keys of a map parameter are not properties. The `// parameters:` header must name them."""
    cypher = load_shipped_query(path).text
    declaration = " ".join(value for key, value in parse_header_fields(cypher) if key == "parameters")
    assert find_schema_violations(cypher, dict.fromkeys(re.findall(r"\w+", declaration))) == []


@pytest.mark.parametrize("path", [path for path in CYPHER_PATHS if not is_rule_or_recipe(path)], ids=str)
def test_query_header_declares_used_parameters(path):
    query = load_shipped_query(path)
    assert query.parameter_names == find_parameter_names(query.text)


@pytest.mark.parametrize("path", CYPHER_PATHS, ids=str)
def test_query_never_enumerates_all_paths(graph, path):
    assert not find_path_enumerations(explain_query(graph, load_shipped_query(path).text))


@pytest.mark.parametrize(
    "cypher",
    [
        pytest.param("MATCH (a:Op)-[:FLOWS_TO*]->(a) RETURN a", id="variable-length-edge"),
        pytest.param("MATCH p = (a:Op) ((b)-[:CALLS]->(c WHERE c.line > b.line))+ (d) RETURN p", id="quantified-path"),
    ],
)
def test_plan_check_detects_path_enumeration(graph, cypher):
    assert find_path_enumerations(explain_query(graph, cypher))


def test_schema_file_and_documentation_have_same_names():
    documentation = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("schema*.md"))
    schema = load_schema()
    schema_names = {*schema.labels_and_edge_types, *schema.all_properties}
    tables = re.findall(r"^\| (?:Property|Labels?|Edge) \|.*\n((?:\|.*\n)+)", documentation, re.MULTILINE)
    first_cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    defined_names = {name for cell in first_cells for name in re.findall(r"`(\w+)`", cell)}
    assert {name for name in defined_names - schema_names if not name.startswith(ATTRIBUTE_PREFIX)} == set()
    assert schema_names - set(re.findall(r"`(\w+)`", documentation)) == set()
