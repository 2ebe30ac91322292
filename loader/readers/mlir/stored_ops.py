"""Reconcile the ops of a format 1 subgraph with the current dialect data, in memory only."""

import re
from collections.abc import Sequence

from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.records import UnitSubgraph

# Their `operand_order` is newer than format 1, and swaps the two operands of the custom syntax.
_SWAPPED_OPS = frozenset(("acc.atomic.read",))
_TYPE_ALIAS = re.compile(r"![\w$]+(?![\w$.<])")
_MIN_TRUNCATED_LENGTH = 4000


def update_stored_ops(subgraph: UnitSubgraph, catalog: DialectCatalog) -> None:
    """Update `effects` and operand indices. Each node must share one property mapping with its template."""
    swapped_ops = set()
    for op, (template, properties) in enumerate(zip(subgraph.templates, subgraph.properties, strict=True)):
        if "Op" not in template.labels:
            continue
        name, text, stored_effects = str(properties["name"]), str(properties.get("text")), properties.get("effects")
        stored = [str(effect) for effect in stored_effects] if isinstance(stored_effects, list) else None
        if (effects := _merge_effects(stored, catalog.lookup_semantics(name), text)) is None:
            properties.pop("effects", None)
        else:
            properties["effects"] = effects
        if name in _SWAPPED_OPS and f'"{name}"' not in text:
            swapped_ops.add(op)
    if swapped_ops:
        subgraph.flows[:] = [
            (source, target, 1 - operand if target in swapped_ops and operand in (0, 1) else operand)
            for source, target, operand in subgraph.flows
        ]


def _merge_effects(stored: Sequence[str] | None, semantics: OpSemantics, text: str) -> Sequence[str] | None:
    """Return the union of the stored and the current effects, as the stored ones may be from a user's dialect file."""
    if len(text) >= _MIN_TRUNCATED_LENGTH or _TYPE_ALIAS.search(text):
        # `text` may hide the types that select the effects, so assume every alternative.
        alternatives = [*semantics.effects_if.values(), semantics.effects or ()]
        if stored is None or semantics.pure_on_tensors:
            return stored
        current: Sequence[str] | None = [effect for effects in alternatives for effect in effects]
    else:
        current = semantics.select_effects(text)[0]
    if current is None:
        return None if semantics.effects_if else stored
    # A stored allocation would hide that the result shares the storage of the operand.
    retained = [effect for effect in stored or () if effect != "allocate" or not semantics.keeps_storage]
    return list(dict.fromkeys([*current, *retained]))
