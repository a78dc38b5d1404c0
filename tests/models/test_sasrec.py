"""SASRec against torch's own attention, on one whole sequence at a time."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from torch.testing import assert_close

from tvdiff_pyg import Recommender, testing
from tvdiff_pyg.datasets import RATES
from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import SASRec

SEQUENCES = [[4, 2, 7], [], [5], [8, 0, 3, 6, 1, 2], [1, 0]]


def build(sequences, device="cpu", **settings):
    pairs = np.array([(user, item) for user, items in enumerate(sequences) for item in items]).T
    rows = Interactions(pairs, (len(sequences), 9), ordered=True)
    return SASRec(rows, SASRec.settings_class(hidden=8, length=4, **settings)).to(device).eval()


def dense_states(model, items):
    x = 8**0.5 * model.items.weight[items] + model.positions.weight[: len(items)].flip(0)
    for block in model.blocks:
        normed = block.query_norm(x)
        parts = (block.query(normed), block.key(x), block.value(x))
        heads = (part.view(len(x), block.heads, -1).transpose(0, 1) for part in parts)
        attended = scaled_dot_product_attention(*heads, is_causal=True).transpose(0, 1).flatten(1)
        x = block.feed_norm(normed + block.merge(attended))
        x = x + block.feed(x)
    return model.norm(x)


@pytest.mark.parametrize(("layers", "heads"), [(1, 1), (2, 2)])
def test_scores_come_from_the_state_at_the_latest_item(layers, heads, device):
    model = build(SEQUENCES, device, layers=layers, heads=heads)
    for items, scores in zip(SEQUENCES, model.scorer()(model.graph, None), strict=True):
        state = dense_states(model, items[-4:])[-1] if items else scores.new_zeros(8)
        assert_close(scores, model.items.weight @ state)
    assert not model.scorer()(model.graph.select(torch.tensor([1])), None).any()


def test_the_loss_predicts_each_next_item_among_its_own_negatives():
    model = build(SEQUENCES, layers=2, heads=2, negatives=6)
    torch.manual_seed(3)
    draws, losses = iter(torch.randint(9, (7, 1 + 6)).tolist()), []
    for items in (items[-5:] for items in SEQUENCES if len(items) > 1):
        for state, wanted in zip(dense_states(model, items[:-1]), items[1:], strict=True):
            among = [wanted, *next(draws)[1:]]
            losses.append(cross_entropy(model.items.weight[among] @ state, torch.tensor(0)))
    torch.manual_seed(3)
    both = model.loss(torch.arange(3))["loss"], torch.stack(losses).mean()
    assert_close(*both)
    assert_close(*(torch.autograd.grad(loss, [*model.parameters()]) for loss in both))


def test_what_it_cannot_learn_from_is_refused():
    with pytest.raises(TrainingError, match="No user has two items"):
        build([[1], [2]]).batches()
    with pytest.raises(SettingsError, match="not a multiple of heads=3"):
        Recommender(model="sasrec", heads=3).fit("demo")
    with pytest.raises(SettingsError, match="reads an order"):
        Recommender(model="sasrec").fit("demo")


@pytest.mark.slow
def test_a_basket_is_read_in_order():
    rows = [(user, (user + step) % 12, step) for user in range(96) for step in range(5)]
    settings = {"split": "none", "ordered": True, "epochs": 25, "learning_rate": 0.01}
    model = Recommender(model="sasrec", hidden=16, **settings)
    model.fit(pd.DataFrame(rows, columns=["user", "item", "time"]))
    for basket, following in ((["2", "3", "8"], "9"), (["8", "2", "3"], "4")):
        assert model.recommend_basket(basket, k=1)[0].item == following


@pytest.mark.slow
def test_it_keeps_the_contract(monkeypatch, device):
    graph = testing._planted_graph()
    graph[RATES].time = torch.rand(graph[RATES].num_edges)
    monkeypatch.setattr(testing, "_planted_graph", lambda: graph)
    small = {"hidden": 32, "negatives": 32, "learning_rate": 0.01}
    testing.check_model("sasrec", {"ordered": True, "device": device.type, **small})
