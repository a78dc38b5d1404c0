"""With no flag, a user's own data is judged on its latest rows, and then learnt whole."""

import numpy as np
import pandas as pd
import pytest

from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.training import train
from tvdiff_pyg.training.plan import make_plan

LOG = pd.DataFrame(
    np.random.default_rng(0).integers([20, 30, 100], size=(400, 3)),
    columns=["user", "item", "time"],
)


@pytest.mark.parametrize(
    ("source", "given", "split", "deploy"),
    [
        (LOG, {}, "time", True),
        (LOG, {"deploy": False}, "time", False),
        (LOG, {"protocol": "paper"}, "time", False),
        (LOG, {"split": "random"}, "random", False),
        (LOG, {"test_from": "80"}, "time", False),
        (LOG.drop(columns="time"), {}, "random", True),
        (LOG.assign(time=5), {}, "random", True),
        ("demo", {}, "random", False),
    ],
)
def test_what_a_run_does_by_default(source, given, split, deploy):
    config = make_plan(source, given).config
    assert (config.data.split, config.training.deploy) == (split, deploy)


def test_under_repeats_buying_again_is_a_baseline(tmp_path):
    habits = LOG.assign(item=LOG.user * 3 + LOG.item % 3)
    result = train(habits, {"model": "popularity", "repeats": True}, tmp_path).finished_result()
    assert result.buy_again["ndcg@20"] > 0.8
    assert result.buy_again["ndcg@20"] > 2 * result.recent_popularity["ndcg@20"]


@pytest.mark.slow
def test_compare_judges_on_the_latest_rows_and_deploys_nothing(cli, tmp_path):
    LOG.to_csv(path := tmp_path / "log.csv", index=False)
    cli("compare", path, "--models", "recent-popularity", "--out", tmp_path / "out")
    (manifest,) = (tmp_path / "out").glob("*/run.json")
    config = RunFolder(manifest.parent).manifest().config
    assert (config.data.split, config.training.deploy) == ("time", False)
