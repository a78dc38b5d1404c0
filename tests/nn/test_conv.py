import copy
import tempfile

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import HeteroConv, LGConv, SimpleConv, to_hetero
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

from tvdiff_pyg.datasets import RATED_BY, RATES
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn import DegreeNormConv

NORMS = {"symmetric": (0.5, 0.5), "left": (1, 0), "right": (0, 1), "linkprop": (0.25, 0.5)}
NORMS |= {"none": (0, 0), (0.3, 0.9): (0.3, 0.9)}
FORMS = {
    "edge_index": lambda r: r.nonzero().t(),
    "shuffled": lambda r: r.nonzero()[torch.randperm(int(r.count_nonzero()))].t(),
    "int32": lambda r: r.nonzero().t().int(),
    "EdgeIndex": lambda r: EdgeIndex(
        r.nonzero().t().contiguous(), sparse_size=r.shape, sort_order="row"
    ).fill_cache_(),
    "csr": lambda r: r.t().to_sparse_csr(),
    "coo": lambda r: r.t().to_sparse_coo(),
    "SparseTensor": lambda r: SparseTensor.from_dense(r.t()),
}
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def dense_conv(rows, x, powers=(0.5, 0.5)):
    users, items = rows.sum(1, keepdim=True), rows.sum(0, keepdim=True)
    scale = users.clamp(min=1e-9) ** -powers[0] * items.clamp(min=1e-9) ** -powers[1]
    return (rows * scale).t() @ x


@pytest.mark.parametrize("shape", [(7, 12), (12, 7)])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fuse", [True, False])
def test_every_graph_form_matches_dense_twice_in_a_row(shape, form, fuse, random_rows, device):
    if form == "SparseTensor" and not WITH_TORCH_SPARSE:
        pytest.skip("needs torch-sparse, the `sparse` extra")
    rows = random_rows(*shape).to(device)
    graph, conv = FORMS[form](rows), DegreeNormConv(cached=True)
    conv.fuse = fuse
    for _ in range(2):
        x = torch.randn(shape[0], 3, device=device, requires_grad=True)
        out, expected = conv((x, None), graph, size=shape), dense_conv(rows, x)
        assert_close(out, expected)
        grad = torch.randn_like(out)
        assert_close(torch.autograd.grad(out, x, grad), torch.autograd.grad(expected, x, grad))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fuse", [True, False])
def test_a_reversed_flow_sends_from_the_second_row_to_the_first(form, fuse, random_rows):
    if form == "SparseTensor" and not WITH_TORCH_SPARSE:
        pytest.skip("needs torch-sparse, the `sparse` extra")
    rows, x = random_rows(7, 12), torch.randn(12, 3, requires_grad=True)
    conv = DegreeNormConv("linkprop", cached=True, flow="target_to_source")
    conv.fuse, graph = fuse, FORMS[form](rows)
    expected = dense_conv(rows.t(), x, NORMS["linkprop"])
    out = conv((torch.empty(7, 0), x), graph)
    assert_close(out, expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (out, expected)))
    assert_close(conv((None, x), graph, size=(7, 12), degree=(4 * rows.sum(1), None)), out / 2)
    if form in ("EdgeIndex", "csr"):
        assert_close(conv((None, x), graph), expected)


