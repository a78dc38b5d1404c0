"""MixGCF and SGCL."""

import pytest
import torch
from torch.nn.functional import normalize, softplus
from torch.testing import assert_close

from tvdiff_pyg.models.embedding.mixgcf.model import hardest, mix
from tvdiff_pyg.models.embedding.sgcl.model import symmetric_contrast


def dense_mix(layers, pairs, candidates, weight):
    """Blend every candidate, then pick, one pair and layer at a time."""
    rows = []
    for (user, item), nodes, share in zip(pairs, candidates, weight, strict=True):
        negative = []
        for depth, layer in enumerate(layers):
            blends = share[:, depth] * layer[item] + (1 - share[:, depth]) * layer[nodes]
            negative.append(blends[(blends @ layers[:, user].mean(0)).argmax()])
        rows.append(torch.stack([layers[:, user], layers[:, item], torch.stack(negative)]))
    return torch.stack(rows)


def replay_mix(model, layers, pairs, shape):
    """The dense version, on the draws that the model makes under seed 1."""
    torch.manual_seed(1)
    candidates = model.triples.unseen(pairs[:, 0], model.settings.candidates)
    mixed = dense_mix(layers, pairs, candidates, torch.rand(len(pairs), *shape))
    torch.manual_seed(1)
    return mixed


def test_each_layer_picks_its_own_candidate():
    stack = torch.tensor([[1.0, 1], [10, 20], [2, 0], [0, 4]]).unsqueeze(2)
    weight = torch.tensor([0.5, 0.25]).view(1, 1, 2, 1)
    pairs = torch.tensor([[0, 1]])
    mixed = mix(stack, pairs, *hardest(stack, pairs, torch.tensor([[2, 3]]), weight))
    assert mixed.squeeze().tolist() == [[1, 1], [10, 20], [6, 8]]


@pytest.mark.parametrize(("blend", "shape"), [("layer", (1, 3, 1)), ("coordinate", (4, 3, 6))])
def test_mixgcf_matches_the_dense_version(build, dense_layers, assert_same_loss, blend, shape):
    model = build("mixgcf", layers=2, candidates=4, blend=blend, penalty=0.3)
    [batch] = model.batches()
    mixed = replay_mix(model, dense_layers(model.table, 2), batch[:, :2], shape)
    user, item, negative = mixed.mean(2).unbind(1)
    expected = softplus((user * negative).sum(1) - (user * item).sum(1)).mean()
    expected += 0.3 / (2 * len(batch)) * mixed[:, :, 0].square().sum()
    assert_same_loss(model.loss(batch)["loss"], expected, model.table)


def test_contrast_on_worked_values():
    # A = e², B = e² + 1: ((0.1 (2e² + 1))^0.01 − e^0.02) / 0.01.
    loss = symmetric_contrast(3 * torch.eye(2), torch.eye(2), temperature=0.5)
    assert loss.item() == pytest.approx(-1.563058, abs=1e-5)


def test_contrast_is_finite_where_the_exponential_overflows():
    assert symmetric_contrast(torch.eye(2), torch.eye(2), temperature=0.001).isfinite()


def test_a_view_is_a_renormalised_share_of_the_pairs(build, dense_adjacency):
    view = build("sgcl", edge_dropout=0.3).view().to_dense()
    kept = (view > 0).float()
    assert kept.sum() == 2 * 9  # ⌊0.7 × 13⌋ pairs, both ways.
    assert (dense_adjacency[view > 0] > 0).all()
    scale = kept.sum(1).clamp(min=1).rsqrt()
    assert_close(view, scale[:, None] * kept * scale)


def test_each_batch_lists_its_distinct_nodes(build):
    batches = build("sgcl", batch_size=4).batches()
    assert [len(batch.pairs) for batch in batches] == [4, 4, 4, 1]
    assert all(batch.nodes.equal(batch.pairs.unique()) for batch in batches)


def test_sgcl_matches_the_dense_version(build, dense_layers, assert_same_loss):
    model = build("sgcl", candidates=4, dropout=0, penalty=0.3, contrast_weight=0.5)
    [(pairs, nodes, views)] = [batch] = model.batches()
    table = model.table
    user, item, negative = (
        replay_mix(model, dense_layers(table, 2), pairs, (4, 3, 6)).mean(2).unbind(1)
    )
    first, second = (
        normalize((table + a @ table + a @ a @ table)[nodes]).double()
        for a in (view.to_dense() for view in views)
    )
    similar = (first @ second.t() / 0.2).exp()
    contrast = ((0.1 * (similar.diag() + similar.sum(1))) ** 0.01 - similar.diag() ** 0.01) / 0.01
    expected = softplus((user * negative).sum(1) - (user * item).sum(1)).mean()
    expected += 0.5 * contrast.mean() + 0.3 * (user.norm() + item.norm() + negative.norm()) / 13
    assert_same_loss(model.loss(batch)["loss"], expected, table)


@pytest.mark.parametrize("name", ["mixgcf", "sgcl"])
def test_scores_are_plain_lightgcn(build, dense_layers, scores, name):
    model = build(name, layers=2, dropout=0.5)
    final = dense_layers(model.table, 2).mean(0)
    assert_close(scores(model), final[:5] @ final[5:].t())
