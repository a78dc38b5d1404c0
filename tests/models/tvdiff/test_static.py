"""The loss on padded batches against the eager one, and its sampler against the exact law."""

import math

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.sparse import csr_array
from torch.testing import assert_close

from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.models.tvdiff.static.batch_shape import NO_EXAMPLE, BatchShape
from tvdiff_pyg.models.tvdiff.static.model import PaddedLoss
from tvdiff_pyg.models.tvdiff.static.sampler import StaticSampler, Tier
from tvdiff_pyg.models.tvdiff.static.slots import SPARE_ROWS, Slots
from tvdiff_pyg.nn import ARGumbelSampler, SparseMatrix
from tvdiff_pyg.settings import TVDiffSettings
from tvdiff_pyg.training.compiled import trace

SMALL = {"hidden": 16, "time_dim": 4, "batch_size": 40, "pool": 8}
NO_DRAWS = {"noise_scale": 0, "dropout": 0, "message_dropout": 0}
SOFTMAX = {"entropy": "softmax", "energy_weight": 0, "history_power": 0.5, "time_fusion": "gate"}
VARIANTS = {
    "paper": {},
    "bpr": {"entropy": "bpr", "merge_equal_items": True},
    "nll": {"entropy": "nll", "graph": "none", "normalize_scores": True},
    "uniform": {"negatives": "uniform", "hidden": 300},
    "softmax": SOFTMAX,
    "features": {"item_features": True, "merge_equal_items": True},
    "order": SOFTMAX | {"order_steps": 4, "item_features": True},
    "order-bpr": {"order_steps": 4, "entropy": "bpr"},
}


def build(random_rows, device, **settings):
    """On weighted rows, of which one is empty and one holds every item but the unused first."""
    dense = random_rows(90, 60, 0.1).flip(1)
    dense[1, 1:] = 1
    edges = dense.nonzero().t()
    features = ItemFeatures(csr_array(random_rows(60, 9).numpy()), torch.randn(60, 2).numpy())
    weight = torch.rand(edges.size(1)) + 0.5
    rows = Interactions(
        edges.numpy(), (90, 60), weight=weight.numpy(), ordered=True, features=features
    )
    return TVDiff(rows, TVDiffSettings(**SMALL | settings)).to(device)


def terms_and_gradients(loss, batch, model):
    terms = loss(batch)
    return terms, torch.autograd.grad(terms["loss"], list(model.parameters()))


def assert_same(ours, expected):
    assert_close(ours[0], expected[0], rtol=1e-4, atol=1e-7)
    for gradient, wanted in zip(ours[1], expected[1], strict=True):
        assert_close(gradient, wanted, rtol=0, atol=1e-4 * float(wanted.abs().max()))


@pytest.mark.parametrize("length", [40, 7])
@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_changes_neither_the_terms_nor_the_gradients(variant, length, random_rows, device):
    model = build(random_rows, device, **NO_DRAWS | VARIANTS[variant])
    model.schedule.sample_steps = lambda rows: torch.arange(rows, device=device) % 40 + 1
    view, drawn = PaddedLoss(model, model.order is not None), []
    padded = view.shape.pad(model.batches()[0][:length])
    view.sampler.register_forward_hook(lambda _, __, negatives: drawn.append(negatives.to_dense()))
    model.sampler.register_forward_hook(lambda *_: SparseMatrix.from_dense(drawn[0][:length]))
    ours = terms_and_gradients(view, padded.to(device), model)
    assert_same(ours, terms_and_gradients(model.loss, padded[:length], model))


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_traced_graph_computes_the_padded_loss_of_any_batch(variant, random_rows, device):
    sampled = {"energy_items": 30, "softmax_items": 30, "order_horizon": 3}
    model = build(random_rows, device, **VARIANTS[variant] | sampled)
    batches = model.batches()
    terms_and_gradients(model.loss, batches[0], model)
    static = model.static_loss()
    # A tensor that names no device would keep a GPU from capturing the graph. Here it is an error.
    with torch.device("meta"):
        graph = trace(static, list(model.parameters()))
    for batch in (batches[0], batches[-1]):
        padded = static.pad(batch).to(device)
        torch.manual_seed(1)
        expected = terms_and_gradients(static.loss, padded, model)
        torch.manual_seed(1)
        with torch.no_grad():
            assert_same(graph(padded), expected)


def test_order_and_features_trace_in_bfloat16(random_rows, device):
    model = build(random_rows, device, **VARIANTS["order"] | NO_DRAWS | {"steps": 1})
    batch = model.batches()[0]
    expected, wanted = terms_and_gradients(model.loss, batch, model)
    static = model.static_loss()
    graph = trace(static, list(model.parameters()), bfloat16=True)
    with torch.no_grad():
        terms, gradients = graph(static.pad(batch).to(device))
    assert_close(terms, expected, rtol=0.01, atol=0)
    assert 0 < (gradients[1] - wanted[1]).norm() < 0.05 * wanted[1].norm()


