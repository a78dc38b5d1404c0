"""Each closed-form model against worked values and a dense version of its formula."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.models import BSPM, EASE, GFCF, ChebyCF, ItemKNN, LinkProp, memory
from tvdiff_pyg.sparse import SparseMatrix, blocks
from tvdiff_pyg.sparse.filters import plateau_coefficients

WORKED = torch.tensor([[1.0, 1, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1]])


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 100)


@pytest.fixture(params=[(24, 17), (17, 24)], ids=["tall", "wide"])
def graph(request, device):
    """Dense, with a user and an item that have no pair."""
    dense = (torch.rand(request.param) < 0.3).double()
    dense[3], dense[:, 5] = 0, 0
    return dense.to(device)


@pytest.fixture
def rows(graph):
    """The training users, then histories that the model never saw."""
    return torch.cat([graph, (torch.rand_like(graph[:4]) < 0.3).double()])


def build(model_class, graph, **settings):
    sparse = SparseMatrix.from_dense(graph.float())
    model = model_class(sparse, model_class.settings_class(**settings)).to(graph.device)
    model.fit()
    return model


def scores(model_class, graph, rows, **settings):
    block = build(model_class, graph, **settings).scorer()(
        SparseMatrix.from_dense(rows.float()), None
    )
    assert block.is_contiguous()
    return block.double()


def assert_same(actual, expected):
    assert_close(actual, expected, atol=2e-4, rtol=0)


def power(degree, exponent):
    return torch.where(degree > 0, degree**exponent, 0).diag()


def item_graph(graph):
    normalized = power(graph.sum(1), -0.5) @ graph @ power(graph.sum(0), -0.5)
    return normalized.t() @ normalized


def ideal_filter(graph, rank, beta):
    basis = torch.linalg.eigh(item_graph(graph)).eigenvectors[:, -rank:]
    return power(graph.sum(0), -beta) @ basis @ basis.t() @ power(graph.sum(0), beta)


@pytest.mark.parametrize(
    ("model_class", "settings", "expected"),
    [
        (GFCF, {"low_pass_weight": 0}, [0.75687, 0.78465, 0.28868, 0.42815]),
        (ChebyCF, {"low_pass_weight": 0, "degree_power": 0}, [0.76264, 0.79123, 0.29351, 0.41950]),
        (LinkProp, {}, [0.82491, 0.84021, 0.28868, 0.52438]),
        (EASE, {"ridge": 1}, [0.5, 0.6, 0.15385, 0.38462]),
    ],
)
def test_worked_values(model_class, settings, expected):
    first_user = scores(model_class, WORKED, WORKED, **settings)[0]
    assert first_user.tolist() == pytest.approx(expected, abs=1e-5)


def test_gfcf(graph, rows):
    expected = rows @ (item_graph(graph) + 0.3 * ideal_filter(graph, 4, 0.5))
    assert_same(scores(GFCF, graph, rows, rank=4), expected)


def test_chebycf(graph, rows):
    values, vectors = torch.linalg.eigh(item_graph(graph))
    response = np.polynomial.chebyshev.chebval(
        1 - 2 * values.cpu().numpy(), plateau_coefficients(8, 1.5)
    )
    polynomial = vectors * torch.tensor(response).to(graph) @ vectors.t()
    wrapped = power(graph.sum(0), -0.4) @ polynomial @ power(graph.sum(0), 0.4)
    expected = rows @ (wrapped + 0.2 * ideal_filter(graph, 4, 0.4))
    assert_same(scores(ChebyCF, graph, rows, rank=4), expected)


def test_bspm_without_sharpening_is_gfcf(graph, rows):
    shared = {"rank": 4, "low_pass_weight": 0.3}
    assert_same(
        scores(BSPM, graph, rows, sharpen_time=0, **shared), scores(GFCF, graph, rows, **shared)
    )


@pytest.mark.parametrize("solver", ["euler", "rk4"])
@pytest.mark.parametrize("merge", ["early", "late"])
@pytest.mark.parametrize("average", [False, True])
def test_bspm_takes_the_solvers_steps(graph, rows, solver, merge, average):
    p, h = item_graph(graph), 1.1
    blurred, ideal = rows @ p, 0.2 * rows @ ideal_filter(graph, 4, 0.5)
    state, states = blurred + ideal * (merge == "early"), [blurred]
    for _ in range(2):
        k1 = -state @ p
        k2 = -(state + h / 2 * k1) @ p
        k3 = -(state + h / 2 * k2) @ p
        k4 = -(state + h * k3) @ p
        state = state + h * (k1 if solver == "euler" else (k1 + 2 * k2 + 2 * k3 + k4) / 6)
        states.append(state)
    expected = (sum(states) / 3 if average else state) + ideal * (merge == "late")
    settings = {"solver": solver, "merge": merge, "average": average}
    actual = scores(BSPM, graph, rows, rank=4, sharpen_time=2.2, sharpen_steps=2, **settings)
    assert_same(actual, expected)


def test_bspm_offers_its_time_only_when_unset():
    assert list(build(BSPM, WORKED, sharpen_time=None).scoring_choices()) == ["sharpen_time"]
    assert not build(BSPM, WORKED, sharpen_time=0).scoring_choices()


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_linkprop_counts_the_best_links_in_the_next_rounds_degrees(graph, rows, rounds):
    def walks(linked):
        users, items = linked.sum(1), linked.sum(0)
        return power(items, -0.67) @ graph.t() @ power(users, -0.34) @ graph @ power(items, -0.17)

    linked = graph
    for _ in range(rounds - 1):
        unseen = power(linked.sum(1), -0.5) @ graph @ walks(linked) * (1 - graph)
        least = unseen.flatten().topk(round(0.2 * int(graph.sum()))).values[-1]
        linked = graph + (unseen >= least)
    powers = {"item_power": 0.67, "peer_power": 0.34, "target_power": 0.17}
    actual = scores(LinkProp, graph, rows, rounds=rounds, link_share=0.2, **powers)
    assert_same(actual, power(rows.sum(1), -0.5) @ rows @ walks(linked))


def test_linkprop_offers_only_the_powers_that_are_unset():
    model = build(LinkProp, WORKED, peer_power=0.0)
    model.choose({"item_power": 1.0})
    assert list(model.scoring_choices()) == ["item_power", "target_power"]
    assert (model.settings.peer_power, model.settings.target_power) == (0, 0.5)


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_ease_is_a_ridge_regression_of_each_item_on_the_others(graph, rows, precision):
    items = graph.size(1)
    weights, identity = graph.new_zeros(items, items), torch.eye(items).to(graph)
    for item in range(items):
        others = graph * (1 - identity[item])
        gram = others.t() @ others + 3 * identity
        weights[:, item] = torch.linalg.solve(gram, others.t() @ graph[:, item])
    assert_same(scores(EASE, graph, rows, ridge=3, precision=precision), rows @ weights)


def test_eases_precision_does_not_follow_the_free_memory(graph, monkeypatch):
    double, single = (build(EASE, graph, precision=p).inverse for p in ("float64", "float32"))
    assert torch.equal(build(EASE, graph).inverse, double) and not torch.equal(single, double)

    monkeypatch.setattr(memory, "free_memory", lambda _: 18 * 17**2)  # Room for float32 alone.
    with pytest.raises(TrainingError, match="precision=float32"):
        build(EASE, graph)
    assert torch.equal(build(EASE, graph, precision="float32").inverse, single)


@pytest.mark.parametrize(("side", "dtype"), [(16_384, torch.float64), (16_385, torch.float32)])
def test_eases_automatic_precision_follows_the_smaller_side(side, dtype):
    graph = SparseMatrix.from_edge_index(torch.zeros(2, 1, dtype=torch.long), (50_000, side))
    assert EASE(graph).precision == dtype


def test_ease_inverts_the_smaller_side(graph):
    assert build(EASE, graph).inverse.shape == (17, 17)


def test_ease_names_a_ridge_too_small_to_invert():
    with pytest.raises(TrainingError, match="Raise ridge"):
        build(EASE, torch.ones(4, 3), ridge=1e-30)


@pytest.mark.parametrize(
    ("neighbors", "shrinkage", "normalize"), [(3, 0, False), (3, 2, True), (100, 0, False)]
)
def test_itemknn(graph, rows, neighbors, shrinkage, normalize):
    # In float32, as the model is, so that the two agree on which similarities tie.
    norm = graph.sum(0).float().sqrt()
    cosine = ((graph.t() @ graph).float() / (norm.outer(norm) + shrinkage)).nan_to_num()
    cosine.fill_diagonal_(0)
    place = cosine.argsort(dim=0, descending=True, stable=True).argsort(dim=0)
    weights = (cosine * (place < neighbors)).double()
    if normalize:
        weights = weights @ power(weights.sum(0), -1)
    settings = {"neighbors": neighbors, "shrinkage": shrinkage, "normalize": normalize}
    assert_same(scores(ItemKNN, graph, rows, **settings), rows @ weights)


def test_itemknn_gives_a_tie_to_the_lower_item():
    neighbors = build(ItemKNN, torch.ones(2, 4), neighbors=2).neighbors
    assert neighbors.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("model_class", "advice"), [(EASE, "Try chebycf"), (GFCF, "rank"), (ItemKNN, "neighbors")]
)
def test_a_fit_that_would_not_fit_in_memory_is_refused(model_class, advice, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda _: 10)
    with pytest.raises(TrainingError, match=advice):
        build(model_class, WORKED)
