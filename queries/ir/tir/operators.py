"""Classes of TIR's operators, named without the `tir.` prefix."""

ARITHMETIC_OPS = frozenset(("add", "sub", "mul", "div", "mod", "floordiv", "floormod", "min", "max"))
COMPARISON_OPS = frozenset(("eq", "ne", "lt", "le", "gt", "ge"))
