"""Words and numbers for people."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etltui.console.widgets.chart import round_ticks, short_number
from etltui.model.text import for_spreadsheet


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-"])
def test_a_formula_is_disarmed(text):
    assert for_spreadsheet(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-5", "+1.5e3", "-2,5", "a=b", "two\nlines"])
def test_a_number_or_plain_text_is_left_alone(text):
    assert for_spreadsheet(text) == text


@given(st.floats(-1e300, 1e300), st.floats(-1e300, 1e300), st.integers(2, 15))
def test_a_charts_axis_spans_any_values_with_labels_that_fit(one, other, most):
    low, high = sorted([one, other])
    ticks = round_ticks(low, high, most)
    assert 2 <= len(ticks) <= most + 2 and ticks[0] < ticks[-1]
    slack = (ticks[-1] - ticks[0]) * 1e-6
    assert ticks[0] - slack <= low and high <= ticks[-1] + slack
    assert all(math.isfinite(tick) and len(short_number(tick)) <= 7 for tick in ticks)
