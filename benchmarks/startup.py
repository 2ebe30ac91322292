"""The latency of the first command on a stopped server. The baseline starts the same jars without explorer."""

import os
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import neo4j

from benchmarks.harness import SMALL_KERNEL, Harness, Measurement
from explorer.server.configuration import find_free_ports
from explorer.server.jars import get_jar_directory, get_library_class_path
from tests.support.servers import run_managed_server


def run_benchmarks(harness: Harness) -> None:
    with run_managed_server(harness.scratch_directory / "home") as variables, patch.dict(os.environ, variables):
        kernel = harness.prepare_input(SMALL_KERNEL)
        harness.run_explorer("load", kernel)
        _wait_for_class_archive()

        def stop_server() -> None:
            harness.run_explorer("server", "stop")

        ls_result = harness.time_explorer("ls", setup=stop_server)
        slice_result = harness.time_explorer("slice", f"{kernel}:100", setup=stop_server)
        model = harness.prepare_input("large/train400.stablehlo.mlir.xz")
        load_result = harness.time_load(model, after_removal=stop_server, run_count=1)
    samples = [_time_baseline_start(harness) for _ in range(1 + harness.run_count)]
    baseline = Measurement(statistics.median(samples[1:]))
    harness.record_result("`ls`, with the server stopped", ls_result, "A plain start, to `RETURN 1`", baseline)
    harness.record_result("`slice` in a kernel, with the server stopped", slice_result)
    harness.record_result("`load` train400.stablehlo, with the server stopped", load_result)


def _wait_for_class_archive() -> None:
    deadline = time.monotonic() + 180
    while not any(get_jar_directory().glob("*.jsa")) and time.monotonic() < deadline:
        time.sleep(1)


def _time_baseline_start(harness: Harness) -> float:
    """Start Neo4j without explorer, and return the seconds until it executes a query."""
    home_directory, port = harness.scratch_directory / "baseline", find_free_ports(None).bolt
    _write_configuration(home_directory, port)
    command = [
        harness.find_executable("java"),
        "-XX:+UseParallelGC",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
        *("-cp", os.pathsep.join(get_library_class_path()), "org.neo4j.server.CommunityEntryPoint"),
        *(f"--home-dir={home_directory}", f"--config-dir={home_directory}", "--console-mode"),
    ]
    start_time = time.perf_counter()
    with subprocess.Popen(
        command, cwd=get_jar_directory(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not _is_database_ready(port):
                if server.poll() is not None:
                    raise RuntimeError(f"Neo4j did not start. See the logs in {home_directory}.")
                time.sleep(0.05)
            return time.perf_counter() - start_time
        finally:
            server.terminate()


def _write_configuration(home_directory: Path, port: int) -> None:
    settings = [
        f"server.bolt.listen_address=127.0.0.1:{port}",
        "server.http.enabled=false",
        "dbms.security.auth_enabled=false",
        "dbms.usage_report.enabled=false",
        "internal.dbms.bolt.netty_server_shutdown_quiet_period=0",
    ]
    home_directory.mkdir(exist_ok=True)
    (home_directory / "neo4j.conf").write_text("\n".join(settings))


def _is_database_ready(port: int) -> bool:
    with (
        suppress(neo4j.exceptions.DriverError, neo4j.exceptions.TransientError),
        neo4j.GraphDatabase.driver(f"bolt://127.0.0.1:{port}") as driver,
        driver.session() as session,
    ):
        return bool(session.run("RETURN 1").single())
    return False
