import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetell.datasets.manifest import Sample
from facetell.datasets.splits import DEFAULT_FRACTIONS, find_split_leaks, split_by_group, split_names

links = st.tuples(st.integers(0, 30), st.integers(0, 1), st.integers(0, 200), st.integers(0, 200))


@given(st.lists(links, max_size=60), st.integers(0, 9))
def test_split_keeps_linked_samples_together_in_any_order(rows, seed):
    samples = [
        Sample(Path(str(index)), label, group=str(group), pair=str(pair), identities=f"id{person}")
        for index, (group, label, pair, person) in enumerate(rows)
    ]
    actual = split_by_group(samples, DEFAULT_FRACTIONS, seed)
    assert not find_split_leaks(actual, include_identities=True)
    assert all(sample.split in DEFAULT_FRACTIONS for sample in actual)
    assert actual == split_by_group(samples[::-1], DEFAULT_FRACTIONS, seed)[::-1]


@given(st.integers(3, 500))
def test_split_keeps_fractions_and_leaves_none_empty(name_count):
    sizes = Counter(split_names(dict.fromkeys(map(str, range(name_count)), 1), DEFAULT_FRACTIONS).values())
    assert sizes["val"] == sizes["test"] == max(1, round(name_count / 10)) and sizes["train"] >= 1


@pytest.mark.parametrize("seed", range(5))
def test_dominant_component_goes_to_train(seed):
    splits = split_names({"a": 300, "b": 100, "c": 100, "d": 50}, {"train": 0.63, "val": 0.07, "test": 0.3}, seed)
    assert splits["a"] == "train" and set(splits.values()) == {"train", "val", "test"}


@pytest.mark.parametrize(
    ("first", "second"), [("Ann", "ann"), ("é", unicodedata.normalize("NFD", "é")), ("id007", "id7"), ("7.0", "007")]
)
def test_leak_check_ignores_spelling(first, second):
    samples = [Sample(Path("a"), 0, "train", first), Sample(Path("b"), 0, "test", second)]
    assert list(find_split_leaks(samples).values()) == [["test", "train"]]


def test_leak_check_distinguishes_numbers():
    groups = {"1": "train", "10": "val", "100": "test", "1.05": "train", "1.5": "val"}
    assert not find_split_leaks(Sample(Path(group), 0, split, group) for group, split in groups.items())
