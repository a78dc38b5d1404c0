"""The layers that read order and item features, against their dense forms."""

import torch
from torch.testing import assert_close

from tvdiff_pyg.nn import FeatureBranch, HelmholtzLoss, PositionalSum


def test_positional_sum_starts_as_a_power_law(device):
    x = torch.randn(3, 4, device=device)
    steps_back, rows = torch.tensor([[1, 0, 0], [0, 0, 2]], device=device)
    summed = PositionalSum(5, 4).to(device)(x, steps_back, rows, 3)
    assert_close(summed, torch.stack([x[0] * 2**-0.7 + x[1], 0 * x[0], x[2]]))


def test_feature_branch_is_two_products(device, random_rows):
    tokens = (random_rows(6, 5) * torch.rand(6, 5)).to(device)
    x, layer = torch.randn(6, 3, device=device), FeatureBranch(6, 5, 3, 4).to(device)
    edges = tokens.t().nonzero().t()
    expected = tokens @ layer.token_weight + x @ layer.vector_weight
    assert_close(layer(edges, tokens.t()[*edges], x), expected)


def test_the_contrastive_softmax_sets_each_entry_against_the_sample():
    users, items, wanted = torch.randn(3, 4), torch.randn(5, 4), torch.tensor([4, 0, 2])
    loss = HelmholtzLoss("softmax", energy_weight=0, contrastive=True)
    scores = users @ items.t()
    with_own = torch.cat([scores[range(3), wanted].unsqueeze(1), scores], dim=1)
    found = loss(users, items, torch.stack([torch.arange(3), wanted])).entropy
    assert_close(found, -with_own.log_softmax(1)[:, 0].sum() / 15)
