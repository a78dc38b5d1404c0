import math

import pytest
import torch

from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.evaluation.per_user import long_tail, user_figures
from tvdiff_pyg.sparse import SparseMatrix


def test_the_users_figures_average_to_pygs(random_rows):
    seen, scores = random_rows(40, 60), torch.rand(40, 60)
    histories = SparseMatrix.from_dense(seen)
    wanted = SparseMatrix.from_dense(random_rows(40, 60, 0.4) * (1 - seen))
    lists = Lists.of(lambda _, users: scores[users], histories, wanted)
    figures = user_figures(lists, 1)
    for name, value in lists.metrics().items():
        if not name.startswith("coverage"):
            assert float(figures[name].mean()) == pytest.approx(value, rel=1e-5), name


def test_worked_values_beyond_accuracy():
    seen = torch.tensor([[1.0, 1, 0, 0, 0], [1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [1, 0, 0, 0, 0]])
    wanted = SparseMatrix.from_dense(torch.tensor([[1.0, 0, 1, 0, 1], [0, 0, 0, 1, 0]]))
    items = torch.tensor([[0, 1, 2], [4, -1, -1]])
    lists = Lists(torch.arange(2), items, wanted, seen.sum(0))
    figures = {k: v.tolist() for k, v in user_figures(lists, int(seen.any(1).sum())).items()}
    assert figures["novelty@20"] == pytest.approx([(0 + 1 + 2) / 3, 2])
    assert figures["long_tail@20"] == pytest.approx([2 / 3, 1])
    assert figures["head_recall@20"] == pytest.approx([1, math.nan], nan_ok=True)
    assert figures["tail_recall@20"] == [0.5, 0]


def test_the_head_is_at_most_a_fifth():
    assert (~long_tail(torch.arange(10))).nonzero().flatten().tolist() == [8, 9]
    assert (~long_tail(torch.tensor([9, 5, 5, 1, 1, 1, 1, 1, 1, 1]))).sum() == 1
    assert long_tail(torch.ones(3)).all()
