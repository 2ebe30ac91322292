"""Builders of synthetic MLIR pass logs. Tests track the op `x.bad`."""


def build_function(name, *ops):
    """Return a function with `ops`. An op that names no symbol is given the dialect `x`."""
    return "\n".join([f"func.func @{name}() {{", *(f"  {op if '@' in op else 'x.' + op}" for op in ops), "}"])


def build_module(*children, header="module"):
    return "\n".join([f"{header} {{", *("  " + line for child in children for line in child.splitlines()), "}"])


def build_log(*dumps):
    """Return a pass log with a dump for each (title, text) pair."""
    return "".join(f"// -----// IR Dump {title} //----- //\n{text}\n\n" for title, text in dumps)


F, G, F_BAD, G_BAD = (
    build_function("f", "ok"),
    build_function("g", "ok"),
    build_function("f", "ok", "bad"),
    build_function("g", "ok", "bad"),
)
