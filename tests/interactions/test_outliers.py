"""Stray dates and outsized accounts move nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg.datasets import load_data
from tvdiff_pyg.evaluation.final import measure_test
from tvdiff_pyg.interactions.outliers import now_and_span
from tvdiff_pyg.models import Popularity, RecentPopularity
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.questions import is_sessions
from tvdiff_pyg.serving.activity import expected_items
from tvdiff_pyg.serving.model import Log
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.storage.run_data import RunData

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
DAY = 86_400


@pytest.mark.parametrize("name", ["2025", "2042", "corrected"])
def test_a_mistyped_year_is_not_now(name):
    rows = load_data(
        CASES / f"late-date-{name}.csv", DataSettings(split="none", ordered=True)
    ).train
    assert (rows.now, rows.span) == (pd.Timestamp("2024-01-20").timestamp(), 17 * DAY)


@pytest.mark.parametrize("strays", [[0], [1020], [1020] * 30, [0, 1100, 9000]])
def test_a_few_strays_move_neither_end(strays):
    times = np.linspace(700, 1000, 10_000)
    now, span = now_and_span(np.append(times, strays))
    assert (now, span) == (1000, pytest.approx(297, abs=0.1))


def test_a_long_pause_is_no_stray():
    assert now_and_span(np.append(np.arange(100.0), 500 + np.arange(20.0)))[0] == 519


def test_an_outsized_account_moves_no_cut_and_no_best_seller():
    random = np.random.default_rng(0)
    log = pd.DataFrame(
        random.integers([200, 300, 1000], size=(3000, 3)), columns=["user", "item", "time"]
    )
    bot = pd.DataFrame({"user": 999, "item": range(2000), "time": 700})
    plain, flooded = (
        load_data(rows, DataSettings(split="time")) for rows in (log, pd.concat([log, bot]))
    )
    runs = [RunData.split(each, True, 0, "cpu") for each in (plain, flooded)]
    for part in ("validation_rows", "test_rows"):
        assert len({getattr(run, part).timestamp.min() for run in runs}) == 1
    assert "'999'" in flooded.notes[-1] and "far more" not in " ".join(plain.notes)
    slow = RecentPopularity.settings_class(fade=1.0)
    before, after = (RecentPopularity(run.known_rows, slow).recent_users().sum() for run in runs)
    assert float(after / before) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("customer", [None, 7])
def test_one_order_of_10_000_lines_decides_nothing(customer):
    random = np.random.default_rng(0)
    orders = pd.DataFrame({"user": random.integers(150, size=600), "order_id": range(600)})
    orders = orders.assign(user=orders.user.where(orders.order_id % 4 > 0), time=orders.order_id)
    log = orders.loc[orders.index.repeat(4)].assign(item=random.integers(80, size=2400))
    # Its lines were rung up one by one, as the clicks of a session are.
    huge = {"user": customer, "order_id": -1, "item": range(10_000)}
    huge = pd.DataFrame(huge | {"time": np.linspace(590, 591, 10_000)}).astype({"user": float})
    plain, flooded = (
        RunData.split(load_data(rows, DataSettings(split="time")), True, 0, "cpu")
        for rows in (log, pd.concat([log, huge]))
    )

    assert not is_sessions(flooded.all_rows)
    learnt = Past(flooded.all_rows).rows
    assert not learnt.guests[learnt.user].any()

    def tallied(run):
        scorer = Popularity(run.known_rows).scorer()
        figures = measure_test(scorer, run.test_window, run.validation_window).figures
        return figures["backtest"].groups["all"].pairs

    def others_activity(run):
        rows = run.all_rows
        rates = expected_items(Log(rows.user, rows.item, rows.timestamp), rows.shape[0], False)
        return np.median(rates[~rows.guests])

    for figure in (tallied, others_activity):
        assert figure(flooded) == pytest.approx(figure(plain), rel=0.05)
