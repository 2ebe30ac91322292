"""Selection of a Java runtime that Neo4j supports: an installed one, or a download from conda-forge."""

import os
import re
import shutil
from pathlib import Path

from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.server import settings
from explorer.server.files import acquire_file_lock, translate_cache_errors

_SUPPORTED_MAJOR_VERSIONS = ("17", "21")
_DOWNLOAD_TASK = "Downloading Java 21 (once)"


def find_java(progress: Progress) -> Path:
    """Return the `java` executable for Neo4j, downloading a runtime if no supported one is installed."""
    return find_installed_java() or _fetch_java(progress)


def find_installed_java() -> Path | None:
    """Return the first Java 17 or 21 executable in JAVA_HOME or on PATH, in that order."""
    java_home = os.environ.get("JAVA_HOME")
    executable_name = "java.exe" if os.name == "nt" else "java"
    for directory in ([str(Path(java_home, "bin"))] if java_home else []) + os.get_exec_path():
        executable = Path(directory).is_absolute() and shutil.which(Path(directory, executable_name))
        if executable and _read_major_version(java := Path(executable).resolve()) in _SUPPORTED_MAJOR_VERSIONS:
            return java
    return None


def get_release_file(java: Path) -> Path:
    """Return the path of the runtime's version metadata. Reading it is much faster than running `java -version`."""
    return java.parent.parent / "release"


def _read_major_version(java: Path) -> str | None:
    try:
        metadata = get_release_file(java).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    version = re.search(r'^JAVA_VERSION="(\d+)', metadata, re.MULTILINE)
    return version[1] if version else None


@translate_cache_errors()
def _fetch_java(progress: Progress) -> Path:
    """Return the `java` executable in the cache, installing the runtime first if necessary."""
    cache_directory = settings.get_cache_directory()
    # A JVM cannot locate its libraries if its path contains the path list separator.
    if os.pathsep in str(cache_directory):
        cache_directory = settings.get_default_cache_directory()
    directory = cache_directory / "java-21"
    prefix, package_cache, completion_marker = directory / "runtime", directory / "packages", directory / "finished"
    java = prefix / ("Library/lib/jvm/bin/java.exe" if os.name == "nt" else "lib/jvm/bin/java")
    # Check before locking, because the lock file cannot be created in a read-only cache.
    if completion_marker.exists() and java.exists():
        return java
    directory.mkdir(parents=True, exist_ok=True)
    with acquire_file_lock(directory / "download.lock", progress, "Waiting for another command to download Java"):
        if not (completion_marker.exists() and java.exists()):
            completion_marker.unlink(missing_ok=True)
            # Discard a partially linked runtime, but reuse the packages that were downloaded completely.
            shutil.rmtree(prefix, ignore_errors=True)
            _install_java(prefix, package_cache, progress)
            completion_marker.touch()
            shutil.rmtree(package_cache, ignore_errors=True)
    return java


def _install_java(prefix: Path, package_cache: Path, progress: Progress) -> None:
    import asyncio

    import rattler
    from rattler.install import InstallerReporter

    class DownloadReporter(InstallerReporter):
        def __init__(self, total_bytes: int) -> None:
            self._total_bytes = total_bytes
            self._bytes_by_download: dict[int, int] = {}

        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, done: int, total: int | None) -> None:
            self._bytes_by_download[download_idx] = done
            completed_bytes = sum(self._bytes_by_download.copy().values())
            progress(_DOWNLOAD_TASK, min(completed_bytes, self._total_bytes - 1), self._total_bytes)

    async def install_packages() -> None:
        gateway = rattler.Gateway(cache_dir=package_cache / "index")
        virtual_packages = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], ["openjdk 21.*"], gateway, virtual_packages=virtual_packages)
        # The base class implements every callback, although its type annotations declare them abstract.
        reporter = DownloadReporter(sum(record.size or 0 for record in records))  # type: ignore[abstract]
        await rattler.install(
            records, prefix, cache_dir=package_cache, execute_link_scripts=False, show_progress=False, reporter=reporter
        )

    progress(_DOWNLOAD_TASK, 0, None)
    try:
        asyncio.run(install_packages())
    except Exception as error:  # rattler's exceptions have no common base class.
        raise DatabaseError(
            f"Java 17 or 21 is not installed, and the download from conda-forge failed: {error}\n"
            f"Check the network and the free space in {prefix.parent}, then retry the command. "
            "Or install Java 21 and set JAVA_HOME."
        ) from error
    progress(_DOWNLOAD_TASK, 1, 1)
