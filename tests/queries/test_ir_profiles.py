"""The contract between generic queries and the IR profiles."""

from dataclasses import MISSING, fields

import pytest

from explorer.core.ir import IRS
from explorer.queries.ir.profile import IRProfile, get_ir_profile


@pytest.mark.parametrize("ir_name", IRS)
def test_registered_ir_has_profile(ir_name):
    assert isinstance(get_ir_profile(ir_name), IRProfile)


def test_profile_fields_have_no_defaults():
    assert all(field.default is MISSING and field.default_factory is MISSING for field in fields(IRProfile))
