"""Loading and validating dialect data."""

import pytest

import explorer
from explorer.core.errors import InputError
from explorer.loader.dialects.catalog import SHIPPED_DIRECTORY, DialectCatalog
from explorer.loader.dialects.op_semantics import OpSemantics
from tests.support.paths import ROOT

EXAMPLE_DIRECTORY = ROOT / "examples/dialects"


@pytest.mark.parametrize("path", sorted(SHIPPED_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem)
def test_shipped_data_is_valid(path):
    assert isinstance(DialectCatalog([path]).lookup_semantics(f"{path.stem}.x"), OpSemantics)


def test_op_keys_are_documented():
    manual = (ROOT / "docs/dialects.md").read_text(encoding="utf-8")
    assert [key for key in OpSemantics.__struct_fields__ if f"`{key}`" not in manual] == []


def test_user_dialect_resolves_unknown_path(graph, write_file):
    path = write_file((EXAMPLE_DIRECTORY / "npu.mlir").read_text())
    assert graph.load(path).path("%input", 4).answer == "unknown"
    with explorer.connect(dialects=[EXAMPLE_DIRECTORY]) as graph_with_dialect:
        program = graph_with_dialect.program(path)
        assert (program.outcome, program.path("%input", 4).answer) == ("replaced", "yes")


def test_value_flows_through_ml_program_global(load_text):
    program = load_text("""
        ml_program.global private mutable @state(dense<0.0> : tensor<f32>) : tensor<f32>
        func.func @step(%x: tensor<f32>) {
          ml_program.global_store @state = %x : tensor<f32>
          %y = ml_program.global_load @state : tensor<f32>
          return
        }""")
    assert program.path("%x", "%y").answer == "yes"


@pytest.mark.parametrize(
    ("text", "expected_cause"),
    [
        ("[[ops]\n", "not valid TOML"),
        ("op = []", "`op` is not a key"),
        ('[[ops]]\nnames = ["a"]\nefects = []', r"table 1 \(names = \['a'\]\), `efects` is not a key"),
        ('[[ops]]\nnames = ["a"]\neffects = ["writes"]', "`effects` must be a list of read, write"),
        ('[[ops]]\nnames = ["a"]\npasses = ["results -> args"]', "`passes` must be"),
        ('[[ops]]\nnames = ["a"]\nresult = ["{frist}"]', "`result` must be"),
        ("[[ops]]\neffects = []", "`names` must be"),
        ('[[ops]]\nnames = "a"', "`names` must be a list of op names; got 'a'"),
        ('[[ops]]\nnames = ["a"]\nwrites = [true]', "`writes` must be a list of operand numbers"),
        ('[[ops]]\nnames = ["a"]\nbounds = []', "`bounds` must be"),
        ('[[ops]]\nnames = ["a"]\noperand_order = [0, 2]', "`operand_order` must be a permutation"),
        ('[[ops]]\nnames = ["a"]\n[[ops]]\nnames = ["b"]\nexports = 1', "table 2 .*`exports` must be true or false"),
        ("ops = [1]", "`ops` must be a list of"),
        ("like = []", "`like` must be a string"),
    ],
)
def test_invalid_dialect_file_error_names_key(write_file, text, expected_cause):
    with pytest.raises(InputError, match=f"custom.toml: error: .*{expected_cause}"):
        DialectCatalog([write_file(text, "custom.toml")])
