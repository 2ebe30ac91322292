"""Test cases from the corpus's questions.json, which pairs commands with their expected results."""

import json
import os
import shlex
from pathlib import Path

import pytest


def load_corpus_cases(command, *path_prefixes):
    """Return a pytest parameter for each case that runs `command` on a file that starts with any of `path_prefixes`."""
    if not (corpus := os.environ.get("EXPLORER_CORPUS")):
        return [pytest.param(None, marks=pytest.mark.skip(reason="EXPLORER_CORPUS is not set"))]
    all_cases = json.loads(Path(corpus, "questions.json").read_text())
    cases = [
        case for case in all_cases if case["command"].split()[1] == command and case["file"].startswith(path_prefixes)
    ]
    assert cases, f"the corpus has no {command} case under {path_prefixes}"
    return [pytest.param(case, id=case["command"].removeprefix("explorer ")[:110]) for case in cases]


def build_case_commands(case, corpus):
    """Return the argument list of each command of `case`, with an absolute file path and JSON output."""
    return [
        [argument.replace(case["file"], str(corpus / case["file"])) for argument in shlex.split(command_line)[1:]]
        + ["--format", "json"]
        for command_line in case["command"].split("; ")
    ]
