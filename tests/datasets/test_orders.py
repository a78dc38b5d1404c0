"""Orders: whose they are, and that no split cuts one in two."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData

from tvdiff_pyg import Recommender
from tvdiff_pyg.datasets import RATES, load_data
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions.splits import earlier_windows
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training import train


def loaded(source, **settings):
    return load_data(source, DataSettings.parse(settings))


@pytest.fixture(scope="module")
def shop():
    """Orders of four lines, each of which overlaps the next few in time. A fifth are guests'."""
    random = np.random.default_rng(0)
    lines = [
        (order, f"c{order % 12}" if order % 5 else None, f"i{item}", 10 * order + 11 * line)
        for order in range(1, 121)
        for line, item in enumerate(random.choice(60, 4, replace=False))
    ]
    return pd.DataFrame(lines, columns=["InvoiceNo", "customer", "item", "time"])


def sizes(rows):
    return set(np.bincount(rows.order).tolist())


@pytest.mark.parametrize("split", ["time", "random", "leave-last-out"])
def test_no_split_cuts_an_order_in_two(shop, split):
    data = RunData.split(loaded(shop, split=split), validate=True, seed=0, device="cpu")
    windows = [data.test_window, data.validation_window, *earlier_windows(data.validation_window)]
    assert len(windows) == (6 if split == "time" else 2)
    assert all(sizes(window.past) == sizes(window.later) == {4} for window in windows)


def test_nothing_after_the_cut_is_learnt(shop):
    result = loaded(shop, test_from="900")
    assert result.train.timestamp.max() < 900
    assert len(result.train) + len(result.test) == len(shop)


def test_guests_are_learnt_from_and_leave_the_customers_test_as_it_was(shop):
    shop = shop.assign(time=shop.InvoiceNo)
    orders, plain = (loaded(shop, split="time", order_col=name) for name in (None, "none"))

    def wanted(result):
        users, items = result.ids.users, result.ids.items
        return {(users[user], items[item]) for user, item in result.window.wanted.pairs.T}

    assert wanted(orders) == wanted(plain)
    assert len(orders.train) > len(plain.train)
    summary = orders.summary()
    assert (summary["users"], summary["orders"], summary["guest_orders"]) == (12, 120, 24)
    assert summary["rows"] == len(shop)


def test_a_run_keeps_its_orders_and_lists_no_guest(shop, tmp_path):
    folder = train(shop, {"model": "popularity"}, tmp_path / "run")
    rows = RunData.load(folder).served_rows
    assert (rows.guests.sum(), rows.order.max() + 1) == (24, 120)
    assert {row.user for row in Recommender.load(folder.path).stream(k=1)} == {
        f"c{customer}" for customer in range(12)
    }


def test_a_line_with_no_customer_takes_that_of_its_order(write, load):
    result = load(write("session_id,user,item\ns,,a\ns,ann,b\nt,,a\n,,b\n"), split="none")
    assert result.pairs == [("ann", "a"), ("ann", "b"), ("guest:t", "a")]
    assert result.dropped == {"no user": 1}


def test_with_no_users_each_order_is_one(shop):
    lines = shop.drop(columns=["customer", "time"])
    result = loaded(lines)
    assert (len(result.ids.users), result.train.guests) == (120, None)
    assert (len(result.test), sizes(result.test)) == (4 * 24, {4})
    assert len(loaded(lines, split="leave-last-out").test) == 120


COUNTED = "user,order_number,item\nu,10,e\nu,2,c\nv,1,a\nu,1,a\nu,10,f\nv,2,b\nu,2,d\nu,1,b\n"


def test_the_last_order_tests_and_the_one_before_validates(write):
    result = loaded(write(COUNTED), split="leave-last-out")
    data = RunData.split(result, validate=True, seed=0, device="cpu")
    parts = data.train_rows, data.validation_rows, data.test_rows
    assert ["".join(data.ids.items[item] for item in rows.item) for rows in parts] == [
        "aab",
        "cd",
        "bef",
    ]
    assert data.train_rows.order.tolist() == [0, 1, 1]


@pytest.mark.parametrize("key", ["order_id", "id"])
def test_a_second_table_gives_each_orders_user_and_turn(write, load, key):
    lines = write("order_id,product_id\n7,a\n7,b\n3,c\n5,d\n9,e\n")
    orders = write(f"{key},user_id,order_number\n3,u,2\n7,u,1\n5,,1\n4,v,1\n")
    result = load(lines, orders=orders, split="leave-last-out")
    assert result.train == [("guest:5", "d"), ("u", "a"), ("u", "b")]
    assert result.test == [("u", "c")]
    assert result.dropped == {"order not in the file of orders": 1}


def test_a_second_table_gives_the_times(shop, tmp_path):
    shop = shop.assign(time=shop.InvoiceNo)
    shop.drop(columns="item").drop_duplicates().to_csv(orders := tmp_path / "o.csv", index=False)
    joined, whole = (
        loaded(shop[["InvoiceNo", "item"]], orders=orders, split="time"),
        loaded(shop, split="time"),
    )
    assert joined.ids == whole.ids
    for name in ("pairs", "timestamp", "order"):
        assert np.array_equal(getattr(joined.train, name), getattr(whole.train, name))


def test_a_second_table_of_other_orders_is_refused(write):
    with pytest.raises(DataError, match="shares no order"):
        loaded(write("order_id,item\n1,a\n"), orders=write("order_id,user\n2,u\n"))


def test_a_column_that_has_another_job_is_no_order(write):
    assert loaded(write(COUNTED), split="time", time_col="order_number").train.order is None


def test_values_that_last_for_weeks_are_no_orders(shop):
    log = shop.assign(InvoiceNo="(not set)", time=shop.time * 86_400 / 10)
    result = loaded(log, split="time")
    assert result.train.order is None and "last over a week" in " ".join(result.notes)
    assert loaded(log, split="none", order_col="InvoiceNo", ordered=True).train.order is not None


def test_a_graphs_edges_may_have_orders():
    graph = HeteroData()
    graph[RATES].edge_index = torch.tensor([[0, 0, 0, 0], [0, 1, 2, 3]])
    graph[RATES].order = torch.tensor([12, 9, 12, 9])
    assert loaded(graph, split="leave-last-out").test.item.tolist() == [0, 2]


def test_later_lines_join_their_order(shop):
    rows = loaded(shop, split="none", ordered=True).train
    assert sizes(rows[:241].followed_by(rows[241:])) == {4}


def test_the_files_order_breaks_ties_for_the_last_item(write, load):
    lines = [f"{user},{item},2024-01-01" for user in range(20) for item in "cab"]
    result = load(write("\n".join(["user,item,date", *lines])), split="leave-last-out")
    assert {item for _, item in result.test} == {"b"}
