"""The MLIR reader on the output of real compilers, compared with the same IR in generic form."""

from tests.support.generic_form import GenericFormComparison

# Substrings of the types that the generic printer spells differently from the original file.
RESPELLED_TYPES = ("affine_map<(d0, d1) -> (d0, d1)>", "offset: 0", "!bar<baz>", "type_extensions")


def test_custom_and_generic_form_give_same_graph(corpus):
    generic_paths = [path for path in sorted((corpus / "mlir").rglob("*.generic.*")) if path.suffix != ".log"]
    comparisons = {
        path.name: GenericFormComparison(path.with_name(path.name.replace(".generic", "")), path)
        for path in generic_paths
    }
    differences = {name: comparison.differences for name, comparison in comparisons.items() if comparison.differences}
    assert len(generic_paths) >= 116
    # The first rebinds a name implicitly, and the second elides terminators that have operands.
    assert set(differences) <= {"IR.parser.generic.mlir", "Vector.lower-vector-mask.generic.mlir"}, differences
    unexpected_mismatches = [
        mismatch
        for comparison in comparisons.values()
        for mismatch in comparison.type_mismatches
        if not any(spelling in mismatch.custom_type for spelling in RESPELLED_TYPES)
    ]
    assert unexpected_mismatches == []


def test_corpus_text_files_load_without_warnings(cli, corpus):
    result = cli("load", corpus / "mlir", "--format", "json")
    files = [path for path in (corpus / "mlir").rglob("*.*") if path.is_file()]
    text_files = [path for path in files if path.suffix not in (".md", ".json", ".mlirbc")]
    dump_tree_files = [path for path in text_files if "mlir-opt.tree" in path.parts]
    assert result.status == 0
    assert len(result.json) == len(text_files) - len(dump_tree_files) + 1
    # IREE prints one op with unescaped quotes.
    assert [line for line in result.err.splitlines() if "warning" in line and "iree-compile" not in line] == []
