"""UserKNN, RP3β and iALS against worked values and dense versions of their formulas."""

import sys

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments.definitions import comparison
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import IALS, RP3Beta, UserKNN
from tvdiff_pyg.sparse import SparseMatrix, blocks
from tvdiff_pyg.training import train

WORKED = torch.tensor([[1.0, 1, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1]])


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 100)


@pytest.fixture
def graph(device):
    """Dense, with a user and an item that have no pair."""
    dense = (torch.rand(24, 17) < 0.3).float()
    dense[3], dense[:, 5] = 0, 0
    return dense.to(device)


def fitted(model_class, graph, **settings):
    data = SparseMatrix.from_dense(graph) if torch.is_tensor(graph) else graph
    model = model_class(data, model_class.settings_class(**settings)).to(graph.device)
    model.fit()
    return model


def scores(model, rows, users=None):
    return model.scorer()(SparseMatrix.from_dense(rows), users)


def strongest(values, k):
    kept = values.argsort(descending=True, stable=True)[:, :k]
    return torch.zeros_like(values).scatter(1, kept, values.gather(1, kept))


def test_userknn_by_hand():
    """The basket's cosines are 1/√2, 0 and 1/√3. User 0's nearest other is user 2, at 2/√6."""
    basket = scores(fitted(UserKNN, WORKED), torch.tensor([[1.0, 0, 0, 0]]))
    assert_close(basket[0], 2**-0.5 * WORKED[0] + 3**-0.5 * WORKED[2])
    known = scores(fitted(UserKNN, WORKED, neighbors=1), WORKED[:1], torch.tensor([0]))
    assert_close(known[0], 2 / 6**0.5 * WORKED[2])


@pytest.mark.parametrize(("k", "shrinkage", "power"), [(3, 2, 0), (4, 0, 1), (100, 1, 0.3)])
def test_userknn_matches_dense(graph, k, shrinkage, power):
    degree = graph.sum(1).clamp(min=1)
    similarity = graph @ graph.t() / ((degree ** (1 - power)).outer(degree**power) + shrinkage)
    model = fitted(UserKNN, graph, neighbors=k, shrinkage=shrinkage, degree_power=power)
    actual = scores(model, graph, torch.arange(len(graph), device=graph.device))
    assert_close(actual, strongest(similarity.fill_diagonal_(0), k) @ graph)


def test_rp3beta_by_hand():
    """From item 0, half of the walks pass user 0, who has 2 items, and half user 2, who has 3."""
    model = fitted(RP3Beta, WORKED, walk_power=1, popularity_power=1)
    expected = torch.tensor([[0, (1 / 4 + 1 / 6) / 3, 0, 1 / 6]])
    assert_close(scores(model, torch.tensor([[1.0, 0, 0, 0]])), expected)


@pytest.mark.parametrize(("k", "normalize"), [(3, False), (3, True), (100, False)])
def test_rp3beta_matches_dense(graph, k, normalize):
    users, items = graph.sum(1, keepdim=True).clamp(min=1), graph.sum(0).clamp(min=1)
    walks = (graph / items).t() ** 0.7 @ (graph / users) ** 0.7 / items**0.3
    model = fitted(RP3Beta, graph, neighbors=k, normalize=normalize)
    # Rounding may break a tie either way, so the model's own choice is checked, and then used.
    assert_close(model.walks, walks.fill_diagonal_(0).topk(min(k, len(walks))).values)
    kept = torch.zeros_like(walks).scatter(1, model.neighbors, walks.gather(1, model.neighbors))
    kept = kept / kept.sum(1, keepdim=True).clamp(min=1e-9) if normalize else kept
    assert_close(scores(model, graph), graph @ kept)


def least_squares(weights, factors, confidence, ridge):
    """Each row's best vector, given the columns' factors."""
    certainty = 1 + confidence * weights
    gram = torch.einsum("ui,if,ig->ufg", certainty, factors, factors)
    gram += ridge * torch.eye(factors.size(1), device=factors.device)
    return torch.linalg.solve(gram, (certainty * (weights > 0)) @ factors)


def test_ials_reaches_a_fixed_point_and_folds_in_any_basket(graph):
    model = fitted(IALS, graph, rank=3, confidence=4, ridge=2, iterations=300)
    users = least_squares(graph, model.factors, 4, 2)
    assert model.factors.norm() > 1
    assert_close(least_squares(graph.t(), users, 4, 2), model.factors, atol=5e-3, rtol=0)
    baskets = torch.cat([graph, (torch.rand_like(graph[:4]) < 0.3).float()])
    expected = least_squares(baskets, model.factors, 4, 2) @ model.factors.t()
    assert_close(scores(model, baskets), expected, atol=1e-4, rtol=0)


def test_ials_trusts_a_heavier_pair_more():
    pairs = WORKED.nonzero().t().numpy()
    rows = Interactions(pairs, (3, 4), weight=torch.tensor([1.0, 3, 1, 7, 1, 1, 3]).numpy())
    model = fitted(IALS, rows, rank=2, confidence=4, ridge=1)
    weights = torch.tensor([[1.0, 2, 0, 0], [0, 1, 3, 0], [1, 1, 0, 2]])
    assert_close(
        model.scorer().encode(rows.history, None), least_squares(weights, model.factors, 4, 1)
    )


def test_without_implicit_ials_says_how_to_install_it(monkeypatch, tmp_path):
    assert "ials" in [row.model for row in comparison("all").rows]
    monkeypatch.setitem(sys.modules, "implicit", None)
    assert "ials" not in [row.model for row in comparison("all").rows]
    with pytest.raises(SettingsError, match="pip install implicit"):
        train("demo", {"model": "ials"}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
