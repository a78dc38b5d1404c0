"""From rows to histories, against worked values."""

import math

import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.interactions.histories import HABITS, Histories
from tvdiff_pyg.sparse import SparseMatrix

# User 0 has items 2, 0, 2 and 1 in turn. User 1 has nothing, and user 2 has item 1.
ROWS = Interactions(
    np.array([[0, 0, 2, 0, 0], [2, 0, 1, 2, 1]]),
    (3, 3),
    timestamp=np.array([10, 20, 25, 30, 40], float),
    weight=np.array([1.0, 1, 7, 2, 0.5], np.float32),
    ordered=True,
)


def test_a_history_has_each_pair_once_with_what_its_rows_say():
    history = ROWS.history
    assert history.edge_index.tolist() == [[0, 0, 0, 2], [0, 1, 2, 1]]
    assert history.value.tolist() == [1, 1, 1, 1]
    assert history.weight.tolist() == pytest.approx([1, math.log2(1.5), 2, 3])
    assert history.count.tolist() == [1, 1, 2, 1]
    assert history.steps_back.tolist() == [2, 0, 1, 0]
    assert history.age(40).tolist() == [20, 0, 10, 15]


def test_parts_of_a_history_keep_their_numbers():
    picked = ROWS.history.select(torch.tensor([2, 0])).latest(2).first_items(2)
    assert picked.shape == (2, 2)
    assert (picked.edge_index.tolist(), picked.time.tolist()) == ([[0, 1], [1, 1]], [25, 40])


def test_plain_rows_run_from_first_to_latest_and_happen_now():
    history = History.of(SparseMatrix.from_edge_index(torch.tensor([[0, 0], [0, 2]]), (1, 3)))
    assert (history.steps_back.tolist(), history.age(99).tolist()) == ([1, 0], [0, 0])


def test_a_graphs_times_put_its_edges_in_order():
    graph = HeteroData()
    graph["user"].num_nodes, graph["item"].num_nodes = 1, 3
    graph["user", "rates", "item"].edge_index = torch.tensor([[0, 0, 0], [0, 1, 2]])
    graph["user", "rates", "item"].time = torch.tensor([5, 9, 1])
    assert Interactions.of(graph).history.steps_back.tolist() == [1, 0, 2]


def test_histories_run_from_the_latest_item_and_may_be_empty():
    picked = ROWS.histories.select([2, -1, 0, 1])
    assert (picked.degree.tolist(), picked.item.tolist()) == ([1, 0, 3, 0], [1, 1, 2, 0])
    assert picked.first(2).time.tolist() == [25, 40, 30]
    assert picked.among_first(2).span(slice(2, 4)).item.tolist() == [1, 0]


@pytest.mark.parametrize(("weighted", "weight"), [(True, 3), (False, math.log2(5))])
def test_a_cart_goes_before_a_history_and_takes_over_its_own_items(weighted, weight):
    carts = Histories.of([0, 0, 1], [2, 5, 0], 3, weight=[4, 1, 1])
    found = ROWS.histories.with_carts(carts, weighted)
    assert (found.start.tolist(), found.item.tolist()) == ([0, 4, 5, 6], [5, 2, 1, 0, 0, 1])
    assert found.in_cart.tolist() == [True, True, False, False, True, False]
    assert (found.times_had[1], found.weight[1]) == (3, pytest.approx(weight))
    assert np.isnan(found.time).tolist() == found.in_cart.tolist()

    tensors = found.as_tensors(6, "cpu")
    assert tensors.edge_index.tolist() == [[0, 0, 0, 0, 1, 2], [0, 1, 2, 5, 0, 1]]
    assert (tensors.steps_back[:4].tolist(), tensors.count[2]) == ([3, 2, 1, 0], 3)


def test_habits_count_a_customers_own_orders_and_each_order_once():
    # User 0 makes orders 0, 2 and 3, and order 2 has two lines of item 7.
    user, item, order = np.array([(0, 7, 0), (0, 8, 0), (1, 7, 1), *[(0, 7, 2)] * 2, (0, 9, 3)]).T
    histories = Histories.of(user, item, 2, time=10.0 * order, order=order)
    habits = dict(zip(HABITS, histories.habits.T.tolist(), strict=True))
    assert histories.item.tolist() == [9, 7, 8, 7]
    assert (habits["orders"], habits["orders_with_it"]) == ([3, 3, 3, 1], [1, 2, 1, 1])
    assert (habits["orders_since"], habits["usual_gap"]) == ([0, 1, 2, 0], [0, 20, 0, 0])
    latest, twice, first, _ = habits["in_last_few"]
    assert latest == 1 and twice == pytest.approx(first + first**0.5)

    with_cart = histories.with_carts(Histories.of([0, 0], [3, 7], 2), weighted=False)
    assert (with_cart.habits[0] == histories.habits[1]).all() and not with_cart.habits[1].any()
