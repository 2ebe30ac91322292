"""Resolve MLIR `loc(…)` attributes to positions in the original source program."""

import re
from collections.abc import Mapping

from explorer.loader.property_values import to_property_value
from explorer.loader.readers.mlir.attributes import unquote_string
from explorer.loader.readers.mlir.masking import NAME, STRING
from explorer.loader.records import Properties

_MAX_STACK_FRAMES = 16
_MAX_ALIAS_DEPTH = 256
_COMPONENT = re.compile(rf"fused<[^>]*>|(?P<file>{STRING})(?P<line>:\d+(?::\d+)?)?|(?P<alias>#{NAME})")

_ParsedLocation = tuple[tuple[str, ...], str | None]  # The frames, innermost first, and the first name.


class LocationResolver:
    """Resolves the locations of one document, given the text of its location aliases by name."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        self._alias_cache: dict[str, _ParsedLocation] = {}
        self._property_cache: dict[str, Properties] = {}

    def resolve_location(self, location: str) -> Properties:
        """Return the node properties for `location`. The result is cached and must not be modified.

        `loc` is the innermost `file:line:column`, or else the location's name. `loc_stack` has all the frames,
        if there are several.
        """
        if (properties := self._property_cache.get(location)) is None:
            frames, name = self._parse_location(location, 0)
            properties = self._property_cache[location] = {}
            if frames or name:
                properties["loc"] = to_property_value(frames[0] if frames else name)
            if len(frames) > 1:
                properties["loc_stack"] = to_property_value(frames)
        return properties

    def _parse_location(self, text: str, depth: int) -> _ParsedLocation:
        frames: list[str] = []
        first_name = None
        for component in _COMPONENT.finditer(text):
            name = None
            if component["line"]:
                frames.append(unquote_string(component["file"]) + component["line"])
            elif component["file"]:
                name = unquote_string(component["file"])
            elif (alias := component["alias"]) in self._aliases and depth < _MAX_ALIAS_DEPTH:
                if alias not in self._alias_cache:
                    self._alias_cache[alias] = ((), None)  # This entry ends the recursion of a cyclic alias.
                    self._alias_cache[alias] = self._parse_location(self._aliases[alias], depth + 1)
                alias_frames, name = self._alias_cache[alias]
                frames += alias_frames
            first_name = first_name or name
        return tuple(dict.fromkeys(frames))[:_MAX_STACK_FRAMES], first_name
