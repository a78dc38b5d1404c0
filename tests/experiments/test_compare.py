import csv
import json
import multiprocessing
import shutil
import statistics
import time
from multiprocessing.process import BaseProcess

import pytest

from tvdiff_pyg.experiments.definitions import comparison
from tvdiff_pyg.experiments.jobs import pool
from tvdiff_pyg.experiments.jobs.job import load_per_user
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.runner import run_experiments
from tvdiff_pyg.runs import RunFolder

TINY = ("--epochs", 2, "--set", "hidden=8", "--device", "cpu")
THREE = ("--models", "bpr-mf,ease,popularity", "--seeds", 2, *TINY)
ENDLESS = {"hidden": 4, "epochs": 10**6, "patience": 10**6, "checkpoint_seconds": 0}


@pytest.fixture(scope="module")
def compared(cli_json, shop, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    return out, cli_json("compare", shop, *THREE, "--out", out)


def test_the_table_has_the_spread_the_costs_and_a_test_against_the_best(compared):
    out, report = compared
    learnt, ease, popularity = report["rows"]
    seeds = [RunFolder(out / run).result().test["ndcg@20"] for run in learnt["runs"]]
    assert len(set(seeds)) == 2
    assert learnt["figures"]["ndcg@20"]["mean"] == pytest.approx(statistics.mean(seeds))
    assert learnt["figures"]["ndcg@20"]["std"] == pytest.approx(statistics.stdev(seeds))
    assert (report["best"], ease["p_value"], ease["runs"]) == ("EASE", None, ["ease-seed0"])
    assert popularity["p_value"] < 0.001
    assert ease["figures"]["memory_mb"]["mean"] > 10
    assert (report["missing"], report["shared_times"]) == ([], False)


def test_the_saved_users_average_to_the_runs_figures(compared):
    run = compared[0] / "bpr-mf-seed1"
    users, result = load_per_user(run), RunFolder(run).result()
    for name in ("recall@20", "ndcg@20"):
        assert users[name].mean() == pytest.approx(result.test[name], abs=1e-6)
    assert users["energy"].mean() == pytest.approx(result.thermodynamics.energy, rel=1e-5)


def test_a_job_is_the_run_that_train_makes(compared, cli_json, shop, tmp_path):
    alone = ("--model", "bpr-mf", "--refit", "--seed", 1, *TINY, "--out", tmp_path / "run")
    result = RunFolder(compared[0] / "bpr-mf-seed1").result()
    assert result.refitted
    assert cli_json("train", shop, *alone)["test"] == result.test


def test_every_format_has_the_same_figure(compared):
    out, report = compared
    figure = report["rows"][1]["figures"]["ndcg@20"]["mean"]
    assert json.loads((out / "compare.json").read_bytes()) == report
    rows = list(csv.DictReader((out / "compare.csv").read_text("utf-8").splitlines()))
    assert float(rows[1]["ndcg@20"]) == figure
    for file, label in (("compare.md", "| **EASE** |"), ("compare.tex", r"\textbf{EASE} &")):
        lines = (out / file).read_text("utf-8").splitlines()
        assert f"{figure:.4f}" in next(line for line in lines if line.startswith(label))
    assert (out / "compare.tex").read_text("utf-8").count(r"$\pm$") == 4
    assert (out / "compare.png").read_bytes().startswith(b"\x89PNG")


def test_tables_are_rebuilt_elsewhere_without_weights(compared, cli, shop, tmp_path, no_matplotlib):
    out = shutil.copytree(compared[0], tmp_path / "copy")
    for name in ("best", "last", "refit", "pairs"):
        for file in out.glob(f"*/{name}.safetensors"):
            file.unlink()
    shown = cli("compare", shop, *THREE, "--device", "cuda:99", "--out", out)
    assert "0 of 4 jobs to run" in shown.stderr
    assert json.loads((out / "compare.json").read_bytes())["rows"] == compared[1]["rows"]
    assert f"{compared[1]['rows'][1]['figures']['ndcg@20']['mean']:.4f}" in shown.stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [(("--set", "ridge=3"), "(now 3.0)"), (("--split-seed", 1), "other data or another split")],
)
def test_work_under_other_settings_is_not_reused(compared, cli, shop, change, message):
    assert message in cli("compare", shop, *THREE, "--out", compared[0], *change, ok=False).stderr


