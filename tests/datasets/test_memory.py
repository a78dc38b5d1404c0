import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets import RATES, Demo
from tvdiff_pyg.errors import DataError, SettingsError


def graph(pairs, edge_type=RATES):
    data = HeteroData()
    data[edge_type].edge_index = torch.tensor(pairs).t()
    return data


def test_a_frame_with_types(load):
    frame = pd.DataFrame(
        {
            "Customer": pd.array([2**53 + 1, 2**53 + 1, 2**53 + 1, None], dtype="Int64"),
            "Product": pd.Categorical(["NA", "b", "c", "c"]),
            "rating": np.array([0.7, 0.9, 0.1, 1], dtype=np.float32),
            "time": pd.to_datetime(["2024-03-01", "2024-01-01", "2024-04-01", None]),
        },
        index=[9, 9, 3, 1],
    )
    loaded = load(frame, min_rating=0.7, split="leave-last-out")
    assert (loaded.train, loaded.test) == ([(str(2**53 + 1), "b")], [(str(2**53 + 1), "NA")])
    assert loaded.dropped == {"no user": 1, "rating below 0.7": 1}


def test_a_frame_with_no_column_names(load):
    frame = pd.DataFrame([("u", "a")])
    assert load(frame).pairs == [("u", "a")]
    assert load(frame, user_col=1, item_col=0).pairs == [("a", "u")]


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_matrix_keeps_its_numbering(load, form):
    matrix = form(([5, 0, 1], ([2, 0, 0], [10, 1, 2])), shape=(4, 12))
    loaded = load(matrix)
    assert (loaded.users, loaded.items) == (list("0123"), [str(item) for item in range(12)])
    assert (loaded.pairs, loaded.dropped) == ([("0", "2"), ("2", "10")], {"stored zero": 1})
    assert "Ignored the matrix's values" in loaded.notes
    assert load(matrix, min_rating=2).pairs == [("2", "10")]


def test_a_bare_graph_is_merged_split_and_left_alone(load):
    data = graph([(1, item) for item in (4, 3, 2, 1, 0, 0)], ("user", "watched", "movie"))
    before = data.edge_stores[0].edge_index.clone()
    loaded = load(data)
    assert (loaded.users, len(loaded.train), len(loaded.test)) == (["0", "1"], 4, 1)
    assert (loaded.dropped, loaded.test_is_history) == ({"repeat of a pair": 1}, True)
    assert load(data, min_user_items=2).users == ["1"]
    assert torch.equal(data.edge_stores[0].edge_index, before)
    assert data.node_types == []


def test_a_graph_keeps_its_ids_and_test_pairs(load):
    data = Demo()[0]
    loaded = load(data)
    assert (loaded.items, loaded.test_is_history) == (data["item"].ids, False)
    for name in ("edge_index", "edge_label_index"):
        assert torch.equal(loaded.data[RATES][name], data[RATES][name])
    filtered = load(data, min_item_users=30)
    assert 0 < len(filtered.items) < len(loaded.items)
    assert filtered.test
    assert set(filtered.test) < set(loaded.test)


def test_negative_examples_are_not_test_pairs(load):
    data = graph([(0, 0), (1, 1)])
    data[RATES].edge_label_index = torch.tensor([[0, 1], [1, 0]])
    data[RATES].edge_label = torch.tensor([1.0, 0.0])
    loaded = load(data)
    assert (loaded.test, loaded.dropped) == ([("0", "1")], {"test: negative example": 1})


def test_a_graph_split_by_time(load):
    data = graph([(0, 0), (0, 1)])
    with pytest.raises(DataError, match="needs times"):
        load(data, split="time")
    data[RATES].time = torch.tensor([1700000060, 1700000000])
    assert load(data, split="time").test == [("0", "0")]


def test_bad_objects(load):
    too_few, repeated = graph([(2, 0)]), graph([(1, 0)])
    too_few["user"].num_nodes = 2
    repeated["user"].ids = ["a", "a "]
    for source, message in [
        (too_few, "only 2"),
        (repeated, "repeated id"),
        (graph([(-1, 0)]), "node numbers from 0"),
        (HeteroData(), "which edges"),
        (pd.DataFrame({"user": [[1, 2]], "item": [1]}), "is a list"),
        (pd.DataFrame({"user": [], "item": []}), "no rows"),
        (sparse.csr_array((2, 2)), "No interaction"),
        (np.ones((2, 2)), "Cannot read a ndarray"),
    ]:
        with pytest.raises(DataError, match=message):
            load(source)


def test_options_that_cannot_apply_are_refused(load):
    for source, settings in [
        (pd.DataFrame({"user": [1], "item": [1]}), {"sep": ";"}),
        (sparse.eye_array(2), {"user_col": "a"}),
        (graph([(0, 0)]), {"min_rating": 1}),
        (Demo()[0], {"split": "none"}),
    ]:
        with pytest.raises(SettingsError, match="leave out"):
            load(source, **settings)
