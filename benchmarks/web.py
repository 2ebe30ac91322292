"""The web UI in Chromium on large inputs. The baseline is a small kernel."""

import statistics
import time
from collections import defaultdict

from benchmarks.harness import SMALL_KERNEL, Harness, Measurement, MissingPrerequisiteError
from tests.explorer.web.support import launch_chromium, run_web_server

LARGE_INPUTS = {
    "train400.linalg (461,000 lines)": "large/train400.linalg.mlir.xz",
    "the log of 8,348 dumps": "large/train2.iree-after-all.log.xz",
}
_IS_RENDERED_SCRIPT = "document.querySelector('#source code') && !document.querySelector('#source .row:empty')"
_SCROLL_SCRIPT = """async (fraction) => {
  const source = document.querySelector('#source .virtual');
  source.scrollTop = fraction * source.scrollHeight;
  await new Promise(requestAnimationFrame);
}"""


def run_benchmarks(harness: Harness) -> None:
    with launch_chromium() as browser:
        if not browser:
            raise MissingPrerequisiteError("Chromium is not installed")
        baselines = _time_actions(browser, harness.prepare_input(SMALL_KERNEL), harness.run_count)
        for name, file in LARGE_INPUTS.items():
            path = harness.prepare_input(file)
            for label, result in _time_actions(browser, path, harness.run_count).items():
                harness.record_result(f"`open`, {name}: {label}", result, "A 200-line kernel", baselines[label])
            harness.remove_programs(path)


def _time_actions(browser, program, run_count: int) -> dict[str, Measurement]:
    """Return the median time of each action, excluding one run that warms up Neo4j.

    Each run uses a new `explorer open` process and a new browser context, so that their caches are empty.
    """
    samples = defaultdict(list)
    for _ in range(1 + run_count):
        with run_web_server(program) as url, browser.new_context(viewport={"width": 1440, "height": 860}) as context:
            page = context.new_page()
            for label, action in _ACTIONS.items():
                start_time = time.perf_counter()
                action(page, url)
                samples[label].append(time.perf_counter() - start_time)
    return {label: Measurement(statistics.median(times[1:])) for label, times in samples.items()}


def _open_page(page, url: str) -> None:
    page.goto(url)
    page.wait_for_function(f"() => {_IS_RENDERED_SCRIPT}")


def _scroll_source(page, url: str) -> None:
    for fraction in (0.9, 0.1, 0.7, 0.3, 0.5):
        page.evaluate(_SCROLL_SCRIPT, fraction)
        page.wait_for_function(f"() => {_IS_RENDERED_SCRIPT}")


def _click_value(page, url: str) -> None:
    page.locator("#source .t-value").nth(3).dispatch_event("click")
    page.wait_for_function("() => document.querySelector('#details h2')")


_ACTIONS = {
    "to the first screen": _open_page,
    "five jumps of the scroll bar": _scroll_source,
    "a first click on a value": _click_value,
}
