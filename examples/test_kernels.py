"""An audit as a pytest test. Run it with: pytest examples/test_kernels.py"""

from pathlib import Path

import pytest

import explorer

KERNELS = sorted(Path(__file__).parent.glob("*.ttgir"))


@pytest.fixture(scope="session")
def graph():
    with explorer.connect() as connected:
        yield connected


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda path: path.name)
def test_kernel_passes_audit(graph, kernel):
    audit = graph.load(kernel).audit("triton", budgets={"ttg.convert_layout": 4})
    assert audit.ok, audit.report()
