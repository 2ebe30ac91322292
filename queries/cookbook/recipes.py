"""The cookbook's recipes, which are the .cypher files in this directory."""

from dataclasses import dataclass
from importlib.resources import files
from operator import attrgetter

from explorer.queries.cypher.header import parse_header_fields, strip_header


@dataclass(frozen=True)
class Recipe:
    """An example query. `cypher` excludes the header."""

    id: str
    title: str
    cypher: str


def load_recipes() -> list[Recipe]:
    """Return the recipes in the order of their file names, which is the order of docs/cookbook.md."""
    resources = sorted(files(__package__).iterdir(), key=attrgetter("name"))
    return [_parse_recipe(file.read_text(encoding="utf-8")) for file in resources if file.name.endswith(".cypher")]


def _parse_recipe(text: str) -> Recipe:
    fields = dict(parse_header_fields(text))
    return Recipe(fields["id"], fields["title"], strip_header(text))
