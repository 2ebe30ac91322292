"""Preparation of the data directory and the initial password before the server starts."""

import hashlib
import secrets
import shutil
from pathlib import Path

from explorer.core.output_files import write_atomically
from explorer.server.home_directory import DEFAULT_USER, HomeDirectory

_HASH_ITERATIONS = 1024


def prepare_store(home_directory: HomeDirectory) -> None:
    """Ensure that the store can start, and accepts only the saved password from the outset. Neo4j must be stopped."""
    data_directory = home_directory.data_directory
    store_marker, users_marker = _get_incomplete_markers(home_directory)
    if store_marker.exists() or not data_directory.exists():
        # Neo4j cannot recover from a kill during store creation. No client has used an incomplete store.
        store_marker.touch()
        shutil.rmtree(data_directory, ignore_errors=True)
    password = home_directory.read_password()
    if password is None or users_marker.exists():
        # Users are stored in the system database, separately from the graph. Recreating it applies auth.ini.
        users_marker.touch()
        for subdirectory in ("databases", "transactions"):
            shutil.rmtree(data_directory / subdirectory / "system", ignore_errors=True)
        password = secrets.token_hex(16)
        write_atomically(home_directory.password_file, password + "\n")
    (data_directory / "dbms").mkdir(parents=True, exist_ok=True)
    write_atomically(data_directory / "dbms" / "auth.ini", _format_auth_file(password))


def mark_store_complete(home_directory: HomeDirectory) -> None:
    """Record that the store has accepted a transaction, so that `prepare_store` never deletes it."""
    for marker in _get_incomplete_markers(home_directory):
        marker.unlink(missing_ok=True)


def _get_incomplete_markers(home_directory: HomeDirectory) -> tuple[Path, Path]:
    """Return the files that exist while the store and the system database, respectively, are being created."""
    return home_directory.path / "creating-store", home_directory.path / "creating-users"


def _format_auth_file(password: str) -> str:
    """Return the text that `neo4j-admin dbms set-initial-password` would write, without starting a second JVM."""
    salt = secrets.token_bytes(32)
    digest = salt + password.encode()
    for _ in range(_HASH_ITERATIONS):
        digest = hashlib.sha256(digest).digest()
    return f"{DEFAULT_USER}:SHA-256,{digest.hex()},{salt.hex()},{_HASH_ITERATIONS}:\n"
