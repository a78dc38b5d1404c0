import math

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn import HelmholtzLoss
from tvdiff_pyg.nn.energy import gram
from tvdiff_pyg.nn.softmax import log_sum_exp

FIRST, SECOND = torch.tensor([[0], [0]]), torch.tensor([[0], [1]])


@pytest.mark.parametrize(
    ("entropy", "expected"),
    [
        ("none", 0),
        ("nll", math.log(1 + math.exp(-2)) / 2),
        ("bce", (math.log(1 + math.exp(-2)) + math.log(1 + math.exp(-1))) / 2),
        ("bpr", math.log(1 + math.exp(-3))),
        ("softmax", math.log(1 + math.exp(-3)) / 2),
    ],
)
def test_worked_values(entropy, expected):
    users, items = torch.tensor([[1.0]]), torch.tensor([[2.0], [-1.0]])
    terms = HelmholtzLoss(entropy, temperature=3)(users, items, FIRST, SECOND, torch.tensor([0]))
    assert [float(term) for term in terms] == pytest.approx([1 + 3 * expected, 1, expected], 1e-5)


@pytest.mark.parametrize("entropy", ["bce", "bpr", "nll", "softmax"])
def test_logits_of_minus_200_stay_finite(entropy):
    users, items = torch.ones(1, 1, requires_grad=True), torch.tensor([[-200.0], [200.0]])
    loss = HelmholtzLoss(entropy)(users, items, FIRST, SECOND, torch.tensor([0])).loss
    loss.backward()
    assert loss.isfinite() and users.grad.isfinite().all()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2, 20])
def test_the_sampled_energy_and_its_gradients_are_unbiased(rows, random_rows):
    history = random_rows(rows, 30).nonzero().t()
    users = torch.randn(rows, 6, requires_grad=True)
    items = (torch.randn(30, 6) * torch.rand(30, 1) * 2).requires_grad_()

    def measure(criterion):
        energy = criterion(users, items, history).energy
        gradients = torch.autograd.grad(energy, (users, items))
        return torch.cat([energy.detach()[None], *(part.flatten() for part in gradients)])

    exact = measure(HelmholtzLoss("none"))
    draws = torch.stack([measure(HelmholtzLoss("none", energy_items=8)) for _ in range(1000)])
    assert draws[:, 0].std() > 0
    assert ((draws.mean(0) - exact).abs() <= 5 * draws.std(0) / 1000**0.5 + 1e-5).all()


def test_the_sampled_softmax_estimates_the_whole_normaliser(random_rows):
    history = random_rows(4, 400).nonzero().t()
    users, items = torch.randn(4, 3), torch.randn(400, 3) / 3
    sampled = HelmholtzLoss("softmax", softmax_items=100, energy_weight=0)
    mean = sum(sampled(users, items, history).entropy for _ in range(100)) / 100
    expected = -(users @ items.t()).log_softmax(1)[history[0], history[1]].sum() / 1600
    assert_close(mean, expected, rtol=0.005, atol=0)


def test_the_half_gram_is_the_whole_one():
    x = torch.randn(50, 301)
    assert_close(gram(x), x.t() @ x, atol=1e-4, rtol=1e-5)


def test_missing_negatives_are_named():
    with pytest.raises(SettingsError, match="needs negatives"):
        HelmholtzLoss("bce")(torch.ones(1, 1), torch.ones(2, 1), FIRST)


def test_the_fused_normaliser_has_the_value_and_gradients_of_logsumexp():
    users, items = (torch.randn(n, 3, dtype=torch.double, requires_grad=True) for n in (4, 7))
    assert_close(log_sum_exp(users, items), (users @ items.t()).logsumexp(1))
    assert torch.autograd.gradcheck(log_sum_exp, (users, items))
