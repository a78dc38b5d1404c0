"""The model of docs/own-model.md, in every command."""

import sys

from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import MODELS

TRAIN = ("train", "demo", "--model", "two-tower", "--device", "cpu", "--out", "run")
PLUGIN = ("--plugin", "mine.py")


def test_the_pages_own_test_passes(mine, examples):
    sys.path.insert(0, str(mine.parent))
    names = {}
    exec(examples[1], names)
    names["test_two_tower"]()
    assert "two-tower" in MODELS


def test_it_is_trained_resumed_evaluated_and_served(mine, cli, cli_json):
    assert cli_json(*TRAIN, *PLUGIN, "--epochs", 2)["best_epoch"] == 2
    resumed = cli_json("resume", "run", *PLUGIN, "--epochs", 4)
    assert resumed["best_epoch"] == 4
    assert resumed["test"]["ndcg@20"] > resumed["popularity"]["ndcg@20"]
    assert cli_json("evaluate", "run", *PLUGIN, "--device", "cpu")["test"] == resumed["test"]
    assert "The width of an item's vector." in cli("models", "two-tower", *PLUGIN).stdout

    user = RunFolder("run").ids().users[0]
    listed = cli("recommend", "run", *PLUGIN, "--user", user, "-k", 3, "--format", "csv").stdout
    items = [row.item for row in Recommender.load("run", device="cpu").recommend(user, 3)]
    assert len(items) == 3 and all(item in listed for item in items)
