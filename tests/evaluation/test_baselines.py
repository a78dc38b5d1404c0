"""The baselines' short cut, against scoring every item."""

from dataclasses import replace

import numpy as np
import pytest
from torch.testing import assert_close

from tvdiff_pyg.evaluation import baselines
from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models import BuyAgain, Popularity, RecentPopularity


def window_of(device, **kind):
    """With ties, returns, new users, and items that nobody had before."""
    chance, rows = np.random.RandomState(0), 400
    pairs = np.stack([chance.randint(30, size=rows), chance.zipf(1.2, rows) % 25])
    pairs[:, -40:] += 5
    quantity = np.where(chance.rand(rows) < 0.1, -1, 1).astype(np.float32)
    log = Interactions(
        pairs, (35, 30), np.arange(rows) // 20 * 1.0, quantity=quantity, ordered=True
    )
    return Window.cut(replace(log, **kind).to(device), np.arange(rows) >= 300)


@pytest.mark.parametrize("k", [5, 40])
@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (Popularity, {}),
        (Popularity, {"cold_start": True}),
        (RecentPopularity, {}),
        (RecentPopularity, {"repeats": True}),
        (BuyAgain, {"repeats": True}),
    ],
)
def test_the_lists_are_those_of_the_models_scores(model, kind, k, device, monkeypatch):
    monkeypatch.setattr(baselines, "_BLOCK_ROWS", 7)
    window = window_of(device, **kind)
    assert window.past.unwanted.size
    expected = Lists.for_window(model(window.past).scorer(), window, k)
    found = baselines.baseline_lists(window, None if model is Popularity else model(window.past), k)
    assert_close((found.items, found.popularity), (expected.items, expected.popularity))
