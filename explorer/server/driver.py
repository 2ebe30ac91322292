"""Creation of Neo4j drivers, with the same configuration for managed and external servers."""

import logging

import neo4j

# Without a handler, Python prints the driver's log to stderr. Relevant failures are also raised as exceptions.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def create_driver(uri: str, user: str, password: str | None, timeout_seconds: float) -> neo4j.Driver:
    """Return a driver that connects on first use. A `password` of None disables authentication."""
    return neo4j.GraphDatabase.driver(
        uri,
        auth=None if password is None else (user, password),
        user_agent="explorer",
        telemetry_disabled=True,
        notifications_min_severity="OFF",
        # A server restart or a firewall may have dropped an idle connection.
        liveness_check_timeout=2,
        connection_timeout=timeout_seconds,
        # This timeout also covers a listener that accepts the connection but never responds.
        connection_acquisition_timeout=timeout_seconds * 2,
    )


def connect_driver(uri: str, user: str, password: str | None, timeout_seconds: float) -> neo4j.Driver:
    """Return a driver with one open, authenticated connection. Driver exceptions are not translated."""
    driver = create_driver(uri, user, password, timeout_seconds)
    try:
        driver.verify_connectivity()
    except BaseException:
        driver.close()
        raise
    return driver
