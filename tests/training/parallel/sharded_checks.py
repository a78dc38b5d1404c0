"""What each rank of a group checks of a model divided by width, against the whole model."""

import sys
from unittest.mock import patch

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from tvdiff_pyg.distributed.launch import process_group
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.models.tvdiff.sharded import columns as columns_module
from tvdiff_pyg.models.tvdiff.sharded.columns import Columns
from tvdiff_pyg.models.tvdiff.sharded.model import ShardedTVDiff
from tvdiff_pyg.models.tvdiff.sharded.sampler import ShardedSampler
from tvdiff_pyg.nn import ARGumbelSampler
from tvdiff_pyg.ranking import fitting
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.settings import TVDiffSettings
from tvdiff_pyg.shard import WHOLE, current_shard

USERS, ITEMS, WIDTH = 30, 41, 7
SOFTMAX = {"entropy": "softmax", "energy_weight": 0, "history_power": 0.5, "time_fusion": "gate"}
CASES = [
    {},
    {"entropy": "bpr", "time_fusion": "product"},
    {"entropy": "nll", "graph": "none", "noisy_start": True},
    {"entropy": "none", "energy_items": 9},
    {"merge_equal_items": True},
    {"negatives": "uniform", "normalize_scores": True},
    {"energy_weight": 0, "spectral_init": 1, "popularity_power": 0.1, "filter_weight": 0.3},
    SOFTMAX | {"inference_steps": 1},
    SOFTMAX | {"softmax_items": 10, "energy_weight": 1, "item_features": True},
    # Its dropout is the one draw that is as wide as the model.
    SOFTMAX | {"softmax_items": 10, "order_steps": 3, "order_horizon": 2, "dropout": 0},
    {"order_steps": 3, "item_features": True, "dropout": 0},
]


def check_all():
    columns_module._CPU_BLOCK_CELLS = 20  # So that every table takes several blocks.
    with process_group() as (group, _):
        for case in ({}, SOFTMAX | {"item_features": True}):
            check_loss_gradients_and_scores(TVDiffSettings(hidden=WIDTH, **case), bfloat16=True)
        torch.set_default_dtype(torch.float64)
        for case in CASES:
            sys.stderr.write(f"{case}\n")  # It is shown if a check fails.
            check_loss_gradients_and_scores(TVDiffSettings(hidden=WIDTH, steps=4, **case))
        check_negatives(Columns(group, WIDTH))
        check_dropout_in_order()
        check_examples(most_users=USERS)
        check_examples(most_users=1)


def models(settings):
    torch.manual_seed(0)
    pairs = (torch.rand(USERS, ITEMS - 1) < 0.2).nonzero()  # The last item has no pair.
    tokens = csr_array((torch.rand(ITEMS, 5) < 0.4).float().numpy())
    features = ItemFeatures(tokens, torch.randn(ITEMS, 2).numpy())
    edge_index = pairs[torch.randperm(len(pairs))].t()
    rows = Interactions(edge_index.numpy(), (USERS, ITEMS), ordered=True, features=features)
    for kind in (TVDiff, ShardedTVDiff):
        torch.manual_seed(1)
        model = kind(rows, settings)
        with torch.no_grad():
            model.fit()
        yield model


def check_loss_gradients_and_scores(settings, bfloat16=False):
    whole, sharded = models(settings)
    drawn, tolerance = [], 0.05 if bfloat16 else 1e-10

    # The shards draw negatives from streams of their own, so the whole model is given theirs.
    def same_negatives(sampler, _, negatives):
        if isinstance(sampler, ShardedSampler):
            drawn.append(negatives)
        torch.manual_seed(3)
        return drawn[-1]

    def terms_of(model, batch):
        torch.manual_seed(2)
        model.zero_grad()
        autocast = torch.autocast("cpu", torch.bfloat16, enabled=bfloat16)
        with autocast, model.sampler.register_forward_hook(same_negatives):
            terms = model.loss(batch)
        terms["loss"].backward()
        return terms

    torch.manual_seed(2)
    rows = whole.batches()[0]
    for batch in (rows[:11], rows[:1]):
        terms = terms_of(sharded, batch)
        with WHOLE.as_current():
            assert_close(terms, terms_of(whole, batch), rtol=tolerance, atol=0)
        for name, expected in whole.named_parameters():
            own = sharded.columns.own if name in sharded.tables else slice(None)
            weight = sharded.get_parameter(name)
            assert_close(weight, expected[..., own])
            error = torch.dist(weight.grad, expected.grad[..., own])
            assert error < tolerance * expected.grad.norm(), name
    scores, expected = (make_scorer(model)(whole.graph, None) for model in (sharded, whole))
    assert torch.dist(scores, expected) < tolerance * expected.norm()


def check_negatives(columns):
    """Rows that are alike draw uniformly, and each for itself, from the best by whole scores."""
    torch.manual_seed(0)
    rows, users, items = 600, torch.randn(1, WIDTH), torch.randn(ITEMS, WIDTH)
    seen, *accepted = (users @ items.t())[0].topk(10).indices.tolist()
    history = torch.stack([torch.arange(rows), torch.full((rows,), seen)])
    sampler = ShardedSampler(ARGumbelSampler(gamma=0.25, epsilon=1e-30), columns)
    drawn = sampler(columns.cut(users.expand(rows, -1)), columns.cut(items), history).col
    assert drawn.equal(columns.shard.broadcast_tensors({"drawn": drawn})["drawn"])
    listed, counts = drawn.unique(return_counts=True)
    assert listed.tolist() == sorted(accepted)
    assert counts.tolist() == pytest.approx([rows / 9] * 9, rel=0.4)
    second = columns.shard.sizes(256)[0]
    assert (drawn[:80] == drawn[second : second + 80]).double().mean() < 0.3


def check_dropout_in_order():
    """Each shard drops entries of its own, and their common stream stays in step."""
    _, sharded = models(TVDiffSettings(hidden=WIDTH, order_steps=1))
    history = sharded.graph.latest(1)
    kept = sharded._read_in_order(history, sharded.item_vectors())[:, 0] != 0
    shard = sharded.columns.shard
    first = shard.broadcast_tensors({"kept": kept.long(), "next": (after := torch.rand(3))})
    assert after.equal(first["next"])
    assert kept.long().equal(first["kept"]) == (shard.index == 0)


def check_examples(most_users):
    """Each rank reads only its own users' signals, and all get one process's examples."""
    torch.manual_seed(0)
    chance = torch.rand(USERS, ITEMS)
    window = Window(
        *(
            Interactions(mask.nonzero().t().numpy(), (USERS, ITEMS))
            for mask in (chance < 0.3, chance > 0.8)
        )
    )
    settings, read = TVDiffSettings(ranker=True, ranker_users=most_users), []
    index = Index.build(window.past, settings)

    def examples():
        torch.manual_seed(1)
        with patch.object(fitting, "examples_of", wraps=fitting.examples_of) as spy:
            parts, _ = fitting._examples(index, window, settings)
        read.append(len(spy.call_args.args[1].users))
        return [np.concatenate(column) for column in [*zip(*parts, strict=True)][1:]]

    divided = examples()
    with WHOLE.as_current():
        assert_close(divided, examples())
    assert len(divided[0]) == read[1] == most_users
    assert read[0] == current_shard().sizes(most_users)[current_shard().index]
