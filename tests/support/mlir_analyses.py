"""The corpus's expected results for the three MLIR analyses, as test cases."""

import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

_METADATA_KEYS = ("file", "chunk", "source", "note", "names")


def load_corpus_cases(section):
    """Return a case for each file in `section` of expected.json, and for its generic form: its path and its entries."""
    if not (corpus := os.environ.get("EXPLORER_CORPUS")):
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="EXPLORER_CORPUS is not set"))]
    directory, entries_by_file = Path(corpus, "mlir").resolve(), defaultdict(list)
    for entry in json.loads((directory / "expected.json").read_text())[section]:
        entries_by_file[entry["file"]].append(entry)
    cases = []
    for name, entries in entries_by_file.items():
        stem, _, suffix = name.removesuffix(".xz").rpartition(".")
        generic_name = f"{stem}.generic.{suffix}" + ".xz" * name.endswith(".xz")
        cases += [
            pytest.param(directory / file, entries, id=file)
            for file in (name, generic_name)
            if file == name or (directory / file).exists()
        ]
    return cases


def assert_matches_entry(result, entry):
    """Assert that `result`, one object of a command's JSON output, has the values of an expected.json `entry`."""
    expected = {key: value for key, value in entry.items() if key not in _METADATA_KEYS}
    assert {key: result[key] for key in expected} == expected
    assert result["module"] == entry["chunk"]
