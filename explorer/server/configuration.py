"""The managed server's ports, Neo4j settings and JVM options."""

import socket
from contextlib import ExitStack

from explorer.server import settings
from explorer.server.home_directory import HOST, Ports
from explorer.server.memory import MemoryBudget, compute_memory_budget, get_total_memory_megabytes


def find_free_ports(preferred_ports: Ports | None) -> Ports:
    """Return free ports, reusing each free one of `preferred_ports` so that saved URLs stay valid after a restart."""
    with ExitStack() as listeners:

        def reserve_port(port: int) -> int:
            try:
                listener = socket.create_server((HOST, port))
            except OSError:
                listener = socket.create_server((HOST, 0))
            return int(listeners.enter_context(listener).getsockname()[1])

        return Ports(*map(reserve_port, preferred_ports or (0, 0)))


def format_neo4j_configuration(ports: Ports) -> str:
    """Return the text of neo4j.conf."""
    bolt_address, http_address = f"{HOST}:{ports.bolt}", f"{HOST}:{ports.http}"
    values = {
        "server.default_listen_address": HOST,
        "server.bolt.listen_address": bolt_address,
        "server.bolt.advertised_address": bolt_address,
        "server.http.listen_address": http_address,
        "server.http.advertised_address": http_address,
        "server.http_enabled_modules": "BROWSER",
        "dbms.security.auth_enabled": "true",
        # The password is random, and a lockout would let any local user deny service with failed logins.
        "dbms.security.auth_max_failed_attempts": "0",
        # Disable telemetry, and prevent queries from reading files and URLs.
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "dbms.security.http_static_content_security_policy_header": _format_content_security_policy(bolt_address),
        "dbms.security.allow_csv_import_from_file_urls": "false",
        "internal.dbms.cypher_ip_blocklist": "0.0.0.0/0,::/0",
        "server.memory.pagecache.size": f"{_get_memory_budget().page_cache_megabytes}m",
        # Otherwise a statement is replanned whenever a list parameter's length gains a digit.
        "internal.cypher.use_parameter_size": "false",
        # No backup needs the transaction log, and it would grow larger than the store.
        "db.tx_log.rotation.retention_policy": "keep_none",
        "db.tx_log.preallocate": "false",
        # Otherwise a full system report is logged at every start.
        "internal.dbms.dump_diagnostics": "false",
        # Otherwise shutdown takes ten seconds.
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    }
    lines = [f"{name}={value}\n" for name, value in values.items()]
    return "# explorer rewrites this file at every start.\n" + "".join(lines)


def build_jvm_options() -> list[str]:
    budget = _get_memory_budget()
    return [
        # Loads need throughput, and pause times are irrelevant.
        "-XX:+UseParallelGC",
        f"-Xmx{budget.heap_megabytes}m",
        f"-Xmn{budget.young_generation_megabytes}m",
        # Large initial sizes avoid a full collection each time the heap or the metaspace grows during start-up.
        f"-Xms{budget.young_generation_megabytes * 2}m",
        "-XX:MetaspaceSize=256m",
        # Less inlining reduces JIT compilation time during the first loads.
        "-XX:MaxInlineLevel=6",
        "-XX:InlineSmallCode=1000",
        # The Cypher parser and planner are recursive.
        "-Xss16m",
        "-Djava.awt.headless=true",
        "-Dfile.encoding=UTF-8",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
    ]


def _get_memory_budget() -> MemoryBudget:
    return compute_memory_budget(get_total_memory_megabytes(), settings.get_heap_megabytes())


def _format_content_security_policy(bolt_address: str) -> str:
    """Return a policy that blocks the analytics scripts and fonts that Browser requests even with telemetry off."""
    return (
        "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        f"font-src 'self' data:; connect-src 'self' ws://{bolt_address} http://{bolt_address}; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
