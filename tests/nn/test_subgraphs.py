import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import HeteroConv
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE
from torch_geometric.utils import bipartite_subgraph, k_hop_subgraph

from tvdiff_pyg.datasets import RATED_BY, RATES
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn import AnisotropicDenoiser, DegreeNormConv

SEEDS = torch.tensor([4, 17])
needs_sampler = pytest.mark.skipif(
    not (WITH_PYG_LIB or WITH_TORCH_SPARSE), reason="NeighborLoader needs pyg-lib or torch-sparse"
)
samplers = pytest.mark.parametrize(
    "sampler", ["by hand", pytest.param("NeighborLoader", marks=needs_sampler)]
)
pytestmark = pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")


@pytest.fixture
def data(random_rows):
    rows, data = random_rows(30, 40, 0.15), HeteroData()
    for kind, degree in {"user": rows.sum(1), "item": rows.sum(0)}.items():
        data[kind].x, data[kind].degree = torch.randn(len(degree), 3), degree
    data[RATES].edge_index = rows.nonzero().t().contiguous()
    data[RATED_BY].edge_index = data[RATES].edge_index.flip(0)
    return data


@samplers
@pytest.mark.parametrize("norm", ["symmetric", "linkprop"])
def test_seeds_get_the_whole_graphs_result_over_two_hops(sampler, norm, random_rows):
    rows, x = random_rows(60, 60, 0.06) * torch.rand(60, 60), torch.randn(60, 3)
    edge_index, weight, conv = rows.nonzero().t(), rows[rows > 0], DegreeNormConv(norm, True)
    if sampler == "NeighborLoader":
        graph = Data(x, edge_index.contiguous())
        [batch] = NeighborLoader(graph, [-1, -1], input_nodes=SEEDS, batch_size=2)
        n_id, edges, seeds, e_id = batch.n_id, batch.edge_index, slice(2), batch.e_id
    else:
        n_id, edges, seeds, e_id = k_hop_subgraph(SEEDS, 2, edge_index, True, 60, directed=True)

    def two_hops(x, *graph, **degree):
        return conv(conv(x, *graph, **degree), *graph, **degree)

    expected, subgraph = two_hops(x, edge_index, weight)[SEEDS], (x[n_id], edges, weight[e_id])
    degree = (rows.sum(1)[n_id], rows.sum(0)[n_id])
    assert not torch.allclose(two_hops(*subgraph)[seeds], expected, atol=1e-3)
    assert_close(two_hops(*subgraph, degree=degree)[seeds], expected)


def around_seed_items(data, sampler):
    """The users and items of a subgraph that starts with the seed items, and its edges."""
    if sampler == "NeighborLoader":
        [batch] = NeighborLoader(data, [-1], input_nodes=("item", SEEDS), batch_size=2)
        return (batch["user"].n_id, batch["item"].n_id), batch[RATES].edge_index
    edges = data[RATES].edge_index
    n_id = (edges[0, torch.isin(edges[1], SEEDS)].unique(), SEEDS)
    return n_id, bipartite_subgraph(n_id, edges, relabel_nodes=True, size=(30, 40))[0]


@samplers
@pytest.mark.parametrize("norm", ["symmetric", None])
@pytest.mark.parametrize("compiled", [False, True])
def test_the_denoiser_scores_seed_items_as_on_the_whole_graph(sampler, norm, compiled, data):
    denoiser = AnisotropicDenoiser(30, 40, hidden=8, time_dim=4, norm=norm, dropout=0)
    x, t = torch.rand(5, 40), torch.arange(1, 6)
    n_id, edges = around_seed_items(data, sampler)
    degree = (data["user"].degree[n_id[0]], data["item"].degree[n_id[1]])
    expected = denoiser(x, t, data[RATES].edge_index)[:, SEEDS]
    if compiled:
        torch.compiler.reset()
        denoiser.compile(fullgraph=True, backend="aot_eager")
    scores = denoiser(x, t, edges, n_id, degree)
    assert_close(scores, expected)
    weights = list(denoiser.parameters())
    assert_close(*(torch.autograd.grad(y.square().sum(), weights) for y in (scores, expected)))


@samplers
def test_heteroconv_hands_each_layer_its_degrees(sampler, data):
    conv = HeteroConv({RATES: DegreeNormConv()})
    (users, items), edges = around_seed_items(data, sampler)
    batch = data.subgraph({"user": users, "item": items})
    out = conv(batch.x_dict, {RATES: edges}, degree_dict=batch.degree_dict)
    assert_close(out["item"], conv(data.x_dict, data.edge_index_dict)["item"][SEEDS])


def test_one_tensor_of_degrees_serves_both_sides_and_none_is_counted():
    conv, x, edges = DegreeNormConv(), torch.tensor([[6.0], [0.0]]), torch.tensor([[0], [1]])
    assert_close(conv(x, edges, degree=torch.tensor([4, 9]))[1], torch.tensor([1.0]))
    assert_close(conv(x, edges, degree=(torch.tensor([4, 9]), None))[1], torch.tensor([3.0]))


def test_the_cache_notices_other_degrees():
    conv, x = DegreeNormConv("left", cached=True), torch.tensor([[6.0], [0.0]])
    edges, degree = torch.tensor([[0], [1]]), torch.tensor([2, 1])
    assert conv(x, edges, degree=degree)[1] == 3
    assert conv(x, edges, degree=degree.add_(1))[1] == 2
    assert conv(x, edges)[1] == 6


def test_the_degrees_of_all_nodes_are_refused_on_a_subgraph():
    with pytest.raises(SettingsError, match=r"shape \[60\], but there are 2 sources"):
        DegreeNormConv()(torch.ones(2, 1), torch.tensor([[0], [1]]), degree=torch.ones(60))
