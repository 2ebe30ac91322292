"""A parsed chunk or dump, and the caches that let each distinct op text be described only once."""

import re
from functools import cached_property
from itertools import accumulate

from xxhash import xxh3_128

from explorer.core.files import InputFile
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.readers.mlir.bindings import ValueSlot
from explorer.loader.readers.mlir.locations import LocationResolver
from explorer.loader.readers.mlir.masking import LOCATION, REGION, VALUE
from explorer.loader.readers.mlir.op_descriptors import (
    OpDescriptor,
    add_resource_digests,
    create_op_descriptor,
    mark_unreadable,
    parse_block_label,
)
from explorer.loader.readers.mlir.parser import MLIRParser, ParsedOp, SyntaxTree
from explorer.loader.readers.mlir.shapes import compute_type_properties
from explorer.loader.records import NodeTemplate, Properties, Warn

_RESOURCE_USE = re.compile(r"dense_resource<([^>]*)>")
_SYMBOL_USE = re.compile(r"@[\w$.-]+")


class DescriptorCache:
    """The parser, op descriptors and node templates that the documents of one command share."""

    def __init__(self, catalog: DialectCatalog, warn: Warn) -> None:
        self.catalog, self.warn = catalog, warn
        self.parser = MLIRParser(catalog)
        # By the masked text with aliases expanded, the default dialect, and whether the op is at module level.
        self.op_descriptors: dict[tuple[str, str | None, bool], OpDescriptor] = {}
        self.node_templates: dict[tuple[object, ...], NodeTemplate] = {}

    def parse_document(
        self, text: str, file: InputFile, first_line: int = 1, *, single_op: bool = False
    ) -> "MLIRDocument":
        """Parse `text`, which starts on `first_line` of `file`. Set `single_op` for a dump in a pass log."""
        tree = self.parser.parse_text(text, file.display_name, first_line, single_op=single_op)
        # Only some dumps of a log print their resources, so including them would report spurious changes.
        return MLIRDocument(self, tree, file, {} if single_op else tree.masked_text.resources)