def test_padding_is_spread_over_the_spare_rows():
    degree = torch.tensor([2, 0, 1] + [0] * SPARE_ROWS)
    slots = Slots.of(degree, 3 + 2 * SPARE_ROWS)
    assert slots.rowptr.diff().tolist() == [2, 0, 1] + [2] * SPARE_ROWS
    assert slots.places(torch.arange(len(degree)) * 10)[:5].tolist() == [0, 1, 20, 0, 0]
    assert int(slots.used.sum()) == 3


def test_random_batches_fit_with_little_padding_and_the_heaviest_do_not():
    degree = torch.empty(30_000).log_normal_(3, 1).long()
    shape = BatchShape.of(degree, torch.arange(30_000).split(2048))
    assert all(shape.pad(torch.randperm(30_000)[:2048]) is not None for _ in range(200))
    assert shape.entries < 1.3 * 2048 * degree.float().mean() and shape.rows < 2100
    by_degree = degree.argsort(descending=True)
    assert shape.pad(by_degree[:2048]) is None
    assert shape.pad(by_degree[: shape.heavy.rows + 1]) is None
    assert shape.pad(by_degree[-2100:]) is None
    few = by_degree[[0, 500, 9000]]
    assert shape.pad(few.flip(0)).tolist() == few.tolist() + [NO_EXAMPLE] * (shape.rows - 3)


def draw(sampler, tiers, users, items, seen, progress=0.0, per_row=None):
    """Negatives as a 0/1 block. The spare rows are added here, and must get none."""
    users, seen = (torch.nn.functional.pad(part, (0, 0, 0, SPARE_ROWS)) for part in (users, seen))
    progress = torch.full((len(users),), progress, device=users.device)
    history = SparseMatrix.from_dense(seen)
    drawn = StaticSampler(sampler, tiers)(users, items, history, progress, per_row).to_dense()
    assert not drawn[-SPARE_ROWS:].any()
    return drawn[:-SPARE_ROWS]


@pytest.mark.parametrize("progress", [0.0, 0.9])
def test_a_draw_follows_the_gumbel_softmax_in_each_tier(progress):
    # A large epsilon makes the temperature matter. Item 9 is accepted, but seen.
    sampler, tiers = ARGumbelSampler(0.3, 0.05), [Tier(1, 10_000, 5), Tier(8, 1254, 1)]
    seen = torch.eye(10)[9].expand(20_000, 10)
    drawn = draw(sampler, tiers, torch.ones(20_000, 1), torch.arange(10.0)[:, None], seen, progress)

    log_p = np.log([0.05] * 7 + [1 / 3] * 2)
    gumbel = np.random.default_rng(0).gumbel(size=(400_000, 9))
    law = torch.from_numpy((log_p + gumbel) / math.exp(-3 * (1 - progress))).softmax(1).mean(0)
    for counts in drawn.view(2, 10_000, 10).sum(1).double():
        assert counts[9] == 0
        assert stats.chisquare(counts[:9], law * 10_000).pvalue > 0.001


def test_each_row_draws_among_the_best_of_its_own_scores_in_a_pool():
    sign = torch.randint(2, (800, 1)) * 2.0 - 1
    items, seen = torch.arange(5000.0)[:, None], torch.zeros(800, 5000)
    seen[:, 2500] = 1
    tiers = [Tier(1, 32, 1), Tier(8, 100, 1)]
    drawn = draw(ARGumbelSampler(0.2), tiers, sign, items, seen).argmax(1)
    rank = torch.where(sign[:, 0] > 0, 4999 - drawn, drawn)
    assert (rank < 1000).float().mean() > 0.95 and rank.max() < 1250


@pytest.mark.parametrize("per_row", [None, 1])
@pytest.mark.parametrize("gamma", [0.2, 1])
def test_negatives_are_distinct_unseen_and_as_many_as_exist(gamma, per_row, device):
    degree = torch.tensor([400, 399, 250, 40] + [20, 9, 1, 0] * 16, device=device)
    seen = (torch.rand(68, 400, device=device).argsort() < degree[:, None]).float()
    vectors = (torch.randn(count, 4, device=device) for count in seen.shape)
    tiers = [Tier(1, 4, 400), Tier(8, 12, 20)]
    drawn = draw(ARGumbelSampler(gamma, pool=16), tiers, *vectors, seen, per_row=per_row)
    assert (drawn + seen).max() == 1
    wanted = degree.clamp(max=per_row or 400)
    assert torch.equal(drawn.sum(1).long(), torch.minimum(wanted, 400 - degree))
