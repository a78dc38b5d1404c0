"""The ranker: what it learns, and whom each head learns from."""

import pytest
import torch

from tvdiff_pyg.signals.ranker import Examples, Ranker

LISTS, CANDIDATES = 400, 10


def examples():
    """The wanted candidate has the most of feature 0 or, where feature 1 says so, the least."""
    features = torch.randn(LISTS, CANDIDATES, 2)
    features[:, :, 1] = torch.randint(2, (LISTS, 1)) * 2 - 1
    gain = torch.eye(CANDIDATES)[features.prod(2).argmax(1)]
    return Examples(torch.arange(LISTS), features.half(), torch.ones_like(gain) > 0, gain)


def test_it_learns_a_rule_that_no_fixed_blend_holds():
    ranker, unseen = Ranker(2), examples()
    ranker.learn(examples())
    restored = Ranker.from_weights(ranker.state_dict())
    best = restored(unseen.features).mean(2).argmax(1)
    assert (best == unseen.gain.argmax(1)).float().mean() > 0.9


def test_one_head_learns_nothing_from_each_user():
    ranker = Ranker(2)
    ranker.loss(Examples(*(column[6:7] for column in examples()))).backward()
    by_head = ranker.hidden.weight.grad.view(4, -1).abs().sum(1) + ranker.linear.grad.abs().sum(0)
    assert (by_head == 0).tolist() == Ranker.unseen_by(torch.tensor([6]))[0].tolist()


def test_the_candidates_that_a_step_reads_stand_for_them_all():
    """With equal scores, the softmax's normaliser is the number of candidates."""
    gain = torch.eye(200)[torch.randint(200, (LISTS,))]
    batch = Examples(torch.arange(LISTS), torch.zeros(LISTS, 200, 2), gain >= 0, gain)
    assert (Ranker(2).loss(batch) * 4 / 3).exp().item() == pytest.approx(200, rel=0.05)
