"""The table of supported IRs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IRSpec:
    """One IR. `name` is the stored `ir` property, and `display_name` is what messages call a program in it.

    The reader and the profile are named by module, so that a command imports only those that it uses.
    """

    name: str
    display_name: str
    reader_module: str
    profile_module: str


IRS = {
    spec.name: spec
    for spec in (
        IRSpec("mlir", "MLIR", "explorer.loader.readers.mlir.reader", "explorer.queries.ir.mlir.profile"),
        IRSpec("tir", "TVM TIR", "explorer.loader.readers.tir.reader", "explorer.queries.ir.tir.profile"),
        IRSpec("tile", "a PyPTO tile graph", "explorer.loader.readers.tile.reader", "explorer.queries.ir.tile.profile"),
    )
}
