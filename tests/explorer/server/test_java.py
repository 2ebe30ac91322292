"""Java runtime selection, memory limits and the class archive."""

import os
import shutil

import pytest

from explorer.core.errors import DatabaseError
from explorer.core.progress import ignore_progress
from explorer.server import class_archive
from explorer.server.jars import get_library_class_path
from explorer.server.java import find_installed_java, find_java
from explorer.server.memory import MemoryBudget, compute_memory_budget
from explorer.server.process import spawn_jvm
from tests.explorer.server.support import wait_until


@pytest.mark.parametrize(
    ("java_home_version", "path_versions", "expected_version"),
    [
        pytest.param("21.0.5", ["17.0.2"], "21.0.5", id="JAVA_HOME takes precedence"),
        pytest.param("25", ["17"], "17", id="unsupported JAVA_HOME is skipped"),
        pytest.param(None, ["1.8.0_402", "11.0.2", "21"], "21", id="all PATH entries are searched"),
        pytest.param(None, ["19.0.1", "170"], None, id="only 17 and 21 are supported"),
    ],
)
def test_java_search_selects_first_supported_version(
    tmp_path, monkeypatch, java_home_version, path_versions, expected_version
):
    for version in filter(None, [java_home_version, *path_versions]):
        (tmp_path / version / "bin").mkdir(parents=True)
        (tmp_path / version / "bin" / ("java.exe" if os.name == "nt" else "java")).touch(mode=0o755)
        (tmp_path / version / "release").write_text(f'IMPLEMENTOR="x"\nJAVA_VERSION="{version}"\n')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / java_home_version) if java_home_version else "")
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / version / "bin") for version in path_versions))
    java = find_installed_java()
    assert (java and java.parent.parent.name) == expected_version


def test_java_download_without_network_reports_error(tmp_path, closed_port, monkeypatch):
    for name in ("JAVA_HOME", "PATH", "EXPLORER_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("https_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    with pytest.raises(DatabaseError, match="Or install Java 21 and set JAVA_HOME"):
        find_java(ignore_progress)


@pytest.mark.skipif(os.name == "nt", reason="the runtime's layout differs on Windows")
def test_downloaded_java_is_used_from_read_only_cache(tmp_path, monkeypatch):
    for name in ("JAVA_HOME", "PATH", "EXPLORER_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    java = tmp_path / "java-21/runtime/lib/jvm/bin/java"
    java.parent.mkdir(parents=True)
    java.touch()
    (tmp_path / "java-21/finished").touch()
    # Unlike file permissions, a directory at this path prevents even root from acquiring the lock.
    (tmp_path / "java-21/download.lock").mkdir()
    assert find_java(ignore_progress) == java


@pytest.mark.parametrize(
    ("total_megabytes", "heap_megabytes", "expected"),
    [
        pytest.param(1000, None, MemoryBudget(512, 170, 128), id="minimum limits"),
        pytest.param(4000, None, MemoryBudget(1200, 400, 500), id="proportional limits"),
        pytest.param(512000, None, MemoryBudget(8192, 640, 8192), id="maximum limits"),
        pytest.param(4000, 3000, MemoryBudget(3000, 640, 500), id="explicit heap size"),
    ],
)
def test_memory_budget_scales_with_total_memory(total_megabytes, heap_megabytes, expected):
    assert compute_memory_budget(total_megabytes, heap_megabytes) == expected


def test_jvm_accepts_class_archive(downloaded_jars, tmp_path, monkeypatch):
    monkeypatch.setattr(class_archive, "_BUILD_DELAY_SECONDS", 0)
    jar_directory, log_file = tmp_path / "jars", tmp_path / "java.log"
    shutil.copytree(downloaded_jars, jar_directory, ignore=shutil.ignore_patterns("classes-*", "partial"))
    java, class_path = find_java(ignore_progress), get_library_class_path()
    archive = class_archive.ClassArchive(java, jar_directory, class_path, tmp_path)
    stale_file = archive.path.with_suffix(".draft")
    stale_file.write_text("partial output of a killed builder")
    # This small program on the server's class path has few enough classes to archive in seconds.
    main_class = ["org.apache.logging.log4j.core.Version"]
    options = archive.prepare_jvm_options()
    assert spawn_jvm(java, options + main_class, jar_directory, class_path, log_file).wait() == 0
    with archive.build_in_background(load_classes=lambda: None):
        wait_until(archive.path.exists, timeout_seconds=300)
    assert not stale_file.exists()

    options = [*archive.prepare_jvm_options(), "-Xshare:on", "-Xlog:class+load"]
    assert spawn_jvm(java, options + main_class, jar_directory, class_path, log_file).wait() == 0
    assert "log4j.core.Version source: shared objects file" in log_file.read_text()
