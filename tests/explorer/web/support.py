"""Helpers that start `explorer open` and Chromium, and a page object for the web UI."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

# The tests' programs use this in names and attributes. The web UI must display it as text.
MARKUP = "<img/src=x/onerror=alert(1)>"
expect.set_options(timeout=30_000)


@contextmanager
def run_web_server(*arguments):
    """Run `explorer open` with `arguments` on a free port, and yield the URL that it prints."""
    command = [sys.executable, "-m", "explorer", "open", "--no-open", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://"), f"expected `explorer open` to print a URL; got {url!r}"
            yield url
        finally:
            process.terminate()


@contextmanager
def launch_chromium():
    """Yield a headless Chromium, or None if none is on PATH."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        yield None
        return
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


class WebUI:
    """Locators and actions for one browser tab."""

    def __init__(self, page, base_url):
        self.page = page
        self.base_url = base_url
        self.details = page.locator("#details")
        self.details_title = self.details.locator("h2")
        self.selected_row = page.locator("#source .row.selected")
        self.view = page.locator("#view")
        self.node_titles = self.view.locator(".node > .title")

    def open_program(self, name, **url_parameters):
        """Open the program that the `programs` fixture has under `name`, and wait for its source."""
        self.page.goto(f"{self.base_url}#{urlencode({'program': f'web-{name}', **url_parameters})}")
        expect(self.page.locator("#source code").first).to_be_attached()

    def locate_line_numbers(self, row_selector):
        """Return the line numbers of the source rows that match the CSS selector `row_selector`."""
        return self.page.locator(f"#source .row{row_selector} .line")

    def locate_button(self, name):
        return self.view.get_by_role("button", name=name, exact=True)

    def locate_node(self, title):
        return self.view.locator(".node").filter(has=self.page.get_by_text(title, exact=True))

    def click_identifier(self, identifier, row_text):
        """Click `identifier` in the first row that contains `row_text`, and wait until it is marked."""
        self.page.locator("#source .row", has_text=row_text).first.get_by_text(identifier, exact=True).first.click()
        expect(self.page.locator("#source .cursor").locator(".use, .definition").first).to_have_text(identifier)

    def press_key(self, key):
        self.page.keyboard.press(key)

    def type_query(self, cypher):
        """Replace the editor's text with `cypher`."""
        self.view.locator(".CodeMirror").click()
        self.press_key("Control+a")
        self.page.keyboard.insert_text(cypher)

    def run_query(self, cypher):
        self.type_query(cypher)
        self.press_key("Control+Enter")
