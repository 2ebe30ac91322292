"""The `bytes` property. The memref sizes are those that MLIR's lowering to LLVM allocates on x86-64."""

import pytest

from explorer.loader.readers.mlir.shapes import compute_type_properties


@pytest.mark.parametrize(
    ("type_text", "expected_bytes"),
    [
        ("memref<4x8xf32>", 128),
        ("memref<f64>", 8),
        ("memref<0x4xf32>", 0),
        ("memref<64xi1>", 64),
        ("memref<64xi4>", 64),
        ("memref<10xf4E2M1FN>", 10),
        ("memref<10xi24>", 40),
        ("memref<10xi33>", 80),
        ("memref<10xi65>", 160),
        ("memref<10xi129>", 320),
        ("memref<8xf80>", 128),
        ("memref<10xindex>", 80),
        ("memref<10xcomplex<f32>>", 80),
        ("memref<10xcomplex<f80>>", 320),
        ("memref<10xcomplex<i4>>", 20),
        ("memref<8xvector<4xf32>>", 128),
        ("memref<10xvector<3xf32>>", 160),
        ("memref<10xvector<2x3xf32>>", 320),
        ("memref<10xvector<8xi1>>", 10),
        ("memref<10xvector<f32>>", 40),
        ("tensor<64xi1>", 64),
        ("tensor<63xi4>", 32),
        ("tensor<4xindex>", 32),
        ("tensor<4xtf32>", 16),
        ("vector<4xbf16>", 8),
        ("!torch.vtensor<[2,3],si64>", 48),
        ("i1", 1),
        ("f32", 4),
        ("f80", 16),
        ("index", 8),
        ("complex<f64>", 16),
        ("none", None),
        ("memref<?xf32>", None),
        ("memref<*xf32>", None),
        ("memref<4xvector<[4]xf32>>", None),
        ("memref<4xmemref<4xf32>>", None),
        ("tensor<4x!tt.ptr<f32>>", None),
        ("memref<4294967296x4294967296xf32>", None),
    ],
)
def test_byte_count(type_text, expected_bytes):
    assert compute_type_properties(type_text).get("bytes") == expected_bytes
