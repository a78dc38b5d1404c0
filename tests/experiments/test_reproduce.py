import pytest

from tvdiff_pyg.experiments.definitions import paper_experiments
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.settings import BENCHMARKS, MODELS, DataSize

EXPERIMENTS = paper_experiments()
TINY = {"hidden": 4, "batch_size": 8192, "monitor_users": 16, "rank": 4, "candidates": 2}
TINY |= {"latent": 4, "outer_width": 4, "inner_width": 4, "sgcl.batch_size": 2048}
TINY |= dict.fromkeys(("item_power", "peer_power", "target_power"), 0.5)


def jobs(name, data):
    request = ExperimentRequest(data, presets={"tvdiff": "paper"})
    request.check(EXPERIMENTS[name].rows)
    return [request.jobs(row, DataSize(900, 900, 9000))[0] for row in EXPERIMENTS[name].rows]


def test_with_no_name_the_experiments_are_listed(cli, cli_json):
    assert list(cli_json("reproduce")) == list(EXPERIMENTS)
    assert "energy-entropy" in cli("reproduce").stdout
    assert "Did you mean 'ablation'" in cli("reproduce", "ablations", ok=False).stderr


def test_the_main_table_has_every_model():
    assert sorted(row.model for row in EXPERIMENTS["main"].rows) == sorted(MODELS)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiments_rows_are_valid_and_distinct(name):
    assert len({job.name for job in jobs(name, "lastfm")}) == len(EXPERIMENTS[name].rows)


def test_the_ablation_switches_on_one_view_at_a_time():
    none, *views = (job.config for job in jobs("ablation", "gowalla"))
    assert none.model == "diffrec"
    switches = [[c.hyperparameters[k] for k in ("entropy", "graph", "negatives")] for c in views]
    assert switches == [
        ["bce", "none", "uniform"],
        ["bce", "symmetric", "uniform"],
        ["bce", "symmetric", "ar-gsp"],
    ]


def test_the_published_figures_agree_with_the_catalogue():
    for name, figures in EXPERIMENTS["ablation"].rows[-1].paper.items():
        assert BENCHMARKS[name].paper.items() <= figures.items()


def test_a_benchmarks_table_shows_the_papers_figures(cli, mirror, tmp_path):
    shown = cli("reproduce", "ablation", "--data", "lastfm", "--budget", 0, "--out", tmp_path)
    assert "| View I | 0 | 0.3097 | 0.2904 |" in (tmp_path / "ablation.md").read_text("utf-8")
    assert "improves on DiffRec: not run" in shown.stdout


def test_every_experiment_runs_on_the_demo(cli_json, tmp_path, no_matplotlib):
    settings = [part for name, value in TINY.items() for part in ("--set", f"{name}={value}")]
    options = ("--epochs", 1, "--device", "cpu", "--drop-weights", "--out", tmp_path)
    reports = cli_json("reproduce", "all", *options, *settings)
    assert list(reports) == list(EXPERIMENTS)
    for name, report in reports.items():
        assert report["missing"] == []
        assert all(0 < row["figures"]["recall@20"]["mean"] < 1 for row in report["rows"])
        for claim, found in zip(EXPERIMENTS[name].claims, report["claims"], strict=True):
            assert (found["verdict"] == "not run") == (not claim.lower_higher)
    assert reports["ablation"]["rows"][-1]["runs"] == ["tvdiff-paper-seed0"]
    assert reports["efficiency"]["rows"][-1]["runs"] == ["tvdiff-paper-seed0"]
    verdicts = {found["claim"]: found["verdict"] for found in reports["energy-entropy"]["claims"]}
    assert verdicts["Symmetric normalisation lowers a row's entropy"] == "held"
