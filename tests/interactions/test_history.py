"""From rows to histories, against worked values."""

import math

import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions import History, Interactions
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
