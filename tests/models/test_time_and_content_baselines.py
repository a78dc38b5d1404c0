"""The baselines that read times, repeats and features, against worked values."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.models import BuyAgain, ContentKNN, RecentPopularity
from tvdiff_pyg.training import train

# Item 0 sold to three users long ago, item 1 twice to user 0, and item 2 just now.
ROWS = Interactions(
    np.array([[0, 1, 2, 0, 0, 1], [0, 0, 0, 1, 1, 2]]),
    (3, 4),
    timestamp=np.array([0, 0, 0, 40, 50, 100], float),
    ordered=True,
    repeats=True,
)


def scores(model, rows=ROWS, **settings):
    return model(rows, model.settings_class(**settings)).scorer()(rows.history, None)


def test_recent_popularity_fades_each_user():
    expected = torch.tensor([3 * math.exp(-2), math.exp(-1), 1, 0])
    assert_close(scores(RecentPopularity, fade=0.5), expected.expand(3, -1))


def test_buy_again_lists_a_users_own_items_before_the_best_sellers():
    order = scores(BuyAgain, fade=0.5, own_fade=0.5).argsort(1, descending=True)
    assert order.tolist() == [[1, 0, 2, 3], [2, 0, 1, 3], [0, 2, 1, 3]]


def test_content_knn_sums_the_votes_of_the_history():
    tokens = torch.tensor([[1, 0], [0.8, 0.6], [0, 1], [0.6, 0.8]])
    rows = replace(ROWS, features=ItemFeatures(csr_array(tokens.numpy()), np.zeros((4, 0), "f4")))
    every = scores(ContentKNN, rows, neighbors=0, order_power=1)
    assert_close(every[0], (tokens[0] / 2 + tokens[1]) @ tokens.t())
    nearest = scores(ContentKNN, rows, neighbors=1, cosine_power=2, order_power=0)
    assert_close(nearest[0], torch.tensor([0, 0.8**2, 0, 0.96**2]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "remedy"),
    [("recent-popularity", "split"), ("buy-again", "repeats"), ("content-knn", "items")],
)
def test_data_that_lacks_what_one_reads_is_refused_before_a_folder_is_made(model, remedy, tmp_path):
    with pytest.raises(SettingsError, match=f"{model} reads .*{remedy}"):
        train("demo", {"model": model}, tmp_path / "run")
    assert not (tmp_path / "run").exists()
