"""Errors for node selectors that match no node, or several."""

import pytest

from explorer import QuestionError
from tests.support.dependence_programs import CALLS_PROGRAM


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("30", r"No node matches .*:30. Nearest matches:\n.*:12\n.*:13\n.*:15"),
        ("@gg", r"Nearest matches:\n.*:@g"),
        ("@g:%frist", r"Nearest matches:\n.*:@g:%first"),
        ("kernels.py:3", "no places of that kind"),
        ("%x", r"is ambiguous: it matches 2 nodes. Choose one:\n.*:10:%x.*\n.*:15:%x"),
        ("wat", "is not a place"),
    ],
)
def test_unresolved_or_ambiguous_selector_lists_candidates(load_text, selector, message):
    with pytest.raises(QuestionError, match=message):
        load_text(CALLS_PROGRAM + "\n    func.func @h(%x: f32) {\n^bb0:\n}").slice(selector)


def test_candidate_with_newline_in_name_is_escaped(load_text):
    with pytest.raises(QuestionError) as error:
        load_text('func.func private @"a\\0Aforged"()').show("@nope")
    assert str(error.value).splitlines()[-1].endswith(":@a\\nforged")
