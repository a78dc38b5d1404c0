"""Later rows join the run's orders, settle its purchases, and let in the rows that wait."""

from pathlib import Path

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training import train, update

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
POPULARITY = {"model": "popularity"}
HEAD = "order_id,user,item,quantity,time"
ORDERS = ["1,ann,mug,2,10", "1,ann,tea,1,10", "2,bob,mug,1,20", "3,,pot,1,30", "4,bob,jam,1,40"]


@pytest.fixture
def chain(write, tmp_path):
    """Trains on the first lines, updates with each of the others, and gives the last run."""

    def run(head, first, *later, **settings):
        folder = train(write("0.csv", head, *first), POPULARITY | settings, tmp_path / "0")
        for day, lines in enumerate(later, 1):
            folder = update(folder.path, write(f"{day}.csv", head, *lines), tmp_path / str(day))
        return folder

    return run


def orders_of(run):
    data = RunData.load(run)
    rows, orders = data.served_rows, {}
    for order, (user, item) in zip(rows.order, rows.pairs.T, strict=True):
        orders.setdefault(order, [data.ids.users[user]]).append(data.ids.items[item])
    return sorted(" ".join([user, *sorted(items)]) for user, *items in orders.values())


def had(run, user):
    return {row.item for row in Recommender.load(run.path).history(user)}


def test_a_newcomers_rows_wait_until_they_reach_the_minimum(tmp_path):
    run = train(CASES / "shop.csv", POPULARITY | {"min_user_items": 2}, tmp_path / "0")
    run = update(run.path, CASES / "update-newcomer-day1.csv", tmp_path / "1")
    run = update(run.path, CASES / "update-newcomer-day1.csv", tmp_path / "again")
    assert "u7" not in run.ids().users and run.result().update.seen_rows == 2
    run = update(run.path, CASES / "update-newcomer-day2.csv", tmp_path / "2")
    assert had(run, "u7") == {"mug", "tea"} and RunData.load(run).waiting is None
    assert len(RunData.load(run).served_rows) == 18 + 4


def test_so_do_the_rows_that_training_left_out(chain):
    first = ["a,x", "b,x", "a,y", "b,y", "a,rare"]
    run = chain("user,item", first, ["c,x"], ["b,rare"], min_item_users=2, split="none")
    assert had(run, "a") == {"x", "y", "rare"}


def test_rows_that_reach_the_minimum_only_in_the_test_period_are_served_and_updated(
    write, tmp_path
):
    lines = ["user,item,time", "a,x,1", "a,y,2", "late,x,3", "a,z,8", "late,y,9"]
    settings = POPULARITY | {"min_user_items": 2, "test_share": 0.4}
    run = train(write("log.csv", *lines), settings, tmp_path / "0")
    assert len(RunData.load(run).known_rows) == 2 and had(run, "late") == {"x", "y"}
    run = update(run.path, write("new.csv", *lines, "late,z,10"), tmp_path / "1")
    assert len(RunData.load(run).served_rows) == 6


def test_a_return_cancels_as_much_of_an_earlier_purchase_and_only_once(chain):
    back = ["5,ann,mug,-1,50", "5,ann,tea,-1,50"]
    run = chain(HEAD, ORDERS, back, back)
    assert had(run, "ann") == {"mug"}
    assert {row.item for row in Recommender.load(run.path).recommend("ann")} == {"pot", "jam"}


def test_a_disliked_item_stays_out_even_if_the_dislike_came_first(chain, write):
    first = ["a,x,5", "b,x,5", "b,y,5", "b,z,4"]
    run = chain("user,item,rating", first, ["a,y,1", "c,x,1"], min_rating=3, split="none")
    model = Recommender.load(run.path)
    assert [row.item for row in model.recommend("a")] == ["z"] and "c" not in model.users
    model.update(write("2.csv", "user,item,rating", "c,y,5"))
    assert [row.item for row in model.recommend("c")] == ["z"]


@pytest.mark.parametrize(
    ("later", "changed"),
    [
        (["4,bob,jam,1,40", "4,bob,tea,1,41"], ["bob jam tea", "guest:3 pot"]),
        (["4,,tea,1,41"], ["bob jam tea", "guest:3 pot"]),
        (["3,,tea,1,31", "6,,mug,1,60"], ["bob jam", "guest:3 pot tea", "guest:6 mug"]),
        (["3,cat,tea,1,31"], ["bob jam", "cat pot tea"]),
        (["3,ann,pot,1,30"], ["ann pot", "bob jam"]),
    ],
)
def test_the_rest_of_an_order_joins_it(later, changed, chain):
    run = chain(HEAD, ORDERS, later)
    assert orders_of(run) == sorted(["ann mug tea", "bob mug", *changed])
    data = RunData.load(run)
    assert data.served_rows.guests.tolist() == [":" in user for user in data.ids.users]


def test_orders_with_no_users_are_updated(chain):
    run = chain("order_id,item,time", ["1,x,1", "1,y,1", "2,x,2"], ["2,z,2", "3,y,3", "2,x,2"])
    assert orders_of(run) == ["1 x y", "2 x z", "3 y"]


def test_orders_are_not_taken_for_the_users_that_a_file_lacks(chain, write, tmp_path):
    lines = write("lines.csv", "order_id,item,quantity,time", "7,mug,1,70")
    with pytest.raises(DataError, match="orders have users"):
        update(chain(HEAD, ORDERS).path, lines, tmp_path / "new")
