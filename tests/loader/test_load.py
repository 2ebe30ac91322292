"""The interpreter settings that a load changes and restores."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer.core.errors import InputError
from explorer.core.progress import ignore_progress
from explorer.loader.inputs import discover_inputs
from explorer.loader.load import Loader
from explorer.loader.store import catalog


@pytest.fixture
def begin_load(graph, write_file):
    """Return a function that starts to load a text, and returns the function that finishes the load."""
    catalog.initialize_store(graph.context.database)
    loader = Loader(graph.context.database, graph.user, [], lambda unit_ids: None, ignore_progress, print)
    yield lambda text: loader.begin_load(discover_inputs(write_file(text))[0], None)
    gc.enable()


@pytest.mark.parametrize("was_enabled", [True, False], ids=["gc-enabled", "gc-disabled"])
def test_overlapping_loads_restore_gc_after_last_finishes(begin_load, was_enabled):
    if not was_enabled:
        gc.disable()
    finish_functions = [begin_load("x.first"), begin_load("x.second")]
    gc_states = [gc.isenabled()]
    with ThreadPoolExecutor(1) as executor:
        for finish_load in finish_functions:
            executor.submit(finish_load).result()
            gc_states.append(gc.isenabled())
    assert gc_states == [False, False, was_enabled]


def test_continuously_overlapping_loads_collect_garbage(begin_load, monkeypatch):
    monkeypatch.setattr("explorer.loader.load._MAX_LOADS_BETWEEN_COLLECTIONS", 2)
    finish_functions = [begin_load(f"x.op{index}") for index in range(3)]
    initial_count = gc.get_stats()[-1]["collections"]
    collection_counts = []
    for finish_load in finish_functions:
        finish_load()
        collection_counts.append(gc.get_stats()[-1]["collections"] - initial_count)
    assert collection_counts[:2] == [0, 1]


def test_recursion_limit_is_restored_before_finish_step(begin_load):
    original_limit = sys.getrecursionlimit()
    finish_load = begin_load("x.a {\n" * 1000 + "}\n" * 1000)
    limit_before_finish = sys.getrecursionlimit()
    assert (finish_load().outcome, limit_before_finish) == ("loaded", original_limit)


def test_failed_load_restores_gc_and_recursion_limit(begin_load):
    original_limit = sys.getrecursionlimit()
    with pytest.raises(InputError):
        begin_load("module {")
    assert (gc.isenabled(), sys.getrecursionlimit()) == (True, original_limit)
