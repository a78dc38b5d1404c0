import pytest
import torch
from torch.nn.functional import logsigmoid
from torch.testing import assert_close

from tvdiff_pyg.models.embedding.neumf import model as neumf


def randomized(model):
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return model


def dense_logits(model):
    users, items = model.table[:5, None].expand(5, 7, 12), model.table[None, 5:].expand(5, 7, 12)
    h = torch.cat([users[..., 6:], items[..., 6:]], dim=2)
    for layer in model.mlp[1::3]:
        h = (h @ layer.weight.t() + layer.bias).relu()
    features = torch.cat([users[..., :6] * items[..., :6], h], dim=2)
    return features @ model.output.weight[0] + model.output.bias


def test_each_layer_halves_the_width(build):
    shapes = [tuple(layer.weight.shape) for layer in build("neumf").mlp[1::3]]
    assert shapes == [(6, 12), (3, 6), (1, 3)]


@pytest.mark.parametrize("chunk_floats", [1, 18, 90, 10_000])
@pytest.mark.parametrize("layers", [1, 2])
def test_scores_match_the_whole_network(build, scores, monkeypatch, layers, chunk_floats):
    monkeypatch.setattr(neumf, "_CPU_CHUNK_FLOATS", chunk_floats)
    model = randomized(build("neumf", layers=layers, dropout=0.5))
    assert_close(scores(model), dense_logits(model))


def test_loss_is_cross_entropy_on_one_positive_and_its_negatives(build, assert_same_loss):
    model = randomized(build("neumf", layers=2, negatives=3))
    [batch] = model.batches()
    logits = dense_logits(model)[batch[:, :1], batch[:, 1:] - 5]
    expected = -logsigmoid(logits * torch.tensor([1, -1, -1, -1])).mean()
    assert_same_loss(model.loss(batch)["loss"], expected, list(model.parameters()))
