"""Attribute, type and location aliases."""

import re

from xxhash import xxh3_64_hexdigest

from explorer.loader.readers.mlir.masking import NAME, STRING

# Nested aliases, as in debug information, can expand exponentially.
_MAX_EXPANSION_CHARACTERS = 2**15
_ALIAS_USE = re.compile(rf"{STRING}|[#!]{NAME}")


class AliasTable:
    """The aliases of one chunk or dump. It is truthy if it has an attribute or type alias."""

    def __init__(self) -> None:
        self.locations: dict[str, str] = {}
        self._expansions: dict[str, str] = {}

    def define_alias(self, name: str, text: str) -> None:
        """Define `name` as `text`, with earlier aliases expanded. An oversized expansion is replaced by its digest."""
        if text.startswith("loc("):
            self.locations[name] = text
            return
        text = self.expand_aliases(text)
        if len(text) > _MAX_EXPANSION_CHARACTERS:
            text = f'{name[0]}cut.alias<"{len(text):,} characters, digest {xxh3_64_hexdigest(text.encode())}">'
        self._expansions[name] = text

    def expand_aliases(self, text: str) -> str:
        """Return `text` with the attribute and type aliases outside string literals expanded."""
        if not self._expansions or ("#" not in text and "!" not in text):
            return text
        return _ALIAS_USE.sub(lambda use: self._expansions.get(use[0], use[0]), text)

    def __bool__(self) -> bool:
        return bool(self._expansions)
