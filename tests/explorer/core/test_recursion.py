"""Threads share the interpreter's recursion limit, and a `Graph`."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from explorer.core.recursion import allow_deep_recursion, limit_recursion
from tests.support.paths import EXAMPLES

TIMEOUT_SECONDS = 30


def test_limit_stays_raised_until_last_thread_exits():
    original_limit, has_entered, may_exit = sys.getrecursionlimit(), Event(), Event()

    def hold_raised_limit():
        with allow_deep_recursion():
            has_entered.set()
            assert may_exit.wait(TIMEOUT_SECONDS)
            return sys.getrecursionlimit()

    with ThreadPoolExecutor(1) as pool:
        with allow_deep_recursion():
            future = pool.submit(hold_raised_limit)
            assert has_entered.wait(TIMEOUT_SECONDS)
        may_exit.set()
        assert future.result() > original_limit
    assert sys.getrecursionlimit() == original_limit


def test_limit_is_not_lowered_while_another_thread_recurses():
    has_lowered = Event()

    def lower_limit():
        with allow_deep_recursion(), limit_recursion(500):
            has_lowered.set()
            return sys.getrecursionlimit()

    with ThreadPoolExecutor(1) as pool:
        with allow_deep_recursion():
            future = pool.submit(lower_limit)
            assert not has_lowered.wait(0.2)
        assert future.result(TIMEOUT_SECONDS) == 500


def test_concurrent_loads_and_analyses_restore_interpreter_state(graph, write_file):
    script = (EXAMPLES / "tir/two_matmuls.py").read_text(encoding="utf-8")
    original_state = sys.getrecursionlimit(), gc.isenabled()

    def count_flops(index):
        return graph.load(write_file(script, f"script{index}.py")).analyze("flops")[0].module_flops

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_flops, range(8))) == [65_536 + 512] * 8
    assert (sys.getrecursionlimit(), gc.isenabled()) == original_state
