"""Neo4j's jars, which are pinned in jars.txt, downloaded on first use and verified at every start."""

import hashlib
import shutil
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from importlib import resources
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.server import settings
from explorer.server.files import acquire_file_lock, translate_cache_errors

_BROWSER_ARTIFACT = "neo4j-browser"
_MAX_THREADS = 8


class Jar(NamedTuple):
    """One line of a jars.txt file."""

    coordinate: str  # group:artifact:version[:classifier]
    size_bytes: int
    sha256: str

    @property
    def artifact(self) -> str:
        return self.coordinate.split(":")[1]

    @property
    def filename(self) -> str:
        return "-".join(self.coordinate.split(":")[1:]) + ".jar"

    def matches_checksum(self, path: Path) -> bool:
        """Return whether `path` exists and has the pinned SHA-256 checksum."""
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except FileNotFoundError:
            return False


def read_pinned_jars(package: str = "explorer.server") -> list[Jar]:
    """Return the jars in the jars.txt resource of `package`."""
    lines = resources.files(package).joinpath("jars.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [Jar(coordinate, int(size_bytes), sha256) for coordinate, size_bytes, sha256 in rows]


def get_neo4j_version() -> str:
    return next(jar.coordinate.split(":")[2] for jar in read_pinned_jars() if jar.artifact == "neo4j")


def get_jar_directory() -> Path:
    return settings.get_cache_directory() / f"neo4j-{get_neo4j_version()}"


def get_library_class_path() -> list[str]:
    """Return the file names of all jars except Browser's, in class path order."""
    # The manifest of jaxb-runtime references other jars. Unless they precede it, Java 21 rejects the class archive.
    jars = sorted(read_pinned_jars(), key=lambda jar: jar.artifact == "jaxb-runtime")
    return [jar.filename for jar in jars if jar.artifact != _BROWSER_ARTIFACT]


def get_browser_jar() -> Path:
    return get_jar_directory() / next(jar.filename for jar in read_pinned_jars() if jar.artifact == _BROWSER_ARTIFACT)


@translate_cache_errors()
def fetch_jars(jars: list[Jar], directory: Path, progress: Progress, display_name: str = "Neo4j") -> None:
    """Download the `jars` that are missing or corrupt in `directory`. A jar is moved there only after verification.

    `display_name` identifies the download in progress and error messages.
    """
    if not _find_missing_jars(jars, directory):
        return
    directory.mkdir(parents=True, exist_ok=True)
    wait_message = f"Waiting for another command to download {display_name}"
    with acquire_file_lock(directory / "download.lock", progress, wait_message):
        # The Maven client would treat a partially written file as complete.
        staging_directory = directory / "partial"
        shutil.rmtree(staging_directory, ignore_errors=True)
        missing_jars = _find_missing_jars(jars, directory)
        tracker = _DownloadTracker(
            progress,
            display_name,
            total_bytes=sum(jar.size_bytes for jar in jars),
            missing_bytes=sum(jar.size_bytes for jar in missing_jars),
        )
        pool = ThreadPoolExecutor(_MAX_THREADS)
        try:
            downloads = [pool.submit(_download_jar, jar, staging_directory, directory, tracker) for jar in missing_jars]
            for download in as_completed(downloads):
                download.result()
        finally:
            tracker.is_canceled = True
            pool.shutdown(cancel_futures=True)
            shutil.rmtree(staging_directory, ignore_errors=True)
        tracker.report_completion()


class _DownloadTracker:
    """Reports the total progress of concurrent downloads, and cancels them after Ctrl-C or a failure."""

    def __init__(self, progress: Progress, display_name: str, total_bytes: int, missing_bytes: int) -> None:
        self.display_name, self.is_canceled = display_name, False
        self._progress, self._total_bytes, self._completed_bytes = progress, total_bytes, total_bytes - missing_bytes
        self._task = f"Downloading {display_name} ({total_bytes / 1e6:.0f} MB, once)"
        self._lock = Lock()
        self.add_bytes(0)

    def add_bytes(self, byte_count: int) -> None:
        if self.is_canceled:
            raise CancelledError
        with self._lock:
            self._completed_bytes += byte_count
            self._progress(self._task, min(self._completed_bytes, self._total_bytes - 1), self._total_bytes)

    def report_completion(self) -> None:
        self._progress(self._task, self._total_bytes, self._total_bytes)


def _find_missing_jars(jars: list[Jar], directory: Path) -> list[Jar]:
    """Return the `jars` that are absent from `directory` or have the wrong checksum."""
    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        results = pool.map(lambda jar: jar.matches_checksum(directory / jar.filename), jars)
        return [jar for jar, is_valid in zip(jars, results, strict=True) if not is_valid]


def _download_jar(jar: Jar, staging_directory: Path, directory: Path, tracker: _DownloadTracker) -> None:
    from jgo.maven import MavenContext, PythonResolver
    from requests import RequestException

    mirror_url = settings.get_maven_repository()
    repositories = {"mirror": mirror_url} if mirror_url else None
    resolver = PythonResolver(progress_callback=lambda name, size: nullcontext(tracker.add_bytes))
    maven = MavenContext(resolver, repo_cache=staging_directory, remote_repos=repositories, timeout=15)
    group, artifact, version, *classifier = jar.coordinate.split(":")
    try:
        path = maven.project(group, artifact).at_version(version).artifact(*classifier).resolve()
    except (RequestException, RuntimeError) as error:
        cause = f"{jar.filename} is unavailable" if isinstance(error, RuntimeError) else type(error).__name__
        raise DatabaseError(
            f"The one-time download of {tracker.display_name} from the Maven repository failed ({cause}).\n"
            "Check the network and any proxy, then retry the command to resume the download.\n"
            "Without a network, set EXPLORER_CACHE to a copy of another machine's cache, or "
            "EXPLORER_MAVEN_REPOSITORY to a mirror."
            + (" To use a running Neo4j instead, set EXPLORER_NEO4J_URI." if tracker.display_name == "Neo4j" else "")
        ) from error
    if not jar.matches_checksum(path):
        raise DatabaseError(
            f"The downloaded {jar.filename} does not match its pinned SHA-256 checksum, and was discarded.\n"
            "Retry the command. If the error recurs, a proxy or mirror is modifying the file."
        )
    path.replace(directory / jar.filename)
