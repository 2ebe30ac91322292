"""The semantics that dialect data can give an op. docs/dialects.md explains each key."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, get_args

from msgspec import Meta, Struct

OpRole = Literal["module", "function", "call", "return", "yield", "loop", "branch", "constant", "dispatch"]
MemoryEffect = Literal["read", "write", "allocate", "free", "other"]

OperandSelector = int | Literal["ins", "outs", "all"]
AccessKind = Literal["element", "pointee", "whole", "ranges"]
ViewOffset = Literal["none", "elements"]
AggregateOp = Literal["insert", "extract"]
RegionOrder = Literal["once", "branch", "loop", "parallel_loop", "while", "parallel", "async"]
Synchronization = Literal["barrier", "commit", "wait"]

# The `description` of a key's type completes the error message "`key` must be …".
BooleanKey = Annotated[bool, Meta(description="true or false")]
StringKey = Annotated[str | None, Meta(description="a string")]
StringListKey = Annotated[Sequence[str], Meta(description="a list of strings")]
_OPERAND_LIST = Meta(description='a list of operand numbers, "ins", "outs" or "all"')
_PermutationKey = Annotated[Sequence[int], Meta(description="a permutation of 0, 1, 2 and so on")]

_TYPE_FIELDS = (
    "{only}",
    "{first}",
    "{last}",
    "{each}",
    "{outs}",
    "{element}",
    "{pointee}",
    "{mask}",
    "{leading}",
    "{signature}",
    "{after_arrow}",
    "{before_from}",
)
_TYPE_FIELD = re.compile(r"\{\w*\}")
_GROUP_SUFFIX = r"(\d*)(?:\[(\d+):\])?"
_FORWARDING = re.compile(rf"(operands|inits|args|yields){_GROUP_SUFFIX} -> (args|results){_GROUP_SUFFIX}")


def _describe_choices(literal_type: object) -> Meta:
    return Meta(description=f"one of {', '.join(get_args(literal_type))}")


class ValueGroup(NamedTuple):
    """Values of an op with regions, such as `args1[2:]`: the arguments of region 1, starting at index 2."""

    name: str
    region: int | None
    start: int


class OpSemantics(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """The dialect data for one op name. The fields are the TOML keys, and the defaults describe an unknown op."""

    role: Annotated[OpRole | None, _describe_choices(OpRole)] = None
    effects: Annotated[
        Sequence[MemoryEffect] | None, Meta(description=f"a list of {', '.join(get_args(MemoryEffect))}")
    ] = None
    effects_if: Annotated[
        Mapping[str, Sequence[MemoryEffect]], Meta(description="a table from regular expressions to lists of effects")
    ] = {}
    pure_on_tensors: BooleanKey = False
    reads: Annotated[Sequence[OperandSelector] | None, _OPERAND_LIST] = None
    writes: Annotated[Sequence[OperandSelector], _OPERAND_LIST] = ()
    frees: Annotated[Sequence[OperandSelector] | None, _OPERAND_LIST] = None
    access: Annotated[AccessKind | None, _describe_choices(AccessKind)] = None
    overwrites: BooleanKey = False
    indirect: BooleanKey = False
    offset: Annotated[ViewOffset | None, _describe_choices(ViewOffset)] = None
    aggregate: Annotated[AggregateOp | None, _describe_choices(AggregateOp)] = None
    storage: StringKey = None
    storage_key: StringListKey = ()
    regions: Annotated[RegionOrder | None, _describe_choices(RegionOrder)] = None
    parallel_if: StringListKey = ()
    atomic: BooleanKey = False
    synchronizes: Annotated[Synchronization | None, _describe_choices(Synchronization)] = None
    asynchronous: BooleanKey = False
    automatic: BooleanKey = False
    views: Annotated[Sequence[int] | None, Meta(description="a list of operand numbers")] = None
    keeps_storage: BooleanKey = False
    uses_global: BooleanKey = False
    exports: BooleanKey = False
    passes: Annotated[
        Sequence[str] | None, Meta(description='a list such as ["operands -> args[1:]", "yields -> results"]')
    ] = None
    bounds: Annotated[Sequence[str], Meta(description='["operands"], ["all"], or 3 attribute names')] = ()
    inclusive: Annotated[bool | str, Meta(description="true, false, or an attribute name")] = False
    result: Annotated[
        Sequence[str], Meta(description=f"a list of types, which may contain {', '.join(_TYPE_FIELDS)}")
    ] = ()
    stripped_type: StringKey = None
    hidden_region: BooleanKey = False
    symbol: StringKey = None
    name_attribute: StringKey = None
    literals: StringListKey = ()
    lists: StringListKey = ()
    flags: StringListKey = ()
    renames: Annotated[Mapping[str, str], Meta(description="a table of strings")] = {}
    enums: Annotated[Mapping[str, Sequence[str]], Meta(description="a table of lists of strings")] = {}
    operand_order: _PermutationKey = ()
    argument_order: _PermutationKey = ()
    interleaved: BooleanKey = False
    last_region_first: BooleanKey = False
    shares_header: BooleanKey = False
    repeats_indices: BooleanKey = False
    unwraps_arguments: BooleanKey = False

    def select_effects(self, op_text: str) -> tuple[Sequence[MemoryEffect] | None, Sequence[OperandSelector]]:
        """Return the effects of the op whose text is `op_text`, or None if they are unknown, and its `writes`."""
        if self.pure_on_tensors and "memref<" not in op_text:
            return (), ()
        if not self.effects_if:
            return self.effects, self.writes
        matches = (effects for pattern, effects in self.effects_if.items() if re.search(pattern, op_text, re.DOTALL))
        effects = next(matches, self.effects)
        return effects, self.writes if effects and "write" in effects else ()

    @cached_property
    def is_undescribed(self) -> bool:
        """Whether no dialect data says anything about the op."""
        return self == OpSemantics()

    @cached_property
    def forwarding_pairs(self) -> list[tuple[ValueGroup, ValueGroup]] | None:
        """The source and target of each entry of `passes`, or None if that key is not set."""
        return None if self.passes is None else [_parse_forwarding(entry) for entry in self.passes]


class OpTable(OpSemantics, frozen=True):
    """The schema of an `[[ops]]` table: the semantics, and the names or globs of the ops that have them."""

    names: Annotated[Sequence[str], Meta(description="a list of op names")] = ()

    def __post_init__(self) -> None:
        """Check the constraints that the field types cannot express."""
        for entry in self.passes or ():
            _parse_forwarding(entry)
        for pattern in self.effects_if:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"invalid regular expression in effects_if: {pattern!r}") from error
        if self.bounds != () and len(self.bounds) not in (1, 3):  # The default is a tuple; `bounds = []` is an error.
            raise ValueError(f"expected 1 or 3 bounds; got {len(self.bounds)}")
        for field in _TYPE_FIELD.findall(" ".join(self.result)):
            if field not in _TYPE_FIELDS:
                raise ValueError(f"unknown type field {field}")
        for order in (self.operand_order, self.argument_order):
            if order and sorted(order) != list(range(len(order))):
                raise ValueError(f"{order} is not a permutation")


def _parse_forwarding(entry: str) -> tuple[ValueGroup, ValueGroup]:
    """Parse an entry of `passes`, such as `yields -> args[1:]`, into its source and target."""
    if not (match := _FORWARDING.fullmatch(entry)):
        raise ValueError(f"invalid entry in passes: {entry!r}")
    source, target = (
        ValueGroup(name, int(region) if region else None, int(start or 0))
        for name, region, start in (match.group(1, 2, 3), match.group(4, 5, 6))
    )
    return source, target
