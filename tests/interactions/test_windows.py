"""Validation rows are cut as the test is."""

from dataclasses import replace

import numpy as np

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.splits import earlier_windows, validation_rows
from tvdiff_pyg.interactions.windows import Window

USERS, ITEMS = 5, 20
TURN = np.arange(USERS * ITEMS)
PLAIN = Interactions(np.stack([TURN % USERS, TURN // USERS]), (USERS, ITEMS))
ORDERED = replace(PLAIN, ordered=True)
TIMED = replace(ORDERED, timestamp=TURN * 1.0)


def test_with_times_it_is_the_latest_tenth():
    assert validation_rows(TIMED, 0).tolist() == (TURN >= 90).tolist()


def test_rows_of_one_moment_stay_together():
    assert int(validation_rows(replace(TIMED, timestamp=TURN // 25 * 1.0), 0).sum()) == 25
    assert not validation_rows(replace(TIMED, timestamp=np.zeros(100)), 0).any()


def test_with_order_alone_it_is_each_users_latest():
    assert np.unique(ORDERED.item[validation_rows(ORDERED, 0)]).tolist() == [18, 19]
    assert ORDERED.item[validation_rows(ORDERED, 0, last_only=True)].tolist() == [19] * USERS


def test_for_a_cold_start_it_is_whole_items():
    held = validation_rows(replace(PLAIN, cold_start=True), 0)
    assert np.unique(PLAIN.item[held], return_counts=True)[1].tolist() == [USERS, USERS]


def test_a_repeat_is_something_to_predict_only_if_asked():
    assert Window(TIMED[TURN < 50], TIMED[TURN >= 40]).future.nnz == 50
    again = replace(TIMED, repeats=True)
    assert Window(again[TURN < 50], again[TURN >= 40]).future.nnz == 60


def test_each_earlier_window_ends_where_the_next_begins():
    latest = Window(TIMED[TURN < 90], TIMED[TURN >= 90])
    sizes = [(len(each.past), each.future.nnz) for each in earlier_windows(latest)]
    assert sizes == [(80, 10), (70, 10), (60, 10), (50, 10)]
    assert not list(earlier_windows(Window(ORDERED[TURN < 90], ORDERED[TURN >= 90])))
