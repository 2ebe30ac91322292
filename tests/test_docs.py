"""Tests that the manual's examples run and print what it shows, that its links resolve, and that it is complete.

In expected output, `…` matches any text within a line, and runs of whitespace are equivalent.

- In a `console` block, each line below a command must match a whole output line, in order. Lines may be omitted.
  A command whose exit status is not 0 ends with a comment such as `# exit status 1`.
- A `python` block must print exactly the `text` block that follows it, or nothing if there is none.
- A `cypher` block must return a row for at least one of the examples.
"""

import re
import shlex
import shutil
import sys
from contextlib import redirect_stderr

import pytest
import typer.main

from explorer.analyses.registry import list_analysis_names
from explorer.cli.main import app
from explorer.queries.cookbook.recipes import load_recipes
from tests.support.paths import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WILDCARD = "…"
CODE_BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?", re.MULTILINE | re.DOTALL
)
CONSOLE_COMMAND = re.compile(r"explorer (?P<arguments>.*?)(?: +# exit status (?P<status>\d+))?")


def read_page(path):
    return (ROOT / path).read_text(encoding="utf-8")


def read_manual():
    return "\n".join(map(read_page, PAGES))


def collect_code_blocks(language):
    """Return a test parameter for each `CODE_BLOCK` match in `language`, with its page and line as the id."""
    parameters = []
    for page in PAGES:
        text = read_page(page)
        for block in CODE_BLOCK.finditer(text):
            if block["language"] == language:
                line_number = text.count("\n", 0, block.start("code")) + 1
                parameters.append(pytest.param(block, id=f"{page.name}:{line_number}"))
    return parameters


def collect_commands(command, names=()):
    """Return `command` and all its subcommands, by their command lines."""
    commands = {" ".join(["explorer", *names]): command}
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for name in command.list_commands(context):
            commands |= collect_commands(command.get_command(context, name), (*names, name))
    return commands


COMMANDS = collect_commands(typer.main.get_command(app))


