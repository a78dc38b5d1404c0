"""What stands of a log, against a stack of purchases for each pair."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.splits import earlier_windows, from_moment
from tvdiff_pyg.interactions.windows import Window


@pytest.fixture(params=range(3))
def log(request):
    random = np.random.default_rng(request.param)
    quantity = random.choice([-3, -1, 0, 1, 2, 4], 200).astype(np.float32)
    columns = {"timestamp": np.arange(200.0), "weight": abs(quantity), "quantity": quantity}
    return Interactions(random.integers(6, size=(2, 200)), (6, 6), ordered=True, **columns)


def units_left(log):
    stacks = defaultdict(list)
    for row, (pair, count) in enumerate(zip(log.keys(), log.quantity.astype(int), strict=True)):
        stacks[pair] = stacks[pair][:count] if count < 0 else stacks[pair] + [row] * count
    return np.bincount([row for stack in stacks.values() for row in stack], minlength=len(log))


def test_a_return_cancels_the_latest_earlier_purchases(log):
    left, rows = units_left(log), log.settled()
    assert rows.timestamp.tolist() == np.flatnonzero(left).tolist()
    assert rows.weight.tolist() == pytest.approx(left[left > 0])


def test_each_past_knows_only_its_own_returns(log):
    rows = replace(log, repeats=True).settled()
    latest = Window.cut(rows, from_moment(rows, 170))
    for window in (latest, *earlier_windows(latest)):
        before = log[: len(window.past.log)]
        assert window.past.timestamp.tolist() == np.flatnonzero(units_left(before)).tolist()
    assert np.array_equal(latest.past.followed_by(latest.later).timestamp, rows.timestamp)


def test_unwanted_is_what_went_back_whole_or_was_last_disliked():
    items, quantity = [0, 0, 1, 1, 2, 2, 3, 3, 4], [2, -2, 2, -1, 1, 0, 0, 1, 0]
    pairs = np.array([[0] * 9, items])
    log = Interactions(pairs, (1, 5), quantity=np.array(quantity, np.float32), ordered=True)
    assert log.settled().unwanted[1].tolist() == [0, 2, 4]


def test_a_return_comes_after_a_purchase_of_the_same_moment():
    pairs, quantity = np.zeros((2, 2), int), np.array([-1, 1], np.float32)
    log = Interactions(pairs, (1, 1), np.zeros(2), quantity=quantity, ordered=True)
    assert len(log.sorted().settled()) == 0
