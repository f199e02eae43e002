from hypothesis import given
from hypothesis import strategies as st

from silicon.spreadsheet import guard, unguard


def test_formulas_are_guarded_and_numbers_are_not():
    assert [guard(text) for text in ("=1+1", "-1+A1", "-1", "plain")] == ["'=1+1", "'-1+A1", "-1", "plain"]


@given(st.text("'=-+1a"))
def test_any_text_comes_back(text):
    assert unguard(guard(text)) == text
