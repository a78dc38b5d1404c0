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


def test_the_main_table_has_every_model_of_the_paper():
    others = {"ranker", "ials", "rp3beta", "userknn", "simgcl"}
    assert sorted(row.model for row in EXPERIMENTS["main"].rows) == sorted(
        name for name in MODELS if not MODELS[name].needs and name not in others
    )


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
    assert "| View I | given | 0 | 0.3097 | 0.2904 |" in (tmp_path / "ablation.md").read_text(
        "utf-8"
    )
    assert "improves on DiffRec: not run" in shown.stdout


def test_the_default_preset_is_never_shown_as_the_papers_model(cli_json, shop, tmp_path):
    command = ("reproduce", "ablation", "--data", shop, "--budget", 0, "--out", tmp_path)
    assert "TV-Diff+" not in str(cli_json(*command))
    report = cli_json(*command, "--preset", "default")["ablation"]
    assert report["rows"][-1]["label"] == "TV-Diff+"
    assert report["claims"][-1]["evidence"] == ["TV-Diff+ against No view (DiffRec): not measured"]
    (note,) = [note for note in report["notes"] if note.startswith("TV-Diff+")]
    assert "View I; Views I and II. The paper's figures and claims are about TV-Diff." in note


def test_claims_follow_their_rows_to_a_new_title():
    experiment = EXPERIMENTS["energy-entropy"]
    titles = [MODELS[row.model].title_for("default") for row in experiment.rows]
    claims = experiment.titled(titles).claims
    assert (claims[2].rises, claims[3].falls) == (["TV-Diff+"], ["TV-Diff+"])
    assert claims[7].lower_higher == [("TV-Diff+", "DiffRec")]
    assert claims[8].lower_higher == [("Normalised", "Raw")]


@pytest.mark.slow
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