def test_a_reversed_flow_is_pygs(random_rows, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    edge_index, x = random_rows(9, 9).nonzero().t(), torch.randn(9, 4)
    ours = DegreeNormConv("right", flow="target_to_source")
    assert_close(ours(x, edge_index), SimpleConv("mean", flow="target_to_source")(x, edge_index))
    with pytest.raises(SettingsError, match=r"x\[1\] cannot be None"):
        ours((x, None), edge_index, size=(9, 9))
    with pytest.raises(SettingsError, match="Unknown flow 'back'"):
        DegreeNormConv(flow="back")


@pytest.mark.parametrize("norm", NORMS, ids=str)
@pytest.mark.parametrize("form", ["edge_index", "csr"])
def test_edge_weights_count_in_degrees_and_get_gradients(norm, form, random_rows):
    rows, x = random_rows(7, 12), torch.randn(7, 3)
    users, items = rows.nonzero().t() if form == "edge_index" else rows.t().nonzero().t().flip(0)
    weight = (torch.rand(len(users)) + 0.5).requires_grad_()
    out = DegreeNormConv(norm)((x, torch.empty(12, 0)), FORMS[form](rows), weight)
    expected = dense_conv(torch.zeros(7, 12).index_put((users, items), weight), x, NORMS[norm])
    assert_close(out, expected)
    gradients = [torch.autograd.grad(y.square().sum(), weight) for y in (out, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_graph_sorted_both_ways_at_once_matches_dense(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    shape, count = (150, 230), 12_000
    edges = torch.stack([torch.randint(nodes, (count,)) for nodes in shape])
    weight, x = torch.rand(count), torch.randn(shape[0], 16, requires_grad=True)
    out = DegreeNormConv("linkprop")((x, None), edges, weight, shape)
    rows = torch.zeros(shape).index_put(tuple(edges), weight, accumulate=True)
    expected, grad = dense_conv(rows, x, NORMS["linkprop"]), torch.randn_like(out)
    assert_close(out, expected)
    assert_close(torch.autograd.grad(out, x, grad), torch.autograd.grad(expected, x, grad))


def test_on_an_undirected_graph_it_is_lgconv(random_rows, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # LGConv leaves a file there.
    rows, x = random_rows(9, 9), torch.randn(9, 4)
    edge_index = (rows + rows.t()).nonzero().t()
    assert_close(DegreeNormConv()(x, edge_index), LGConv()(x, edge_index))


def test_a_repeated_edge_counts_twice():
    out = DegreeNormConv("none")(torch.tensor([[1.0], [5.0]]), torch.tensor([[0, 0], [1, 1]]))
    assert out.tolist() == [[0], [2]]


def test_the_cache_notices_another_or_an_edited_graph():
    conv, x = DegreeNormConv("none", cached=True), torch.tensor([[1.0], [5.0]])
    edge_index = torch.tensor([[0], [1]])
    assert conv(x, edge_index).tolist() == [[0], [1]]
    edge_index[0, 0] = 1
    assert conv(x, edge_index).tolist() == [[0], [5]]
    assert copy.deepcopy(conv)(x, edge_index.flip(0) * 0).tolist() == [[1], [0]]


def test_it_runs_under_cpu_autocast(random_rows):
    rows, x, linear = random_rows(7, 12), torch.randn(7, 3), torch.nn.Linear(3, 3)
    with torch.autocast("cpu"):
        out = DegreeNormConv()((linear(x), None), rows.nonzero().t(), size=(7, 12))
    out.sum().backward()
    assert_close(out.float(), dense_conv(rows, linear(x)), atol=0.05, rtol=0.05)


def test_bad_input_is_named():
    x, edge_index = torch.ones(2, 1), torch.tensor([[0], [3]])
    with pytest.raises(SettingsError, match="pass size"):
        DegreeNormConv()((x, None), edge_index)
    with pytest.raises(SettingsError, match="outside the 2 sources and 3 targets"):
        DegreeNormConv()((x, None), edge_index, size=(2, 3))
    with pytest.raises(SettingsError, match="'sym'"):
        DegreeNormConv("sym")


@pytest.fixture
def hetero(random_rows):
    rows = random_rows(7, 12)
    edge_index = rows.nonzero().t()
    x = {"user": torch.randn(7, 3), "item": torch.randn(12, 3)}
    return rows, x, {RATES: edge_index, RATED_BY: edge_index.flip(0)}


class Homogeneous(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = DegreeNormConv()

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


@pytest.mark.parametrize("how", ["HeteroConv", "to_hetero"])
def test_it_runs_on_heterogeneous_graphs(how, hetero):
    rows, x, edges = hetero
    model = HeteroConv({edge_type: DegreeNormConv() for edge_type in edges})
    if how == "to_hetero":
        model = to_hetero(Homogeneous(), (list(x), list(edges)))
    out = model(x, edges)
    assert_close(out["item"], dense_conv(rows, x["user"]))
    assert_close(out["user"], dense_conv(rows.t(), x["item"]))


def test_the_explainer_finds_the_edge_that_matters():
    class ItemOutput(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = HeteroConv({RATES: DegreeNormConv(cached=True)})

        def forward(self, x, edges):
            return self.conv(x, edges)["item"]

    # Item 0 hears from users 2 and 0, and only user 2 says anything.
    x = {"user": torch.tensor([[0.0], [3.0], [5.0]]), "item": torch.zeros(2, 1)}
    edges = {RATES: torch.tensor([[1, 2, 0], [1, 0, 0]])}
    explainer = Explainer(
        ItemOutput(),
        GNNExplainer(epochs=60, lr=0.1),
        explanation_type="model",
        edge_mask_type="object",
        model_config={"mode": "regression", "task_level": "node", "return_type": "raw"},
    )
    mask = explainer(x, edges, index=0)[RATES].edge_mask
    assert mask[1] > 0.8
    assert mask[[0, 2]].max() < 0.2
