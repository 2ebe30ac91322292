"""Read an MLIR file that is not a log. Separator lines (`// -----`) split it into independent modules."""

import re
from collections.abc import Iterator

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.logs.preprocess import strip_diagnostics
from explorer.loader.readers.mlir.document import DescriptorCache, MLIRDocument
from explorer.loader.readers.mlir.units import (
    describe_units,
    extract_module_properties,
    find_outermost_module,
    list_child_ops,
)
from explorer.loader.records import ModuleSnapshot, ParsedInput, Properties

_SEPARATOR = re.compile(r"// -----(?<![^\n]// -----)[ \t]*(?:\n|\Z)")


def read_chunks(file: InputFile, descriptor_cache: DescriptorCache) -> ParsedInput:
    """Return one lazily parsed snapshot for each chunk. Consuming them raises `InputError` if none contains IR."""
    chunks = _SEPARATOR.split(strip_diagnostics(file.text))
    return ParsedInput(_generate_snapshots(chunks, file, descriptor_cache), len(chunks), source_files=[file])


def _generate_snapshots(
    chunks: list[str], file: InputFile, descriptor_cache: DescriptorCache
) -> Iterator[ModuleSnapshot]:
    line, has_ir = 1, False
    for text in chunks:
        document = descriptor_cache.parse_document(text, file, line)
        has_ir |= _contains_ir(document)
        if document.tree.skipped_lines and has_ir:
            first_line, *other_lines = document.tree.skipped_lines
            subject = f"this line and {len(other_lines):,} more are" if other_lines else "this line is"
            document.report_warning(first_line, f"{subject} not MLIR, and left out")
        next_line = line + text.count("\n") + 1
        properties: Properties = {"file": file.name, "line": line, "end_line": next_line - 1 - text.endswith("\n")}
        ops = document.tree.ops
        if module := find_outermost_module(document):
            properties |= extract_module_properties(document, module)
            ops = list_child_ops(module)
        yield ModuleSnapshot(describe_units(document, ops, with_digests=False), properties)
        line = next_line
    if not has_ir:
        cause = "there is no IR in this file." if file.text.strip() else "this file is empty."
        hint = "The supported formats are MLIR text, TVMScript, TVM's JSON and PyPTO's JSON dumps."
        raise InputError(file.display_name, cause, hint)


def _contains_ir(document: MLIRDocument) -> bool:
    tree = document.tree
    if not tree.skipped_lines:
        return bool(tree.ops or tree.aliases)
    # Prose and other languages have text like `a.b(c)`, which parses as an op, so require stronger evidence.
    for op in tree.ops:
        descriptor, _ = document.describe_op(op, at_module_level=True)
        if (
            (descriptor.is_generic and descriptor.is_readable)
            or descriptor.defined_symbol
            or op.values
            or descriptor.semantics.role
        ):
            return True
    return False
