"""The default model's extensions against dense formulas."""

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

from tvdiff_pyg.evaluation.thermodynamics import user_thermodynamics
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.models.last_stage import pipeline_of
from tvdiff_pyg.models.tvdiff.shrink import shrink_rows
from tvdiff_pyg.nn import SparseMatrix
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.settings import TVDiffSettings
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.training import train


def power(degree, exponent):
    return torch.where(degree > 0, degree**exponent, 0)


@pytest.fixture
def rows(random_rows, device):
    return random_rows(30, 140, 0.1).to(device)


@pytest.fixture
def normalized(rows):
    return power(rows.sum(1, keepdim=True), -0.5) * rows * power(rows.sum(0), -0.5)


def build(rows, **settings):
    torch.manual_seed(1)
    settings = TVDiffSettings(**{"hidden": 8, "steps": 3, "noise_scale": 1} | settings)
    return TVDiff(SparseMatrix.from_dense(rows), settings).to(rows.device).eval()


@torch.no_grad()
def scores_of(model):
    return model.scorer()(model.graph, None)


def assert_blends_to(model, expected, rows):
    """With so few items, all that a user lacks are candidates. The first row is empty."""
    index = Index.build(model.interactions, model.settings)
    scores = pipeline_of(model, index, model.blend())(model.interactions.histories)
    for row in range(1, len(rows)):
        items, found = map(torch.from_numpy, scores.leading(row))
        assert len(items) == (rows[row] == 0).sum()
        assert_close(found.float(), expected[row].cpu()[items], atol=1e-4, rtol=1e-3)


def dense_filter(rows, normalized, exponent):
    graph, degree = normalized.t() @ normalized, rows.sum(0)
    hops = graph - 0.7 * graph @ graph
    return (rows * power(degree, -exponent)) @ hops * power(degree, exponent)


def dense_blend(own, skip, weight, rows):
    def spread(scores):
        best = scores.masked_fill(rows > 0, -torch.inf).topk(100).values
        return best.std(1, correction=0, keepdim=True)

    return own.lerp(skip * (spread(own) / spread(skip)).nan_to_num(posinf=1), weight)


def test_shrinking_rows_has_the_right_value_and_gradient():
    assert_close(
        shrink_rows(torch.tensor([[0.0, 4], [0, 0]]), 0.5), torch.tensor([[0.0, 2], [0, 0]])
    )
    table = torch.randn(4, 3, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: shrink_rows(x, 0.7), table)


@torch.no_grad()
def test_weighted_cosine_scores_match_a_dense_chain(rows, normalized):
    model = build(rows, entropy="softmax", history_power=0.5, popularity_power=0.1)
    denoiser, weight = model.denoiser, rows.sum(1, keepdim=True).clamp(min=1) ** -0.5
    items = torch.tanh(normalized.t() @ denoiser.table_weight)
    items = items * power(items.norm(dim=1, keepdim=True), -0.7)

    def predict(x, t):
        time = denoiser.time_branch(torch.tensor([t], device=x.device))
        return 10 * normalize(torch.tanh((x * weight) @ denoiser.input_weight + time)) @ items.t()

    expected = model.schedule.reverse(predict, rows) * power(rows.sum(0), 0.1)
    assert_close(scores_of(model), expected, atol=1e-3, rtol=1e-3)


def test_softmax_scores_are_read_as_logits(rows):
    assert build(rows).distribution == "clamp"
    model = build(rows, entropy="softmax", inference_steps=1)
    measured = user_thermodynamics(model, model.scorer(), model.graph, torch.arange(len(rows)))
    expected = torch.distributions.Categorical(logits=scores_of(model)).entropy()
    assert_close(measured.entropy, expected.cpu(), atol=1e-4, rtol=0)


def test_the_filter_is_blended_at_the_denoisers_spread(rows, normalized):
    alone, blended = build(rows), build(rows, filter_weight=0.4, filter_power=0.2)
    expected = dense_blend(scores_of(alone), dense_filter(rows, normalized, 0.2), 0.4, rows)
    assert_blends_to(blended, expected, rows)
    assert alone.blend() is None and "40%" in blended.blend().left_out()


def test_the_five_nearest_items_are_blended_after_the_filter(rows, normalized):
    blended = build(rows, filter_weight=0.5, neighbor_weight=0.2)
    norm = rows.sum(0).clamp(min=1).sqrt()
    cosine = (rows.t() @ rows / norm.outer(norm)).fill_diagonal_(0)
    nearest = cosine.argsort(dim=1, descending=True, stable=True)[:, :5]
    graph = torch.zeros_like(cosine).scatter_(1, nearest, cosine.gather(1, nearest))
    filtered = dense_blend(scores_of(blended), dense_filter(rows, normalized, 0.3), 0.5, rows)
    assert_blends_to(blended, dense_blend(filtered, rows @ graph.t(), 0.2, rows), rows)
    assert "60%" in blended.blend().left_out()
    assert "filter_weight=0 and neighbor_weight=0" in blended.blend().left_out()


def test_a_spectral_start_spans_the_graphs_singular_vectors(rows, normalized):
    model = build(rows, spectral_init=2, hidden=29)
    before = model.denoiser.table_weight.detach().clone()
    model.fit()
    left = (model.denoiser.table_weight.detach() - before) / 2
    singular = torch.linalg.svdvals(normalized)[:29]
    assert_close(
        left.t() @ normalized @ normalized.t() @ left, singular.square().diag(), atol=1e-3, rtol=0
    )


@pytest.mark.slow
def test_auto_settings_are_chosen_on_validation_and_kept(tmp_path):
    # Two epochs at width 4 leave a weak denoiser, so the filter must win.
    settings = {"hidden": 4, "epochs": 2, "device": "cpu", "filter_weight": "auto"}
    result = train("demo", settings, tmp_path).result()
    assert result.chosen.keys() == {
        "inference_steps",
        "popularity_power",
        "filter_weight",
        "filter_power",
        "neighbor_weight",
    }
    assert result.chosen["filter_weight"] >= 0.45
    trained = TrainedRun.load(tmp_path, "cpu")
    assert trained.model.settings.filter_weight == result.chosen["filter_weight"]
    assert trained.evaluate() == result.test


@pytest.mark.slow
def test_the_nearest_items_are_tried_even_with_no_filter(tmp_path):
    settings = {"hidden": 2, "epochs": 1, "spectral_init": 0, "device": "cpu"}
    settings |= {"filter_weight": 0, "neighbor_weight": "auto"}
    assert train("demo", settings, tmp_path).result().chosen["neighbor_weight"] > 0
