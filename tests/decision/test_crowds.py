import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetell.decision.crowds import SHARED_BUDGET, compute_comparison_counts


@pytest.mark.parametrize(
    ("prominences", "expected_counts"),
    [
        ([], []),
        ([1], [1]),
        ([1, 0.1, 0.1], [1, 1, 1]),
        ([1] * 4, [1, 1.5, 1.5, 1.5]),
        ([0.9] * 100 + [1], [50] * 100 + [1]),
        ([4, 3, 1, 1, 1], [1, 1, 3, 3, 3]),
    ],
)
def test_compute_comparison_counts(prominences, expected_counts):
    assert compute_comparison_counts(prominences) == pytest.approx(expected_counts)


@given(st.lists(st.floats(1e-4, 1), min_size=1, max_size=60, unique=True))
def test_faces_never_exceed_the_budget_and_larger_ones_get_more(prominences):
    counts = compute_comparison_counts(sorted(prominences))
    assert sum(1 / count for count in counts) <= 1 + SHARED_BUDGET + 1e-9
    assert counts == sorted(counts, reverse=True) and min(counts) >= 1
