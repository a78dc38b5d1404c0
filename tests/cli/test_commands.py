import pytest

from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import BENCHMARKS, MODELS

QUICK = ("--preset", "paper", "--hidden", 16, "--batch-size", 100, "--epochs", 2, "--device", "cpu")


def test_train_resume_and_evaluate_print_the_same_object(cli_json, tmp_path):
    run = tmp_path / "run"
    trained = cli_json("train", "demo", "--out", run, *QUICK)
    assert (trained["run"], trained["model"]) == (str(run), "tvdiff")
    assert (trained["protocol"], trained["best_epoch"]) == ("validation", 2)
    assert {"recall@10", "ndcg@10", "recall@20", "ndcg@20"} <= trained["test"].keys()
    assert cli_json("resume", run) == trained

    evaluated = cli_json("evaluate", run, "-k", 5, "-k", 1000, "--device", "cpu")
    assert trained["test"].items() <= evaluated["test"].items()
    assert evaluated["test"]["recall@1000"] == 1
    assert cli_json("resume", run, "--epochs", 3)["best_epoch"] == 3


def test_a_trimmed_run_serves_as_before_and_cannot_be_reopened(cli, tmp_path):
    run = RunFolder(tmp_path / "run")
    assert "Took " in cli("train", "demo", "--out", run.path, *QUICK).stderr
    lists = cli("recommend", run.path, "--user", "shopper-1").stdout

    result = run.result_file.rename(tmp_path / "result.json")
    assert "has not finished" in cli("trim", run.path, ok=False).stderr and run.last_file.exists()
    result.rename(run.result_file)

    assert "Freed" in cli("trim", run.path).stderr and not run.last_file.exists()
    assert "no optimiser state" in cli("trim", run.path).stderr
    assert "`trim` deletes" in cli("resume", run.path, "--epochs", 3, ok=False).stderr
    assert cli("recommend", run.path, "--user", "shopper-1").stdout == lists


def test_piped_output_is_plain_and_names_the_paper_protocol(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("train", "demo", "--protocol", "paper", *QUICK)
    assert "\x1b" not in result.output
    assert "epoch 2/2" in result.stderr and "test recall@20" in result.stderr
    assert "Protocol: paper. Chosen on test pairs" in result.stdout
    assert "TV-Diff " in result.stdout and "TV-Diff+" not in result.stdout
    assert "Run folder: runs/demo-tvdiff" in result.stdout
    assert "Protocol: paper" in cli("evaluate", "runs/demo-tvdiff").stdout


@pytest.mark.slow
def test_the_default_presets_result_is_called_tvdiff_plus(cli, tmp_path):
    flags = ("--hidden", 4, "--epochs", 1, "--set", "monitor_users=10", "--device", "cpu")
    result = cli("train", "demo", "--out", tmp_path / "run", *flags)
    assert result.stdout.splitlines()[0].split() == ["Test", "metric", "TV-Diff+", "popularity"]
    assert result.stderr.index("The baseline 'one hop'") < result.stderr.index("epoch 1/1")


def test_set_beats_flags_which_beat_the_settings_file(cli, tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text("hidden = 4\nsteps = 3\nepochs = 9\n")
    cli("train", "demo", "--out", tmp_path / "run", "--config", file, *QUICK, "--set", "epochs=1")
    flat = RunFolder(tmp_path / "run").manifest().config.flat()
    assert (flat["steps"], flat["hidden"], flat["epochs"]) == (3, 16, 1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("train", "demo", "--set", "hiden=3"), "hiden"),
        (("train", "demo", "--set", "hidden"), "name=value"),
        (("train", "demo", "--config", "absent.toml"), "absent.toml"),
        (("train", "gowala"), "gowalla"),
        (("evaluate", "[/nowhere]"), "[/nowhere] is not a run folder"),
        (("resume", "nowhere"), "not a run folder"),
    ],
)
def test_a_failure_is_one_message_and_leaves_nothing(arguments, named, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments, ok=False)
    assert named in result.stderr and result.stderr.count("\n") == 1
    assert result.stdout == "" and not any(tmp_path.iterdir())


@pytest.mark.slow
def test_datasets_and_models_are_listed(cli, cli_json):
    listed = cli_json("datasets")
    assert list(listed) == ["demo", *BENCHMARKS]
    assert "generated" in listed["demo"]["about"]
    assert "HetRec" in cli("datasets").stdout
    assert list(cli_json("models")) == list(MODELS)
    assert all(name in cli("models").stdout for name in MODELS)
    assert "gumbel_decay" in cli("models", "tvdiff").stdout
