import tomllib
from pathlib import Path

import optuna
import pytest

from tvdiff_pyg.errors import RunError, TrainingError
from tvdiff_pyg.experiments import search as searching
from tvdiff_pyg.experiments import tuning
from tvdiff_pyg.experiments.definitions import comparison
from tvdiff_pyg.experiments.trial_storage import open_trial_storage
from tvdiff_pyg.runs import EpochFinished
from tvdiff_pyg.settings import MODELS, resolve_config
from tvdiff_pyg.training.protocol import Choices

TINY = ("--epochs", 2, "--set", "hidden=8", "--device", "cpu")


@pytest.mark.parametrize("key", [*MODELS, "tvdiff:entropy=softmax"])
def test_every_model_has_a_space_whose_values_are_all_valid(key):
    (row,) = comparison(key).rows
    model, start = row.model, {"model": row.model, "preset": "paper", **row.settings}
    space = searching.search_space(resolve_config("demo", start))
    info = MODELS[model]
    assert list(space) == list(info.search_space_when.get(key.partition(":")[2], info.search_space))
    assert bool(space) == bool(MODELS[model].settings.model_fields)
    for name, distribution in space.items():
        for value in getattr(distribution, "choices", None) or (
            distribution.low,
            distribution.high,
        ):
            config = resolve_config("demo", start | {name: value})
            assert config.hyperparameters[name] == value


def test_a_search_from_before_a_setting_existed_continues(cli_json, shop, tmp_path, monkeypatch):
    newer = ("precision", "tf32")  # One of the model's, and one of training's.

    def without_newer(config, settings=searching.result_settings):
        return {name: value for name, value in settings(config).items() if name not in newer}

    command = ("tune", shop, "--model", "ease", "--out", tmp_path / "tuned.toml")
    with monkeypatch.context() as patch:
        patch.setattr(searching, "result_settings", without_newer)
        cli_json(*command, "--trials", 1)
    assert cli_json(*command, "--trials", 2)["trials"]["completed"] == 2


@pytest.mark.slow
def test_the_first_trial_is_the_preset_and_train_takes_the_result(cli_json, shop, tmp_path):
    file = tmp_path / "tuned.toml"
    tuned = cli_json("tune", shop, *TINY, "--trials", 3, "--out", file)
    assert "hidden" not in tuned["settings"]
    assert tomllib.loads(file.read_text("utf-8"))["pool"] == ""
    preset = cli_json("train", shop, *TINY, "--out", tmp_path / "preset")
    best = cli_json("train", shop, "--config", file, "--device", "cpu", "--out", tmp_path / "best")
    assert preset["validation"]["ndcg@20"] == tuned["preset_score"]
    assert best["validation"]["ndcg@20"] == tuned["best_score"] >= tuned["preset_score"]


def test_the_test_pairs_decide_nothing(cli_json, shop, tmp_path):
    outcomes = []
    for shift in (1, 2):
        test = tmp_path / f"test{shift}.csv"
        test.write_text(
            "user,item\n" + "".join(f"u{u},i{(u + shift) % 3 * 12}\n" for u in range(60))
        )
        options = ("--test", test, "--trials", 4, "--out", tmp_path / f"{shift}.toml")
        outcomes.append(cli_json("tune", shop, "--model", "itemknn", *options) | {"config": ""})
    assert outcomes[0] == outcomes[1]


def test_a_rerun_adds_trials_unless_the_search_differs(cli, shop, tmp_path):
    search = ("tune", shop, "--model", "ease", "--out", tmp_path / "ease.toml")
    cli(*search, "--trials", 2)
    more = cli(*search, "--trials", 3)
    assert "Trial 3/3" in more.stderr and "Trial 2/3" not in more.stderr
    assert "2 of 5 trials not run" in cli(*search, "--trials", 5, "--budget", 0).stderr
    assert "differs in: data" in cli(*search, "--split-seed", 1, ok=False).stderr


