"""Isolating groups of tests on one server by giving each its own user."""

import os
import secrets
from contextlib import contextmanager
from unittest.mock import patch

import explorer


def create_user_name():
    return f"test-{secrets.token_hex(4)}"


@contextmanager
def connect_as_new_user():
    """Yield a `Graph` of a new user, who is also the user of every command that runs meanwhile."""
    with patch.dict(os.environ, EXPLORER_USER=create_user_name()), explorer.connect(warn=lambda message: None) as graph:
        yield graph
        # An external test server outlives the session, so remove this user's programs.
        for program in graph.programs() if os.environ.get("EXPLORER_TEST_NEO4J_URI") else ():
            if program.info.user == graph.user:
                graph.remove(program.name)
