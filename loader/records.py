"""The plain records that every reader produces and the writer stores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xxhash import xxh3_128_digest

from explorer.core.files import InputFile

Scalar = bool | int | float | str
Property = Scalar | Sequence[Scalar]
Properties = dict[str, Property]

ROOT = -1  # The parent index of a node that is contained by its module or by an enclosing unit.
FORWARDED = -1  # Instead of an operand index: the value is forwarded, not used.
CONTROL = -2  # Instead of an operand index: a control dependence, such as on a condition or a loop bound.


@dataclass(frozen=True, eq=False, slots=True)
class NodeTemplate:
    """Labels and properties that many nodes share. Reuse one object, because each is sent once per batch.

    An op's `name` must be here, not among the per-node properties.
    """

    labels: tuple[str, ...]
    properties: Mapping[str, Property]


class SymbolReference(NamedTuple):
    """A use of a symbol by the node at index `site`. `path` is ("a", "b") for `@a::@b`; "" is an unnamed module."""

    site: int
    path: tuple[str, ...]
    is_call: bool


@dataclass(eq=False, slots=True)
class UnitSubgraph:
    """The nodes and edges of one function or module-level op, stored column by column.

    A node is identified by its index, which is stored as its `order`: add nodes so that few flows go backward.
    A parent may follow its child (assign to `parents` later). The writer adds `order` and `owner` to every node, and
    `id`, `first`, `last` and the label `Unit` to each root. A subgraph has several roots only if module-level ops share
    values, and each root then precedes its descendants.
    Property values must be in the form that `to_property_value` returns, and never None.
    """

    templates: list[NodeTemplate] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    properties: list[Properties] = field(default_factory=list)
    # FLOWS_TO edges as (source, target, operand), where operand is a zero-based index, FORWARDED or CONTROL.
    flows: list[tuple[int, int, int]] = field(default_factory=list)
    # WRITES, MAY_WRITE, BRANCHES_TO, VIEW_OF and FEEDS edges as (type, source, target), with optional properties.
    edges: list[tuple[str, int, int] | tuple[str, int, int, Properties]] = field(default_factory=list)
    references: list[SymbolReference] = field(default_factory=list)
    # For each of the descriptor's `children`, the index of the node that contains it.
    child_containers: list[int] = field(default_factory=list)

    def add_node(self, template: NodeTemplate, parent: int, properties: Properties) -> int:
        """Add a node with `properties` in addition to those of `template`, and return its index."""
        self.templates.append(template)
        self.parents.append(parent)
        self.properties.append(properties)
        return len(self.templates) - 1


# A reader may call this with a single-root subgraph that it is still building, so that writing can start early.
# Afterward it may add nodes and edges and change the root's per-node properties, but nothing else.
OnStable = Callable[[UnitSubgraph], None]
BuildSubgraph = Callable[[OnStable], UnitSubgraph]


@dataclass(frozen=True, eq=False, slots=True)
class UnitDescriptor:
    """A function or module-level op. One stored version is shared by consecutive dumps in which it is unchanged.

    `op` and `name` identify the unit across dumps. `digest` detects changes, and need not cover `children`;
    `tree_digest` does. `build` is called only for a version that is not stored yet, so keep the other fields cheap.
    A symbol reference resolves to a sibling by its `name` or one of its `aliases`. `line` is where the unit starts in
    this dump, which for an unchanged unit differs from the line of the stored version.
    """

    op: str
    name: str | None
    digest: bytes
    build: BuildSubgraph
    children: tuple["UnitDescriptor", ...] = ()
    aliases: tuple[str, ...] = ()
    line: int | None = None
    tree_digest: bytes = field(init=False)

    def __post_init__(self) -> None:
        digests = b"".join([self.digest, *(child.tree_digest for child in self.children)])
        object.__setattr__(self, "tree_digest", xxh3_128_digest(digests))


@dataclass(frozen=True, slots=True)
class ModuleSnapshot:
    """The entire program at one dump, or one chunk of a split file. It is stored as a `Module` node.

    `properties` are those of that node: `file`, `line`, `pass`, `when`, `attr_*`. A compiler may compile another
    program in the middle of a pipeline. Each such side compilation has a distinct `side` above 0, and its snapshots are
    compared only with each other. `printed_units` has the units that this dump prints, each with its path of indices
    through `units` and `children`, which maps the dump's lines to stored versions. None means all of `units`.
    """

    units: Sequence[UnitDescriptor]
    properties: Properties
    side: int = 0
    printed_units: Sequence[tuple[tuple[int, ...], UnitDescriptor]] | None = None


@dataclass(frozen=True, slots=True)
class ParsedInput:
    """A reader's result for a file or directory. `snapshots` may be lazy: each is stored before the next is requested.

    If `is_pipeline` is set, the snapshots are in chronological order. Otherwise they are independent and share nothing.
    `source_files` are the files that the nodes' line numbers refer to, and their text is stored. The `file` property of
    a root node is the `name` of one of them.
    """

    snapshots: Iterable[ModuleSnapshot]
    snapshot_count: int
    is_pipeline: bool = False
    source_files: Sequence[InputFile] = ()


Warn = Callable[[str, int | None, str], None]  # Called with a file's display name, a line number and a message.