@pytest.mark.parametrize("ending", [b'{"op_code":4,"wor', b'{"op_co{"op_code":0}\n', b"\0\0\xc3"])
def test_a_search_continues_after_a_kill_in_the_middle_of_a_line(cli, shop, tmp_path, ending):
    search = ("tune", shop, "--model", "ease", "--out", tmp_path / "ease.toml")
    journal = tmp_path / "ease.trials.jsonl"
    cli(*search, "--trials", 2)
    whole = journal.read_bytes()
    journal.write_bytes(whole + ending)
    Path(f"{journal}.lock").touch()
    more = cli(*search, "--trials", 3)
    assert "Trial 3/3" in more.stderr and "Trial 2/3" not in more.stderr
    assert "3 completed" in more.stdout
    assert journal.read_bytes().startswith(whole)


def test_the_preset_is_tried_once_if_a_search_was_killed_before_it_began(cli, shop, tmp_path):
    file, journal = tmp_path / "ease.toml", tmp_path / "ease.trials.jsonl"
    search = ("tune", shop, "--model", "ease", "--out", file)
    cli(*search, "--trials", 1)
    lines = journal.read_bytes().splitlines(keepends=True)
    queued = next(n for n, line in enumerate(lines) if b"fixed_params" in line)
    journal.write_bytes(b"".join(lines[: queued + 1]))
    cli(*search, "--trials", 2)
    first, second = optuna.load_study(study_name="tune", storage=open_trial_storage(journal)).trials
    assert first.params != second.params


@pytest.mark.parametrize(("preset", "title"), [("default", "TV-Diff+"), ("paper", "TV-Diff")])
def test_the_result_is_named_by_its_preset(cli, shop, tmp_path, preset, title):
    options = ("--preset", preset, "--trials", 1, "--out", tmp_path / "tuned.toml")
    assert f"\n{title}: validation NDCG@20" in cli("tune", shop, *TINY, *options).stdout


def test_advice_names_a_keyword_in_python_and_a_flag_in_the_command(cli, shop, tmp_path):
    file = tmp_path / "mine.toml"
    file.touch()
    with pytest.raises(RunError, match="Choose another out=, or"):
        tuning.tune(str(shop), {"model": "ease"}, 1, None, file, print)
    assert "--out" in cli("tune", shop, "--model", "ease", "--out", file, ok=False).stderr


def test_hopeless_trials_are_pruned_and_failed_ones_skipped(shop, tmp_path, monkeypatch):
    scores, epochs_taken = iter([0.5, 0.6, None, 0.4, 0.1]), []

    def select(config, data, emit):
        if (score := next(scores)) is None:
            raise TrainingError("Diverged.")
        metrics, rest = {"ndcg@20": score}, {"steps": 1, "pairs": 1, "train_seconds": 0}
        epochs_taken.append(0)
        for epoch in range(1, 31):
            epochs_taken[-1] = epoch
            emit(EpochFinished(epoch=epoch, epochs=30, losses={}, metrics=metrics, **rest))
        return None, Choices([30], {}, metrics, False, 0)

    monkeypatch.setattr(searching, "select", select)
    tuned = tuning.tune(str(shop), {"model": "bpr-mf"}, 5, None, tmp_path / "mf.toml", print)
    assert tuned.trials == {"completed": 3, "pruned": 1, "failed": 1}
    assert (epochs_taken, tuned.best_score, tuned.preset_score) == ([30, 30, 30, 10], 0.6, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "protocol=paper"), "never chooses on test pairs"),
        (("--model", "popularity"), "no setting left"),
        (("--budget", 0), "No trial was completed"),
        (("--out", "mine.toml"), "already exists"),
    ],
)
def test_a_search_that_cannot_work_says_why(cli, shop, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text("hidden = 3")
    assert message in cli("tune", shop, *options, ok=False).stderr
    assert Path("mine.toml").read_text() == "hidden = 3"
