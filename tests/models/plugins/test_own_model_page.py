"""The model of docs/own-model.md, in every command."""

import sys
from pathlib import Path

import pytest

from tvdiff_pyg import Recommender
from tvdiff_pyg.experiments import runner
from tvdiff_pyg.experiments.jobs import pool
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import MODELS

TRAIN = ("train", "demo", "--model", "two-tower", "--device", "cpu", "--out", "run")
PLUGIN = ("--plugin", "mine.py")


@pytest.mark.slow
def test_the_pages_own_test_passes(mine, examples):
    sys.path.insert(0, str(mine.parent))
    names = {}
    exec(examples[1], names)
    names["test_two_tower"]()
    assert "two-tower" in MODELS


@pytest.mark.slow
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


def test_it_is_updated(mine, cli, cli_json):
    cli(*TRAIN, *PLUGIN, "--epochs", 1)
    Path("today.csv").write_text(f"user,item\nme,{RunFolder('run').ids().items[0]}\nme,fresh\n")
    assert cli_json("update", "run", "today.csv", *PLUGIN, "--out", "new")["update"]["items"] == 1
    assert len(Recommender.load("new", device="cpu").recommend("me", 3)) == 3


@pytest.mark.slow
def test_it_is_tuned_and_compared_with_ease_in_child_processes(mine, cli, cli_json, monkeypatch):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)  # No plots, which are slow.
    pool.start_forkserver()  # It outlives this test, so it must not inherit the plugin's name.
    quick = ("demo", *PLUGIN, "--epochs", 2, "--device", "cpu")
    tuned = cli("tune", *quick, "--model", "two-tower", "--trials", 2, "--out", "tuned.toml")
    assert "2 completed" in tuned.stdout and "train demo --plugin mine.py" in tuned.stdout

    models = ("--models", "two-tower,ease", "--config", "tuned.toml", "--seeds", 2)
    report = cli_json("compare", *quick, *models, "--out", "compared")
    assert [row["label"] for row in report["rows"]] == ["two-tower", "EASE"]
    assert not report["missing"] and len(list(Path("compared").rglob("result.json"))) == 3
