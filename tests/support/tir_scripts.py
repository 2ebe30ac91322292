"""Builders of small TVMScript sources."""

from textwrap import dedent, indent

from tests.support.paths import ROOT

FIXTURES = ROOT / "tests/fixtures" / "tir"
EXAMPLES = ROOT / "examples" / "tir"
PARAMETERS = 'A: T.Buffer((64,)), H: T.Buffer((64,), "float16"), P: T.Buffer((64,), "int32"), n: T.int64, m: T.int32'


def make_prim_func(body, name="main", *, legacy_syntax=False):
    """Return a PrimFunc with `PARAMETERS`. `legacy_syntax` selects the decorator of TVM versions without `s_tir`."""
    decorator = "@T.prim_func" if legacy_syntax else "@T.prim_func(s_tir=True)"
    return f"{decorator}\ndef {name}({PARAMETERS}):\n{indent(dedent(body).strip(), '    ')}\n"


def make_ir_module(*functions):
    return "@I.ir_module\nclass Module:\n" + indent("\n".join(map(dedent, functions)), "    ")


def make_reduction(name, extent):
    """Return a loop over a block that has an init and performs one addition per iteration."""
    return (
        f'for k in range({extent}):\n    with T.block("{name}"):\n        v = T.axis.reduce({extent}, k)\n'
        "        with T.init():\n            A[0] = 0.0\n        A[0] = A[0] + A[v]\n"
    )


def nest_statements(header, *statements):
    """Return `statements`, indented under `header`."""
    return f"{header}\n{indent(''.join(statements), '    ')}"
