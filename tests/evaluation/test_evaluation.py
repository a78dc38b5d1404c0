import math

import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.evaluation import evaluate
from tvdiff_pyg.evaluation.metrics import Lists, ranking_metrics
from tvdiff_pyg.evaluation.ranking import NO_ITEM, rank_unseen, top_k
from tvdiff_pyg.evaluation.thermodynamics import energy_and_entropy
from tvdiff_pyg.nn import SparseMatrix


def metrics_of(listed, wanted, k):
    labels = torch.tensor([[0] * len(wanted), wanted])
    return ranking_metrics(torch.tensor([listed]), labels, torch.arange(10.0), [k])


def test_ndcg_has_worked_values():
    assert metrics_of([0, 8, 9], [0, 1], 3)["ndcg@3"] == pytest.approx(0.613, abs=5e-4)
    assert metrics_of([8, 0, 9], [0, 1], 3)["ndcg@3"] == pytest.approx(0.387, abs=5e-4)


def test_recall_divides_by_all_test_items():
    assert metrics_of([0, 1], [0, 1, 2, 3], 2)["recall@2"] == 0.5


def test_the_other_metrics_have_worked_values():
    expected = {"precision@4": 0.5, "hit_rate@4": 1, "mrr@4": 0.5, "map@4": (1 / 2 + 2 / 4) / 3}
    expected |= {"coverage@4": 0.4, "mean_popularity@4": 4.5}
    figures = metrics_of([8, 0, 9, 1], [0, 1, 2], 4)
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_a_short_list_scores_no_false_hits():
    lists, labels = torch.tensor([[0, NO_ITEM], [1, NO_ITEM]]), torch.tensor([[0, 1], [2, 0]])
    figures = ranking_metrics(lists, labels, torch.tensor([4.0, 2, 9]), [5])
    assert (figures["recall@5"], figures["mean_popularity@5"]) == (0, 3)
    assert figures["coverage@5"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("items", [15, 4000])
@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_lists_are_a_stable_sort_in_blocks_of_any_size(items, levels, random_rows, device):
    seen = random_rows(20, items).to(device)
    scores = torch.randint(levels, seen.shape, device=device).float()
    ranked = scores.masked_fill(seen > 0, -math.inf).sort(descending=True, stable=True)
    expected = ranked.indices.masked_fill(ranked.values.isinf(), NO_ITEM)[:, :12]
    histories, state = SparseMatrix.from_dense(seen), torch.get_rng_state()
    for block in (1, 7, 20):
        lists = rank_unseen(lambda _, rows: scores[rows], histories, torch.arange(20), 12, block)
        assert torch.equal(lists.items, expected)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("items", [10, 4000])
def test_scores_that_are_not_finite_are_never_ranked(bad, items, device):
    scores = torch.randn(3, items, device=device)
    scores[1, 7] = bad
    with pytest.raises(TrainingError, match="not finite"):
        top_k(scores, 5)


def test_per_user_figures_average_to_the_metrics(random_rows):
    rows, scores = random_rows(30, 25, 0.6), torch.randn(30, 25)
    held = rows * (torch.rand(30, 25) < 0.2)
    arguments = (lambda _, users: scores[users], *map(SparseMatrix.from_dense, (rows - held, held)))
    means = evaluate(*arguments)
    for name, values in Lists.of(*arguments).per_user().items():
        assert len(values) == held.any(1).sum()
        assert float(values.mean()) == pytest.approx(means[name], rel=1e-5)


def test_energy_and_entropy_have_worked_values():
    history = SparseMatrix.from_dense(torch.tensor([[1.0, 1, 0, 0]] * 3))
    scores = torch.tensor([[3.0, 1, -5, 0], [-1, -2, 0, -3], [7, 7, 0, 0]])
    energy, entropy, data_energy, data_entropy = energy_and_entropy(scores, history, "clamp")
    assert_close(energy, torch.tensor([1.5, 1, 2]))
    skewed = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    assert_close(entropy, torch.tensor([skewed, math.log(4), math.log(2)]))
    assert_close((data_energy[2], data_entropy[2]), (energy[2], entropy[2]))

    logits = torch.tensor([[3.0, 1, 2, 2]] * 3).log()
    assert_close(energy_and_entropy(logits, history, "softmax").energy, torch.ones(3))
