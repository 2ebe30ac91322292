"""Jar downloads, from a loopback Maven mirror that serves several of the real jars."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

import pytest

from explorer.core.errors import DatabaseError
from explorer.core.progress import ignore_progress
from explorer.server.connection import open_connection
from explorer.server.home_directory import HomeDirectory
from explorer.server.jars import fetch_jars, read_pinned_jars
from tests.explorer.server.support import run_http_server, spawn_python, wait_until
from tests.explorer.test_output import limit_file_size

JARS = [jar for jar in read_pinned_jars() if jar.artifact in ("asm", "slf4j-api", "netty-transport-native-epoll")]
JAR_NAMES = sorted(jar.filename for jar in JARS)
LARGEST_JAR = max(JARS, key=lambda jar: jar.size_bytes).filename
FETCH_SCRIPT = f"""
import pathlib, sys
from explorer.server.jars import Jar, fetch_jars
fetch_jars({JARS!r}, pathlib.Path(sys.argv[1]), lambda *_: None)
"""


@dataclass
class MavenMirror:
    contents: dict[str, bytes]
    requested_names: list[str] = field(default_factory=list)
    stalled_name: str | None = None  # The second half of this jar is sent only after `resume` is set.
    resume: Event = field(default_factory=Event)

    def handle_request(self, request) -> None:
        name = request.path.rpartition("/")[2]
        if name not in self.contents:
            request.send_error(404)
            return
        self.requested_names.append(name)
        content = self.contents[name]
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        with suppress(ConnectionError):
            request.wfile.write(content[: len(content) // 2])
            if name == self.stalled_name:
                self.resume.wait(60)
            request.wfile.write(content[len(content) // 2 :])


@pytest.fixture
def mirror(downloaded_jars, monkeypatch) -> Iterator[MavenMirror]:
    mirror = MavenMirror({name: (downloaded_jars / name).read_bytes() for name in JAR_NAMES})
    with run_http_server(mirror.handle_request) as base_url:
        monkeypatch.setenv("EXPLORER_MAVEN_REPOSITORY", base_url)
        yield mirror
        mirror.resume.set()


def read_jars(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*.jar")}


def test_progress_increases_to_total_size(mirror, tmp_path):
    reports = []
    fetch_jars(JARS, tmp_path, lambda task, done, total: reports.append((done, total)))
    total = sum(map(len, mirror.contents.values()))
    assert (reports[0], reports[-1]) == ((0, total), (total, total))
    assert reports == sorted(reports)
    assert read_jars(tmp_path) == mirror.contents


def test_download_resumes_after_kill(mirror, tmp_path):
    mirror.stalled_name = LARGEST_JAR
    process = spawn_python(FETCH_SCRIPT, str(tmp_path))
    wait_until(lambda: len(list(tmp_path.glob("*.jar"))) == len(JARS) - 1 and list(tmp_path.rglob(LARGEST_JAR)))
    process.kill()
    process.communicate()
    mirror.resume.set()
    mirror.requested_names.clear()
    fetch_jars(JARS, tmp_path, ignore_progress)
    assert mirror.requested_names == [LARGEST_JAR]
    assert read_jars(tmp_path) == mirror.contents
    assert not (tmp_path / "partial").exists()


def test_download_reports_full_disk_and_resumes(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_CACHE", str(tmp_path))
    max_file_bytes = len(mirror.contents[LARGEST_JAR]) - 1
    stderr = spawn_python(FETCH_SCRIPT, str(tmp_path), preexec_fn=limit_file_size(max_file_bytes)).communicate()[1]
    assert f"DatabaseError: Cannot store downloads in {tmp_path}" in stderr
    assert LARGEST_JAR not in read_jars(tmp_path)
    fetch_jars(JARS, tmp_path, ignore_progress)
    assert read_jars(tmp_path) == mirror.contents


def test_concurrent_processes_download_each_jar_once(mirror, tmp_path):
    processes = [spawn_python(FETCH_SCRIPT, str(tmp_path)) for _ in range(8)]
    assert {process.communicate() for process in processes} == {("", "")}
    assert sorted(mirror.requested_names) == JAR_NAMES


def test_corrupt_cached_jar_is_downloaded_again(mirror, tmp_path):
    fetch_jars(JARS, tmp_path, ignore_progress)
    (tmp_path / LARGEST_JAR).write_bytes(mirror.contents[LARGEST_JAR][::-1])
    mirror.requested_names.clear()
    fetch_jars(JARS, tmp_path, ignore_progress)
    assert mirror.requested_names == [LARGEST_JAR]
    assert read_jars(tmp_path) == mirror.contents


def test_jar_with_wrong_checksum_is_discarded(mirror, tmp_path):
    mirror.contents[LARGEST_JAR] = mirror.contents[LARGEST_JAR][::-1]
    with pytest.raises(DatabaseError, match="pinned SHA-256"):
        fetch_jars(JARS, tmp_path, ignore_progress)
    assert LARGEST_JAR not in read_jars(tmp_path)


def test_download_error_names_missing_jar(mirror, tmp_path):
    del mirror.contents[LARGEST_JAR]
    with pytest.raises(DatabaseError, match=LARGEST_JAR):
        fetch_jars(JARS, tmp_path, ignore_progress)


def test_first_start_without_network_fails_fast(new_home: HomeDirectory, closed_port, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EXPLORER_MAVEN_REPOSITORY", f"http://127.0.0.1:{closed_port}")
    start_time = time.monotonic()
    with pytest.raises(DatabaseError, match="Check the network"):
        open_connection()
    assert time.monotonic() - start_time < 10
    assert not new_home.data_directory.exists()


def test_pinned_jar_file_names_are_unique():
    assert len({jar.filename for jar in read_pinned_jars()}) == len(read_pinned_jars())
