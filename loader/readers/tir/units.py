"""Unit descriptors for functions, which defer reading a function until it has to be stored."""

from collections.abc import Callable

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.readers.tir.graph_builder import build_subgraph
from explorer.loader.readers.tir.ir_nodes import IRFunction, SizeLimitError
from explorer.loader.records import OnStable, UnitDescriptor, UnitSubgraph, Warn


def create_function_unit(
    op: str,
    name: str,
    read_function: Callable[[], IRFunction],
    file: InputFile,
    warn: Warn,
    digest: bytes = b"",
    line: int | None = None,
) -> UnitDescriptor:
    """Return the descriptor of the function `name`. `read_function` is called only when its subgraph is built.

    Building warns once if the function has unresolved nodes, and raises `InputError` if it exceeds a size limit.
    """

    def build_unit(_: OnStable) -> UnitSubgraph:
        try:
            subgraph = build_subgraph(read_function(), file.name)
        except SizeLimitError as error:
            cause = f"in function {name}, {error}, which is the limit."
            raise InputError(file.display_name, cause, "Split the expression or the function.", line) from error
        _report_unresolved_nodes(subgraph, name, file, warn)
        return subgraph

    return UnitDescriptor(op, name, digest, build_unit, line=line)


def _report_unresolved_nodes(subgraph: UnitSubgraph, function_name: str, file: InputFile, warn: Warn) -> None:
    nodes = zip(subgraph.templates, subgraph.properties, strict=True)
    unresolved = [properties for template, properties in nodes if template.properties.get("name") == "tir.unresolved"]
    if not unresolved:
        return
    line = unresolved[0].get("line")
    count_suffix = f", and {len(unresolved) - 1:,} more in {function_name}" if len(unresolved) > 1 else ""
    message = (
        f"`{unresolved[0]['attr_text']}` is unresolved{count_suffix}: explorer never runs script. "
        "Print the module with .script() for full answers."
    )
    warn(file.display_name, line if isinstance(line, int) else None, message)
