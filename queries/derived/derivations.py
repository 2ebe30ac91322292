"""The derivations that complete a load."""

from collections.abc import Callable

from explorer.core.database import Database
from explorer.queries.derived.loop_depth import derive_loop_depth

Derivation = Callable[[Database, range], None]

# A derivation may read what the earlier ones stored.
DERIVATIONS: tuple[Derivation, ...] = (derive_loop_depth,)


def run_derivations(database: Database, unit_ids: range) -> None:
    """Run every derivation, in order, on the newly written units in `unit_ids`. Call it once for each load."""
    for derivation in DERIVATIONS:
        derivation(database, unit_ids)
