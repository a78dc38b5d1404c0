"""Graphs as PyG's own data sets and transforms leave them."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

from tvdiff_pyg import Recommender
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.models import Popularity

BUYS, VIEWS = ("customer", "buys", "product"), ("customer", "views", "product")
BOUGHT = [("0", "0"), ("0", "1"), ("1", "1"), ("1", "2")]


@pytest.fixture
def shop():
    data = HeteroData()
    data["customer"].num_nodes, data["product"].num_nodes = 2, 3
    data[BUYS].edge_index = torch.tensor([[0, 0, 1, 1], [0, 1, 1, 2]])
    return data


@pytest.fixture
def larger():
    data = HeteroData()
    data["customer"].num_nodes, data["product"].x = 40, torch.randn(20, 3)
    data[BUYS].edge_index = (torch.rand(40, 20) < 0.3).nonzero().t()
    return ToUndirected()(data)


def test_one_of_several_edge_types_is_named(load, shop):
    shop[VIEWS].edge_index = torch.tensor([[0], [2]])
    with pytest.raises(DataError, match=r"as in edge_type=\('customer', 'buys', 'product'\)"):
        load(shop)
    assert load(shop, edge_type=BUYS).pairs == BOUGHT
    assert load(shop, edge_type="views").pairs == [("0", "2")]
    with pytest.raises(DataError, match="'likes' fits 0 types"):
        load(shop, edge_type="likes")
    with pytest.raises(SettingsError, match="Only a HeteroData"):
        load("clicks.csv", edge_type="buys")


def test_a_model_takes_other_node_names(shop):
    shop["product"].x = torch.ones(3, 2)
    model = Popularity(ToUndirected()(shop))
    assert model.graph.to_dense().tolist() == [[1, 1, 0], [0, 1, 1]]
    assert model.interactions.features.numbers.shape == (3, 2)


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_coo])
def test_x_is_used_and_only_its_large_columns_are_rescaled(load, shop, layout):
    x = torch.tensor([[0.5, 1990], [0, 2000], [-1, 2010]])
    shop["product"].x = x if layout == torch.strided else x.to_sparse()
    expected = torch.tensor([[0.5, -(1.5**0.5)], [0, 0], [-1, 1.5**0.5]])
    assert_close(load(shop).data["item"].x, expected)
    assert x[0, 1] == 1990
    assert "x" not in load(shop, attributes=False).data["item"]


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        (torch.eye(3), "only tells the items apart"),
        (torch.full((3, 2), torch.nan), "not finite"),
        (torch.ones(2, 2), "one row for each item"),
    ],
)
def test_an_unfit_x_is_left_out_unless_it_was_asked_for(load, shop, x, fault):
    shop["product"].x = x
    loaded = load(shop)
    assert "x" not in loaded.data["item"] and fault in loaded.notes
    with pytest.raises(DataError, match=fault):
        load(shop, attributes=True)


def test_node_numbers_in_x_are_no_features(load, shop):
    shop["product"].x = torch.arange(3)
    assert "x" not in load(shop).data["item"]


def test_the_edges_own_labels_are_ratings(load, shop):
    with pytest.raises(SettingsError, match="no edge_label and no rating"):
        load(shop, min_rating=4)
    shop[BUYS].edge_label = torch.tensor([5, 0, 0.7, 0.2])
    loaded = load(shop)
    assert (loaded.pairs, loaded.dropped) == ([BOUGHT[0], *BOUGHT[2:]], {"negative example": 1})
    assert load(shop, min_rating=0.7).pairs == BOUGHT[::2]


def test_a_least_rating_holds_for_the_edges_and_the_test_pairs(load, shop):
    shop[BUYS].rating = torch.tensor([5, 1, 4, 4])
    shop[BUYS].edge_label_index = torch.tensor([[0, 1], [2, 0]])
    shop[BUYS].edge_label = torch.tensor([2.0, 5])
    loaded = load(shop, min_rating=4)
    assert (loaded.train, loaded.test) == ([BOUGHT[0], *BOUGHT[2:]], [("1", "0")])


def test_each_graph_of_a_random_link_split_is_read(load, larger):
    split = RandomLinkSplit(edge_types=BUYS, rev_edge_types=("product", "rev_buys", "customer"))
    training, _, testing = split(larger)
    loaded, edges = load(testing), testing[BUYS]
    positives = edges.edge_label_index[:, edges.edge_label > 0].t().tolist()
    assert sorted(loaded.test) == sorted((str(user), str(item)) for user, item in positives)
    loaded = load(training)
    assert len(loaded.pairs) == training[BUYS].num_edges and loaded.test_is_history


@pytest.mark.slow
def test_it_trains_is_saved_and_is_updated_as_it_is(larger, tmp_path):
    larger[VIEWS].edge_index = torch.tensor([[0], [2]])
    larger[BUYS].edge_label = torch.randint(1, 6, (larger[BUYS].num_edges,))
    Recommender(edge_type=BUYS, model="content-knn").fit(larger).save(tmp_path / "run")
    model, bought = Recommender.load(tmp_path / "run"), larger[BUYS].edge_index
    assert len(model.history("0")) == (bought[0] == 0).sum()

    larger["customer"].num_nodes = 41
    larger[BUYS].edge_index = torch.cat([bought, torch.tensor([[40], [7]])], 1)
    del larger[BUYS].edge_label
    assert len(model.update(larger, out=tmp_path / "next").history("40")) == 1
    assert len(Recommender(edge_type="buys", epochs=1).fit(larger).recommend("0", 3)) == 3
