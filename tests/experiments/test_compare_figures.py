import csv
import shutil
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.release.shop import write_shop
from tvdiff_pyg.experiments.definitions import ON_REQUEST, comparison
from tvdiff_pyg.experiments.jobs.job import Job, load_per_user
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.reports.tables import heading
from tvdiff_pyg.experiments.statistics.significance import estimate
from tvdiff_pyg.settings import DataSize, resolve_config

TWO = ("--models", "bpr-mf,ease", "--epochs", 2, "--set", "hidden=8", "--device", "cpu")

pytestmark = pytest.mark.usefixtures("no_matplotlib")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Its users differ in activity, and its name needs escaping."""
    path = tmp_path_factory.mktemp("data") / "a_b & 5%.csv"
    write_shop(path)
    lines = path.read_text("utf-8").splitlines()
    kept = [line for n, line in enumerate(lines[1:]) if n % 10 >= 2 * (n // 100)]
    path.write_text("\n".join([lines[0], *kept]), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def compared(cli_json, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    return out, cli_json("compare", data, *TWO, "--seeds", 2, "--also", "all", "--out", out)


@pytest.fixture
def copy(compared, tmp_path):
    return shutil.copytree(compared[0], tmp_path / "copy")


def test_the_intervals_come_from_every_user_and_seed(compared):
    out, report = compared
    learnt, ease = (
        np.stack([load_per_user(out / run)["ndcg@20"] for run in row["runs"]])
        for row in report["rows"]
    )
    row, (pair,) = report["rows"][0], report["pairs"]
    figure, difference = row["figures"]["ndcg@20"], row["differences"]["ndcg@20"]
    assert (figure["low"], figure["high"]) == estimate(learnt).interval()
    assert (difference["low"], difference["high"]) == estimate(learnt, ease).interval()
    assert row["p_value"] == pair["p_value"] == pytest.approx(estimate(learnt, ease).p_value())
    assert not any(row["seed_noise_unknown"] for row in report["rows"])
    for name, figure in row["figures"].items():
        assert figure["low"] is None or figure["low"] <= figure["mean"] + 1e-6, name


def test_every_format_has_each_requested_figure_and_the_intervals(compared, cli, data, copy):
    shown = cli("compare", data, *TWO, "--seeds", 2, "--also", "all", "--out", copy).stdout
    row = compared[1]["rows"][0]
    saved = next(csv.DictReader((copy / "compare.csv").read_text("utf-8").splitlines()))
    texts = [(copy / f"compare{end}").read_text("utf-8") for end in (".md", ".tex", "-page.tex")]
    no_new_users = {"new_recall@20", "new_ndcg@20"}
    for name in {name for names in ON_REQUEST.values() for name in names} - no_new_users:
        mean = row["figures"][name]["mean"]
        assert float(saved[name]) == mean
        for text in (shown, *texts):
            assert heading(name) in text and f"{mean:.{4 if '@' in name else 2}f}" in text
    low = row["differences"]["ndcg@20"]["low"]
    assert float(saved["ndcg@20_difference_low"]) == low
    assert all(f"[{low:.4f}," in text.replace("$-$", "-") for text in (shown, *texts))


def test_the_groups_of_users_average_to_all_users(compared):
    report = compared[1]
    figures, groups = report["rows"][1]["figures"], report["activity"]
    means = [figures[f"{name}_ndcg@20"]["mean"] for name in groups]
    weights = [group["users"] for group in groups.values()]
    assert np.average(means, weights=weights) == pytest.approx(figures["ndcg@20"]["mean"])


def test_one_seed_of_a_random_model_is_marked(cli_json, data, copy):
    report = cli_json("compare", data, *TWO, "--out", copy)
    assert [row["seed_noise_unknown"] for row in report["rows"]] == [True, False]
    assert any("noise is unknown" in note and note.endswith("BPR-MF.") for note in report["notes"])
    assert "novelty@20" not in report["rows"][0]["figures"]


def test_a_ranker_is_random_even_on_a_closed_form():
    request, rows = (
        ExperimentRequest("demo", seeds=3),
        comparison("ranker,ranker:ranker=false").rows,
    )
    assert [len(request.jobs(row, DataSize(9, 9, 50))) for row in rows] == [3, 1]


def test_jobs_that_the_release_wrote_still_report(compared, cli_json, data, copy):
    released = ("recall@20", "ndcg@20", "energy", "entropy", "data_energy", "data_entropy")
    file = copy / "bpr-mf-seed1" / "users.safetensors"
    save_file({name: v.copy() for name, v in load_file(file).items() if name in released}, file)
    file.with_name("cpu.json").unlink()
    report = cli_json("compare", data, *TWO, "--seeds", 2, "--also", "all", "--out", copy)
    old, whole = report["rows"][0], compared[1]["rows"][0]
    assert old["p_value"] == whole["p_value"]
    assert whole["figures"].keys() - old["figures"].keys() == {
        *("novelty@20", "long_tail@20", "head_recall@20", "tail_recall@20", "cpu_seconds")
    }
    assert old["figures"]["ndcg@10"] == whole["figures"]["ndcg@10"] | {"low": None, "high": None}
    assert any(note.endswith("measure them again: BPR-MF.") for note in report["notes"])


def test_cpu_time_adds_up_over_processes_unless_one_was_killed(tmp_path, monkeypatch):
    job = Job(tmp_path, resolve_config("demo"))
    monkeypatch.setattr("time.process_time", iter([1, 3, 10, 15, 20]).__next__)
    for total in (2, 7):
        with job.counting_cpu_time():
            job.folder.last_file.touch()
            assert job.cpu_seconds is None
        assert job.cpu_seconds == total
    (tmp_path / "cpu.json").unlink()
    with job.counting_cpu_time():
        pass
    assert job.cpu_seconds is None


def test_an_unknown_figure_is_refused(cli):
    assert "Did you mean 'novelty'" in cli("compare", "demo", "--also", "novel", ok=False).stderr


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_page_compiles(cli, data, copy):
    cli("compare", data, *TWO, "--also", "all", "--out", copy)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "compare-page.tex"]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
