"""The timeout of rules that are written in Python."""

import threading
import time
from dataclasses import replace

import pytest

from explorer.queries.rules.execution import ConfiguredRule
from explorer.queries.rules.op_counts import fetch_op_counts
from explorer.queries.rules.rule import RuleError, parse_rule


def loop_forever(scope, parameters):
    while True:
        pass


def run_slow_query(scope, parameters):
    return scope.database.fetch_all("UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)")


@pytest.mark.parametrize("check", [loop_forever, run_slow_query])
def test_timeout_stops_python_rule(load_text, check):
    rule = replace(parse_rule("", "slow.py", "slow"), cypher=None, check=check)
    with load_text("func.func private @f()").context.open_scope(None) as scope:
        start_time = time.monotonic()
        with pytest.raises(RuleError, match=r"stopped after 0\.5 s"):
            ConfiguredRule(rule, {}, 0.5).find_matches(scope, fetch_op_counts(scope))
    for worker in (thread for thread in threading.enumerate() if thread.name == "explorer-rule"):
        worker.join(10)
    assert time.monotonic() - start_time < 10
