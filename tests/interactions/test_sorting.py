import numpy as np
import pytest

from tvdiff_pyg.interactions import Interactions, splits
from tvdiff_pyg.interactions.sorting import (
    natural_order,
    order_of_times,
    sort_stably,
    sorted_numbers,
)


def odd_numbers(count):
    return 2 * np.random.default_rng(0).integers(-3, 3, count) + 1


@pytest.mark.parametrize("scale", [1, 2**49, 2**50, 2**60])
@pytest.mark.parametrize("count", [0, 1, 1024])
def test_keys_are_sorted_as_by_numpy(scale, count):
    keys = odd_numbers(count) * scale
    expected = keys.argsort(kind="stable").tolist(), sorted(keys)
    assert (sort_stably(keys).tolist(), keys.tolist()) == expected


def test_sorted_keys_stay_where_they_are():
    assert sort_stably(np.array([-1, 2, 2, 7])).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("scale", [1.0, 0.25, 1e300, np.inf])
def test_times_are_ordered_as_by_numpy(scale):
    times = odd_numbers(100) * scale
    assert order_of_times(times).tolist() == times.argsort(kind="stable").tolist()


def test_numbers_come_before_words():
    ids = ["b", "10", "a10", "9", "007", "a9"]
    order = sorted_numbers(list(range(6)), ids, natural_order)
    assert [ids[at] for at in order] == ["9", "10", "007", "a10", "a9", "b"]


def test_the_cut_is_the_earliest_of_those_nearest_to_the_share():
    times = odd_numbers(20).astype(float)
    for share in np.arange(1, 40) / 40:
        nearest = min(np.unique(times)[1:], key=lambda cut: abs((times >= cut).sum() - share * 20))
        assert splits.start_of_latest(times, share * 20) == nearest


def test_the_highest_lots_are_held_out(monkeypatch):
    users, lots = np.array([1, 1, 1, 1, 2, 4, 4]), np.array([5, 4, 9, 6, 1, 7, 3], np.uint64)
    monkeypatch.setattr(splits, "_lots", lambda count, seed: lots)
    rows = Interactions(np.stack([users, np.arange(7)]), (5, 7))
    assert np.flatnonzero(splits.at_random(rows, 0.5, 0)).tolist() == [2, 3, 5]