def test_a_failed_model_loses_no_other(cli, shop, tmp_path, no_matplotlib):
    models = ("--models", "bpr-mf:learning_rate=1e30,popularity", *TINY)
    options = ("--jobs", 2, "--drop-weights", "--out", tmp_path, "--json")
    report = json.loads(cli("compare", shop, *models, *options, ok=False).stdout)
    assert [len(row["runs"]) for row in report["rows"]] == [0, 1]
    assert report["missing"][0]["state"] == "failed"
    assert "diverged" in report["missing"][0]["reason"]
    assert "Train (s, shared)" in (tmp_path / "compare.md").read_text("utf-8")
    kept = {file.stem for file in (tmp_path / "popularity-seed0").glob("*.safetensors")}
    assert kept == {"pairs", "users"}


def test_a_killed_job_loses_no_other(shop, tmp_path, no_matplotlib):
    def kill_the_first(message):
        if message == "Started bpr-mf-seed0":
            (child,) = multiprocessing.active_children()
            child.kill()

    request = ExperimentRequest(str(shop), ENDLESS, out=tmp_path)
    (report,) = run_experiments([comparison("bpr-mf,popularity")], request, kill_the_first)
    assert "died" in report.missing[0].reason
    assert report.best == "Popularity"


def test_a_budget_stops_cleanly_and_a_rerun_continues(shop, tmp_path, monkeypatch, no_matplotlib):
    monkeypatch.setattr(BaseProcess, "terminate", BaseProcess.kill)  # as on Windows
    folder = RunFolder(tmp_path / "bpr-mf-seed0")

    def run_until(is_due):
        def wait_then_run_out(*_):
            patience = time.time() + 120
            while not is_due() and time.time() < patience:
                time.sleep(0.02)
            clock.append(float("inf"))
            return []

        clock = []
        monkeypatch.setattr(pool, "wait", wait_then_run_out)
        monkeypatch.setattr(pool, "monotonic", lambda: (clock or [0]).pop())
        request = ExperimentRequest(str(shop), ENDLESS, out=tmp_path, budget=1)
        return run_experiments([comparison("bpr-mf,popularity")], request, print)[0]

    report = run_until(folder.last_file.exists)
    assert [job.state for job in report.missing] == ["unfinished", "not run"]
    assert report.notes[-1] == "Not run: popularity-seed0."
    assert folder.status().state == "stopped"

    def has_resumed():
        return any(event.type == "started" and event.resumed for event in folder.log.read())

    run_until(has_resumed)
    assert has_resumed()


def test_each_preset_of_tvdiff_has_its_own_name_in_every_table(cli, shop, tmp_path, no_matplotlib):
    command = ("compare", shop, "--budget", 0, "--out", tmp_path, "--models")
    shown = cli(*command, "tvdiff,tvdiff:preset=paper").stdout
    assert "TV-Diff+ is the default preset of tvdiff, and not the paper's model" in shown
    rows = json.loads((tmp_path / "compare.json").read_bytes())["rows"]
    assert [(row["label"], row["model"]) for row in rows] == [
        ("TV-Diff+", "tvdiff"),
        ("TV-Diff (preset=paper)", "tvdiff"),
    ]
    for suffix, start in (
        ("md", "| TV-Diff+ |"),
        ("tex", "TV-Diff+ &"),
        ("csv", "TV-Diff+,tvdiff"),
    ):
        assert f"\n{start}" in (tmp_path / f"compare.{suffix}").read_text("utf-8")
    shown = cli(*command, "tvdiff", "--preset", "paper").stdout
    assert "TV-Diff" in shown and "TV-Diff+" not in shown


def test_data_with_no_test_pairs_is_refused(cli, shop, tmp_path):
    refused = cli("compare", shop, "--split", "none", "--out", tmp_path, ok=False)
    assert "needs test pairs. Give --split random" in refused.stderr
