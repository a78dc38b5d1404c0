"""A later file that is wrong is refused, and one that is merely written otherwise is not."""

from pathlib import Path

import pandas as pd
import pytest

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training import train, update

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
SHOP = pd.read_csv(CASES / "shop.csv", parse_dates=["date"])
BY_TIME = {"model": "popularity", "deploy": True, "repeats": True}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return train(CASES / "shop.csv", BY_TIME, tmp_path_factory.mktemp("shop") / "run")


def added(run, source, out, **given):
    counts = update(run.path, source, out, given).result().update
    return counts.rows, counts.seen_rows


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        (CASES / "update-swapped.csv", {}, "swapped"),
        (CASES / "update-newcomer-day1.csv", {"user_col": "item", "item_col": "user"}, "swapped"),
        (pd.DataFrame({"user": ["mug"], "item": ["u9"], "date": ["2024-02-01"]}), {}, "swapped"),
        (CASES / "update-all-dropped.csv", {}, r"no user \(3\)"),
        (CASES / "update-late-2042.csv", {}, r"time in the future \(1\)"),
        (SHOP.assign(date=range(18)), {}, "not on the run's clock"),
        (SHOP.tail(4).assign(date=SHOP.date + pd.Timedelta("1h")), {}, "1 h earlier"),
        (SHOP.assign(date=SHOP.date - pd.Timedelta("330min")), {}, "5.5 h later"),
    ],
)
def test_it_is_refused_with_the_cause(source, given, message, shop, tmp_path):
    with pytest.raises(DataError, match=message):
        update(shop.path, source, tmp_path / "new", given)
    assert not (tmp_path / "new").exists()


def test_numbered_users_and_items_are_told_apart_by_their_rows(tmp_path):
    """Users 0 to 4 are the busy ones, and items 30 to 34 the best sellers."""
    pairs = [(u, i) for u in range(40) for i in range(40) if u < 5 or 30 <= i < 35 or u == i]
    log = pd.DataFrame(pairs, columns=["user", "item"])
    old = train(log, {"model": "popularity", "split": "none"}, tmp_path / "old")
    later = pd.DataFrame({"user": [0, 1, 2, 3, 4, 40], "item": [30, 31, 32, 33, 34, 30]})
    assert added(old, later, tmp_path / "a") == (1, 5)
    swapped = later.rename(columns={"user": "item", "item": "user"})
    with pytest.raises(DataError, match="swapped"):
        added(old, swapped, tmp_path / "b")
    assert added(old, swapped, tmp_path / "b", user_col="user", item_col="item") == (6, 0)


@pytest.mark.parametrize(
    ("source", "given"),
    [
        (CASES / "update-same-rows-iso.csv", {}),
        (CASES / "update-excel-serials.csv", {}),
        (SHOP.tail(6).assign(date=SHOP.date.dt.strftime("%Y-%m-%d")), {}),
        (SHOP.tail(6).assign(date=SHOP.date + pd.Timedelta("17s")), {}),
        (SHOP.tail(6).assign(date=SHOP.date.dt.strftime("%Y-%m-%dT14:00+02:00")), {}),
        (SHOP.tail(6).assign(date=SHOP.date + pd.Timedelta("1h")), {"time_zone": "Europe/Paris"}),
        (
            SHOP.tail(6).assign(date=[45304 + day + 13 / 24 for day in range(6)]),
            {"time_zone": "Europe/Paris"},
        ),
    ],
)
def test_one_instant_is_one_row(source, given, shop, tmp_path):
    if given and isinstance(source.date.iloc[0], pd.Timestamp):
        source = source.astype(str)
    assert added(shop, source, tmp_path / "new", **given) == (0, 6)


def test_a_new_serial_is_a_date(shop, write, tmp_path):
    new = update(shop.path, write("a.csv", "user,item,date", "u1,jam,45311.25"), tmp_path / "new")
    latest = RunData.load(new, "cpu").served_rows.time.max()
    assert pd.Timestamp(float(latest), unit="s") == pd.Timestamp("2024-01-20 06:00")


def test_a_run_of_serials_takes_dates(tmp_path):
    old = train(CASES / "update-excel-serials.csv", BY_TIME, tmp_path / "old")
    assert added(old, CASES / "shop.csv", tmp_path / "new") == (12, 6)


def test_a_repeat_an_hour_later_is_a_purchase(shop, write, tmp_path):
    rows = ["u6,jam,2024-01-18 13:00", "u1,mug,2024-01-18 13:00", "u2,tea,2024-01-19 12:00"]
    assert added(shop, write("a.csv", "user,item,date", *rows), tmp_path / "new") == (3, 0)


def test_with_no_times_a_repeat_purchase_is_never_lost(tmp_path):
    log, again = SHOP[["user", "item"]], SHOP[["user", "item"]].head(2)
    old = train(log, {"model": "popularity", "split": "none", "repeats": True}, tmp_path / "old")
    with pytest.raises(DataError, match=r"no times, so 2 rows .* repeat purchases"):
        added(old, again, tmp_path / "a")
    assert added(old, again, tmp_path / "a", overlap=False) == (2, 0)
    assert added(old, again, tmp_path / "b", overlap=True) == (0, 2)
    assert added(old, pd.concat([log, again]), tmp_path / "c") == (2, 18)


@pytest.mark.parametrize(
    "source",
    [CASES / "update-one-row.csv", SHOP.head(6).drop_duplicates("item").assign(date="2024-02-01")],
)
def test_a_few_good_rows_are_taken_quietly(source, shop, tmp_path):
    events = []
    assert update(shop.path, source, tmp_path / "new", on_event=events.append).result().update.rows
    assert not [event for event in events if "Warning" in getattr(event, "message", "")]
