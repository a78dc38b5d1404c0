import json
import shutil

import pytest

from tvdiff_pyg.experiments import search
from tvdiff_pyg.runs import RunFolder

TINY = ("--epochs", 2, "--set", "hidden=8", "--device", "cpu")
TUNED = ("--models", "bpr-mf,itemknn,popularity", *TINY, "--tune", 4)

pytestmark = pytest.mark.usefixtures("no_matplotlib")


@pytest.fixture(scope="module")
def tuned(cli_json, shop, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    return out, cli_json("compare", shop, *TUNED, "--also", "cpu", "--out", out)


def test_each_row_has_as_many_trials_and_runs_with_its_best(tuned):
    out, report = tuned
    *searched, popularity = report["rows"]
    assert any(row["tuning"]["best_trial"] > 1 for row in searched)
    for row in searched:
        tuning, run = row["tuning"], RunFolder(out / row["runs"][0])
        assert (tuning["method"], tuning["trials"]) == ("search", 4)
        assert tuning["settings"].items() <= run.manifest().config.hyperparameters.items()
        assert run.result().validation["ndcg@20"] == tuning["best_score"] >= tuning["preset_score"]
    assert searched[0]["settings"]["hidden"] == 8
    assert popularity["tuning"]["method"] == "preset"
    table = (out / "compare.md").read_text("utf-8")
    assert "| BPR-MF† | 4 trials | 1 |" in table and "| Popularity | preset | 1 |" in table
    assert "Tuning CPU (s)" in table


def test_the_search_is_the_one_that_tune_makes(tuned, cli_json, shop, tmp_path):
    options = ("--model", "bpr-mf", *TINY, "--trials", 4, "--out", tmp_path / "alone.toml")
    alone, in_table = cli_json("tune", shop, *options), tuned[1]["rows"][0]["tuning"]
    assert (alone["settings"], alone["best_score"]) == (
        in_table["settings"],
        in_table["best_score"],
    )


def test_a_rerun_repeats_nothing_and_needs_no_device(tuned, cli, shop, tmp_path):
    out = shutil.copytree(tuned[0], tmp_path / "copy")
    options = ("--also", "cpu", "--device", "cuda:99", "--budget", 0, "--out", out, "--json")
    again = cli("compare", shop, *TUNED, *options)
    assert "Trial" not in again.stderr
    assert json.loads(again.stdout)["rows"] == tuned[1]["rows"]


def test_only_the_trials_that_were_asked_for_count(tuned, cli_json, shop, tmp_path):
    out = shutil.copytree(tuned[0], tmp_path / "copy")
    fewer, more = (
        cli_json("compare", shop, *TUNED, "--tune", trials, "--budget", 0, "--out", out)["rows"][0]
        for trials in (1, 5)
    )
    assert (fewer["tuning"]["trials"], fewer["tuning"]["best_trial"]) == (1, 1)
    assert (more["tuning"]["trials"], more["tuning"]["best_trial"], more["runs"]) == (4, None, [])
    assert "| BPR-MF | 4 trials so far | 0 |" in (out / "compare.md").read_text("utf-8")


def test_a_failed_search_loses_no_other(cli, shop, tmp_path, monkeypatch):
    def select(config, *rest, real=search.select):
        return 1 / 0 if config.model == "ease" else real(config, *rest)

    monkeypatch.setattr(search, "select", select)
    options = ("--models", "ease,itemknn", "--tune", 1, "--out", tmp_path, "--json")
    report = json.loads(cli("compare", shop, *options, ok=False).stdout)
    assert [row["runs"] for row in report["rows"]] == [[], ["itemknn-seed0"]]
    assert "ZeroDivisionError" in report["missing"][0]["reason"]


def test_rows_with_no_search_say_where_their_settings_came_from(cli_json, shop, tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text('model = "ease"\nridge = 7')
    options = ("--models", "ease,itemknn:neighbors=3,itemknn", "--config", file, "--budget", 0)
    report = cli_json("compare", shop, *options, "--out", tmp_path)
    assert [(row["tuning"]["method"], row["tuning"]["settings"]) for row in report["rows"]] == [
        ("file", {"ridge": 7}),
        ("given", {"neighbors": 3}),
        ("preset", {}),
    ]
    assert f"EASE has settings from {file}." in report["notes"]


def test_test_pairs_are_never_tuned_on(cli, shop, tmp_path):
    refused = cli("compare", shop, "--tune", 2, "--protocol", "paper", "--out", tmp_path, ok=False)
    assert "never chooses on test pairs" in refused.stderr
