"""Record the snapshots that tests/compatibility compares with. Run it only on the code of a release.

From the repository's root: python -m tools.record_compatibility
It overwrites no file, because a snapshot of a later commit would hide a breaking change.
"""

import io
import json
import lzma
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import explorer
from explorer.cli.main import run
from tests.compatibility import api, baselines, commands, stores
from tests.compatibility.environment import create_workspace, enter_workspace, open_session
from tests.compatibility.snapshots import FIXTURE_DIRECTORY


@dataclass
class CommandResult:
    status: int
    out: str

    @property
    def json(self):
        return json.loads(self.out)


def run_command(*arguments, stdin=b""):
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with (
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        status = run(list(arguments))
    return CommandResult(status, stdout.buffer.getvalue().decode())


def write_snapshot(name, snapshot):
    with (FIXTURE_DIRECTORY / f"{name}.json").open("x", encoding="utf-8") as file:
        file.write(json.dumps(snapshot, indent=1) + "\n")


def encode_value(value):
    return {"bytes": value.hex()} if isinstance(value, bytes) else {"datetime": value.iso_format()}


def write_store(session):
    nodes = session.run("MATCH (n) RETURN elementId(n), labels(n), properties(n)").values()
    edges = session.run("MATCH (a)-[e]->(b) RETURN elementId(a), elementId(b), type(e), properties(e)").values()
    schema = session.run("SHOW INDEXES YIELD type, createStatement WHERE type <> 'LOOKUP' RETURN createStatement")
    indexes = {row[0]: index for index, row in enumerate(nodes)}
    store = {
        "schema": schema.value(),
        "nodes": [row[1:] for row in nodes],
        "edges": [[indexes[source], indexes[target], *rest] for source, target, *rest in edges],
    }
    with lzma.open(stores.STORE_PATH, "xt", encoding="utf-8") as file:
        json.dump(store, file, default=encode_value)


def record_store(graph):
    programs = {example: graph.load(f"examples/{example}") for example in stores.EXAMPLES}
    write_snapshot("graphs", {example: stores.capture_graph(graph, each.name) for example, each in programs.items()})
    with open_session(run_command) as session:
        # The paths of the recording machine are no part of the format.
        session.run("MATCH (p:Program) SET p.path = '/examples/' + p.name").consume()
        write_snapshot("schema", stores.capture_schema(session))
        write_store(session)
    write_snapshot(
        "store_commands", {each: commands.capture_command(run_command, each) for each in stores.STORE_COMMANDS}
    )
    for program in programs.values():
        graph.remove(program.name)


def record_baseline(graph):
    audit = baselines.run_audit(graph, budgets=baselines.BUDGETS, write_baseline="baseline.json")
    write_snapshot("fingerprints", baselines.list_fingerprints(audit.accepted))
    shutil.copy("baseline.json", FIXTURE_DIRECTORY)


def main():
    with create_workspace() as workspace, enter_workspace(workspace), explorer.connect(warn=print) as graph:
        write_snapshot("syntax", commands.capture_syntax(run_command))
        write_snapshot("rules", commands.capture_rules(run_command))
        write_snapshot("signatures", api.capture_signatures())
        record_store(graph)
        record_baseline(graph)
        write_snapshot("commands", {each: commands.capture_command(run_command, each) for each in commands.COMMANDS})
        write_snapshot("lifecycle", commands.capture_lifecycle(run_command))
        write_snapshot("results", {name: api.capture_call(graph, name) for name in api.CALLS})


if __name__ == "__main__":
    main()