def normalize_lines(text):
    """Return the non-blank lines of `text`, stripped, with each run of whitespace replaced by one space."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def matches_line(expected_line, actual_line):
    pattern = ".*".join(map(re.escape, expected_line.split(WILDCARD)))
    return re.fullmatch(pattern, actual_line) is not None


def find_unmatched_line(expected_output, actual_output):
    """Return the first expected line that matches no actual line after the previous match, or None."""
    remaining_lines = iter(normalize_lines(actual_output))
    for expected_line in normalize_lines(expected_output):
        if not any(matches_line(expected_line, actual_line) for actual_line in remaining_lines):
            return expected_line
    return None


def collect_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", read_page(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    relative_path, _, anchor = link.partition("#")
    target = page.parent / relative_path if relative_path else page
    return target.exists() and (not anchor or anchor in collect_anchors(target))


def contains_term(text, term):
    """Return whether `term` occurs in `text` other than as a part of a longer name or option."""
    return re.search(rf"(?<![\w-]){re.escape(term)}(?![\w-])", text) is not None


@pytest.fixture(scope="module")
def examples_directory(tmp_path_factory):
    """Return a copy of the examples. With a symbolic link, commands would print absolute paths."""
    return shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("checkout") / "examples")


@pytest.fixture
def working_directory(examples_directory, monkeypatch):
    """Change to the temporary parent of the examples, because commands may write files."""
    monkeypatch.chdir(examples_directory.parent)


@pytest.fixture(scope="module")
def examples(graph, examples_directory):
    return list(graph.load_all(examples_directory))


@pytest.mark.parametrize(
    ("expected_output", "unmatched_line"),
    [
        pytest.param("a  1\nc 3", None, id="omitted-line"),
        pytest.param("a …\n…\n… 3", None, id="wildcards"),
        pytest.param("d …", "d …", id="wrong-text-before-wildcard"),
        pytest.param("… 4", "… 4", id="wrong-text-after-wildcard"),
        pytest.param("a", "a", id="partial-line"),
        pytest.param("a .", "a .", id="regex-syntax-is-literal"),
        pytest.param("b 2\na 1", "a 1", id="wrong-order"),
    ],
)
def test_output_comparison_reports_first_unmatched_line(expected_output, unmatched_line):
    assert find_unmatched_line(expected_output, "a 1\nb 2\nc 3\n") == unmatched_line


@pytest.mark.parametrize("block", collect_code_blocks("console"))
def test_console_example_has_documented_status_and_output(cli, working_directory, block):
    preamble, *entries = re.split(r"^\$ ", block["code"].replace("\\\n", " "), flags=re.MULTILINE)
    assert not preamble, "A console block must start with a command."
    for entry in entries:
        command_line, _, expected_output = entry.partition("\n")
        command = CONSOLE_COMMAND.fullmatch(command_line)
        assert command, f"Expected an explorer command; got {command_line!r}. Use an sh block for other commands."
        # Interleave the two streams, as a terminal does.
        with redirect_stderr(sys.stdout):
            result = cli(*shlex.split(command["arguments"]))
        transcript = f"$ {command_line}\n{result.out}"
        assert result.status == int(command["status"] or 0), transcript
        assert find_unmatched_line(expected_output, result.out) is None, transcript


@pytest.mark.parametrize("block", collect_code_blocks("python"))
def test_python_example_prints_documented_output(graph, working_directory, capsys, block):
    exec(compile(block["code"], "<manual>", "exec"), {"__name__": "__main__"})
    actual_output, expected_output = capsys.readouterr().out, block["output"] or ""
    assert find_unmatched_line(expected_output, actual_output) is None, actual_output
    assert len(normalize_lines(actual_output)) == len(normalize_lines(expected_output)), actual_output


@pytest.mark.parametrize("block", collect_code_blocks("cypher"))
def test_cypher_example_returns_rows(examples, block):
    parameters = dict(re.findall(r"^// :param (\w+) => '([^']*)'", block["code"], re.MULTILINE))
    assert any(program.query(block["code"], parameters, at="all") for program in examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", CODE_BLOCK.sub("", read_page(page)))
    assert [link for link in links if not is_valid_link(page, link)] == []


@pytest.mark.parametrize("command_line", [command_line for command_line in COMMANDS if command_line != "explorer"])
def test_command_is_documented(command_line):
    _, name, *subcommand_names = command_line.split()
    first_cells = re.findall(r"^\| (.*?) \| ", read_page("docs/commands.md"), re.MULTILINE)
    assert name in re.findall(r"`([\w-]+)", " ".join(first_cells))
    if subcommand_names:
        assert contains_term(read_manual(), command_line)


@pytest.mark.parametrize("command_line", COMMANDS)
def test_command_options_are_documented(command_line):
    manual = read_manual()
    undocumented_options = []
    for parameter in COMMANDS[command_line].params:
        # One long spelling is enough, such as `--no-memory` for `--memory/--no-memory`.
        spellings = [name for name in [*parameter.opts, *parameter.secondary_opts] if name.startswith("--")]
        if spellings and not any(contains_term(manual, spelling) for spelling in spellings):
            undocumented_options.append(spellings[0])
    assert undocumented_options == []


@pytest.mark.parametrize("name", list_analysis_names())
def test_analysis_is_documented(name):
    assert f"`{name}`" in read_page("docs/commands.md")
    assert f"| `{name}` |" in read_page("docs/python.md")
    assert f"$ explorer analyze {name} " in read_manual()


@pytest.mark.parametrize("recipe", load_recipes(), ids=lambda recipe: recipe.id)
def test_cookbook_page_contains_recipe(recipe):
    assert f"## {recipe.title}\n\n```cypher\n{recipe.cypher}```" in read_page("docs/cookbook.md")
