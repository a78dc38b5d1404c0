import copy
import gc

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.nn import HeteroConv

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn import AnisotropicDenoiser, DegreeNormConv, SparseMatrix
from tvdiff_pyg.nn.compiled import _SAVED_FOR_BACKWARD
from tvdiff_pyg.sparse import kernels

SIZE = (7, 12)


def compiled(function, **options):
    """A graph break is an error. The backend traces both passes, and needs no C++ compiler."""
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def results(function, leaves, *arguments, **keywords):
    torch.manual_seed(1)
    out = function(*arguments, **keywords)
    return out, *torch.autograd.grad(out.float().square().sum(), leaves)


def assert_same(eager, traced, *call, tolerance=1e-5, **keywords):
    ours, expected = (results(function, *call, **keywords) for function in (traced, eager))
    assert_close(ours, expected, atol=tolerance, rtol=tolerance)


@pytest.fixture(autouse=True)
def _nothing_compiled():
    torch.compiler.reset()


@pytest.fixture
def edges(random_rows):
    return random_rows(*SIZE).nonzero().t()


@pytest.fixture
def x():
    return torch.randn(SIZE[0], 16, requires_grad=True)


@pytest.fixture
def sorts(monkeypatch):
    calls, sort = [], kernels.coo_to_csr
    monkeypatch.setattr(kernels, "coo_to_csr", lambda *given: calls.append(1) or sort(*given))
    return calls


@pytest.mark.slow
def test_a_reversed_flow_compiles(edges, x):
    conv = DegreeNormConv("linkprop", cached=True, flow="target_to_source")
    assert_same(conv, compiled(conv), [x], (None, x), edges.flip(0), size=SIZE[::-1])


@pytest.mark.slow
@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize("given", ["edges", "EdgeIndex", "weights", "learnt weights", "degrees"])
def test_the_compiled_layer_matches_the_eager_one(cached, given, edges, x, device):
    edges, x = edges.to(device), x.to(device)
    conv, leaves, keywords = DegreeNormConv("linkprop", cached), [x], {"size": SIZE}
    if given == "EdgeIndex":
        edges, keywords = EdgeIndex(edges.contiguous(), sparse_size=SIZE, sort_order="row"), {}
    if given.endswith("weights"):
        keywords["edge_weight"] = torch.rand(edges.size(1), device=device) + 0.5
    if given == "learnt weights":
        leaves.append(keywords["edge_weight"].requires_grad_())
    if given == "degrees":
        keywords["degree"] = tuple(torch.randint(1, 9, (count,), device=device) for count in SIZE)
    assert_same(copy.deepcopy(conv), compiled(conv), leaves, (x, None), edges, **keywords)


def test_messages_sent_edge_by_edge_compile_too(edges):
    conv, x = DegreeNormConv(), torch.randn(2, SIZE[0], 3, requires_grad=True)
    assert_same(conv, compiled(conv), [x], (x, None), edges, size=SIZE)


@pytest.mark.parametrize(("cached", "expected"), [(True, 2), (False, 6)])
def test_a_compiled_layer_sorts_no_more_often_than_an_eager_one(cached, expected, edges, x, sorts):
    conv = compiled(DegreeNormConv(cached=cached))
    for _ in range(3):
        conv((x, None), edges, size=SIZE).sum().backward()
    assert len(sorts) == expected


def test_a_matrix_is_kept_until_its_backward_pass_and_no_longer(edges, x):
    conv = compiled(DegreeNormConv())
    gc.collect()
    out = conv((x, None), edges, size=SIZE)
    assert len(_SAVED_FOR_BACKWARD) == 1
    out.sum().backward()
    with torch.no_grad():
        conv((x, None), edges, size=SIZE)
    assert not _SAVED_FOR_BACKWARD


def test_the_compiled_cache_notices_an_edit_that_no_version_counts(edges, x):
    conv = compiled(DegreeNormConv(cached=True))
    before = conv((x, None), edges, size=SIZE)
    edges.numpy()[1] = 0
    assert_same(DegreeNormConv(), conv, [x], (x, None), edges, size=SIZE)
    assert not torch.allclose(conv((x, None), edges, size=SIZE), before)


def test_one_cached_layer_serves_two_graphs_in_one_pass(edges, x):
    def two_hops(conv):
        return lambda x: conv((conv((x, None), edges, size=SIZE), x), edges.flip(0))

    assert_same(two_hops(DegreeNormConv()), compiled(two_hops(DegreeNormConv(cached=True))), [x], x)


@pytest.mark.parametrize("cached", [True, False])
def test_other_graphs_and_layers_need_no_more_compiling(cached, random_rows):
    for size, stance in [((7, 12), "default"), ((21, 9), "fail_on_recompile")]:
        x, edges = torch.randn(size[0], 3, requires_grad=True), random_rows(*size).nonzero().t()
        conv = compiled(DegreeNormConv(cached=cached), dynamic=True)
        with torch.compiler.set_stance(stance):
            assert_same(DegreeNormConv(), conv, [x], (x, torch.empty(size[1], 3)), edges.clone())


def test_a_backward_pass_works_from_offloaded_tensors(edges, x):
    conv = compiled(DegreeNormConv())
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved):
        out = conv((x, None), edges, size=SIZE)
    expected = results(DegreeNormConv(), [x], (x, None), edges, size=SIZE)[1]
    assert_close(torch.autograd.grad(out.square().sum(), x)[0], expected)


@pytest.mark.parametrize("learnt", [True, False])
def test_a_compiled_layer_still_names_an_edge_out_of_bounds(learnt, edges, x):
    weight = torch.ones(edges.size(1), requires_grad=learnt)
    with pytest.raises(SettingsError, match="outside the 7 sources and 3 targets"):
        compiled(DegreeNormConv())((x, None), edges, weight, size=(7, 3))


def test_it_compiles_inside_heteroconv(edges, x):
    graph = {("user", "to", "item"): edges, ("item", "to", "user"): edges.flip(0)}
    conv = HeteroConv({edge_type: DegreeNormConv(cached=True) for edge_type in graph})

    def both_sides(users, items):
        out = conv({"user": users, "item": items}, graph)
        return torch.cat([out["user"], out["item"]])

    items = torch.randn(SIZE[1], 16, requires_grad=True)
    assert_same(both_sides, compiled(both_sides), [x, items], x, items)


@pytest.mark.parametrize(
    ("sparse", "options"),
    [(False, {}), (True, {"fusion": "gate"}), (True, {"norm": None, "fusion": "product"})],
)
@pytest.mark.parametrize("autocast", [False, True])
def test_the_compiled_denoiser_matches_the_eager_one(sparse, options, autocast, random_rows):
    rows, denoiser = random_rows(*SIZE), AnisotropicDenoiser(*SIZE, 16, 4, **options)
    x = SparseMatrix.from_dense(rows) if sparse else rows
    call = (list(denoiser.parameters()), x, torch.arange(1, 8), rows.nonzero().t())
    traced = compiled(denoiser)
    eager, traced = (torch.autocast("cpu", enabled=autocast)(f) for f in (denoiser, traced))
    assert_same(eager, traced, *call, tolerance=0.02 if autocast else 1e-5)


def test_a_copy_of_a_compiled_layer_has_its_own_cache(edges, x, sorts):
    conv, other_edges = DegreeNormConv(cached=True), edges[:, 1:]
    expected = compiled(conv)((x, None), edges, size=SIZE)
    compiled(copy.deepcopy(conv))((x, None), other_edges, size=SIZE)
    assert_close(compiled(conv)((x, None), edges, size=SIZE), expected)
    assert len(sorts) == 2