class MLIRDocument:
    """The syntax tree of one chunk or dump, with the aliases, locations and resources that its ops refer to."""

    def __init__(self, cache: DescriptorCache, tree: SyntaxTree, file: InputFile, resources: dict[str, str]) -> None:
        self.tree, self.catalog, self.file_name = tree, cache.catalog, file.name
        self.locations = LocationResolver(tree.aliases.locations)
        self.unit_end_lines: dict[int, int] = {}  # By the unit's first line.
        self._shared_cache, self._display_name, self._resources = cache, file.display_name, resources
        self._op_cache: dict[object, tuple[OpDescriptor, str]] = {}
        self._label_cache: dict[str, tuple[str, list[ValueSlot]]] = {}
        self._normalized_lines: dict[str, str] = {}

    def report_warning(self, line: int, message: str) -> None:
        self._shared_cache.warn(self._display_name, line, message)

    def describe_op(self, op: ParsedOp, *, at_module_level: bool) -> tuple[OpDescriptor, str]:
        """Return the descriptor of `op`, and a `%` format string that gives its text from its value names."""
        needs_full_key = at_module_level or op.default_dialect or op.is_malformed
        key = (op.text, op.default_dialect, at_module_level, op.is_malformed) if needs_full_key else op.text
        if (entry := self._op_cache.get(key)) is None:
            entry = self._op_cache[key] = self._resolve_descriptor(op, at_module_level), _to_format_string(op.text)
        return entry

    def describe_label(self, label: ParsedOp) -> tuple[str, list[ValueSlot]]:
        """Return the name and the arguments of the block that `label` starts."""
        if (entry := self._label_cache.get(label.text)) is None:
            entry = self._label_cache[label.text] = parse_block_label(self.tree.aliases.expand_aliases(label.text))
        return entry

    def intern_block_template(self, region: int, index: int) -> NodeTemplate:
        """Return the shared template for block `index` of region `region`."""
        templates, key = self._shared_cache.node_templates, (region, index)
        if (template := templates.get(key)) is None:
            template = templates[key] = NodeTemplate(("Block",), {"region": region, "index": index})
        return template

    def intern_value_template(self, label: str, index: int | None, type_text: str | None) -> NodeTemplate:
        """Return the shared template for a `Value` node. `label` is `Argument`, `Result` or `Buffer`."""
        templates, key = self._shared_cache.node_templates, (label, index, type_text)
        if (template := templates.get(key)) is None:
            properties: Properties = {} if index is None else {"index": index}
            if type_text:
                properties |= {"type": type_text, **compute_type_properties(type_text)}
            template = templates[key] = NodeTemplate(("Value", label), properties)
        return template

    def compute_digest(self, line_ranges: list[tuple[int, int]]) -> bytes:
        """Return a digest of the inclusive `line_ranges` that ignores indentation and whether aliases are used."""
        masked, digest, normalized_lines = self.tree.masked_text, xxh3_128(), self._normalized_lines
        expand_aliases = self.tree.aliases.expand_aliases
        for first_line, last_line in line_ranges:
            start, end = first_line - self.tree.first_line, last_line - self.tree.first_line + 1
            lines = masked.lines[start:end]
            for line in set(lines).difference(normalized_lines):
                normalized_lines[line] = expand_aliases(line.strip().replace("builtin.module", "module"))
            values = masked.values[self._value_offsets[start] : self._value_offsets[end]]
            digest.update("\n".join([*map(normalized_lines.__getitem__, lines), *values]).encode())
            if masked.locations:
                locations = masked.locations[self._location_offsets[start] : self._location_offsets[end]]
                digest.update(repr([self.locations.resolve_location(location) for location in locations]).encode())
        return digest.digest()

    def extract_features(self, first_line: int, header_only: bool) -> tuple[frozenset[str], frozenset[str]]:
        """Return the symbols that the unit on `first_line` mentions, and its distinct lines without value names."""
        start = first_line - self.tree.first_line
        line_count = 1 if header_only else self.unit_end_lines[first_line] - first_line + 1
        lines = self.tree.masked_text.lines[start : start + line_count]
        distinct_lines = frozenset(self.tree.aliases.expand_aliases(line.strip()) for line in set(lines))
        return frozenset(_SYMBOL_USE.findall("\n".join(distinct_lines))), distinct_lines

    def _resolve_descriptor(self, op: ParsedOp, at_module_level: bool) -> OpDescriptor:
        """Return the shared descriptor of `op`, adjusted for this document's resources and for malformed text."""
        descriptors, text = self._shared_cache.op_descriptors, self.tree.aliases.expand_aliases(op.text)
        key = text, op.default_dialect, at_module_level
        if (descriptor := descriptors.get(key)) is None:
            descriptor = create_op_descriptor(text, op.default_dialect, self.catalog, at_module_level=at_module_level)
            descriptors[key] = descriptor
        if self._resources and (names := _RESOURCE_USE.findall(op.text)):
            descriptor = add_resource_digests(descriptor, [self._resources.get(name, "") for name in names])
        return mark_unreadable(descriptor) if op.is_malformed else descriptor

    @cached_property
    def _value_offsets(self) -> list[int]:
        """The number of values before each line."""
        return [0, *accumulate(line.count(VALUE) for line in self.tree.masked_text.lines)]

    @cached_property
    def _location_offsets(self) -> list[int]:
        """The number of locations before each line."""
        return [0, *accumulate(line.count(LOCATION) for line in self.tree.masked_text.lines)]


def _to_format_string(masked_text: str) -> str:
    """Return an op's text with `%s` for each value and `{…}` for each region, and without locations."""
    text = masked_text.replace("%", "%%").replace(VALUE, "%s").replace(f"( {REGION}", f"({REGION}")
    return text.replace(REGION, "{…}").replace(f" {LOCATION}", "").replace(LOCATION, "")
