"""The exit statuses of commands."""

from enum import IntEnum


class ExitStatus(IntEnum):
    SUCCESS = 0
    FINDINGS = 1
    BAD_INPUT = 2
    DATABASE_FAILED = 3
    INTERRUPTED = 130
