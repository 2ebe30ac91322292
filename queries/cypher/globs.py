"""Translation of shell-style globs to regular expressions for Cypher's `=~` operator."""

import re
from collections.abc import Iterable

_WILDCARD_REGEXES = {"*": ".*", "?": "."}


def translate_globs(globs: Iterable[str], *, wildcards: str = "*?") -> str:
    """Return a regular expression, valid in both Java and Python, whose full match is a match of any of `globs`.

    Only the characters in `wildcards` are special.
    """

    def translate_glob(glob: str) -> str:
        return "".join(
            _WILDCARD_REGEXES[character] if character in wildcards else re.escape(character)
            for character in re.sub(r"\*+", "*", glob)
        )

    return "(?s)" + "|".join(map(translate_glob, globs))
