import json
import math

import pytest

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import FORMAT_VERSION, EpochFinished, Note, RunFolder
from tvdiff_pyg.runs.atomic import is_leftover, replacing
from tvdiff_pyg.runs.folder import reserve_run_path


def test_a_half_written_line_is_ignored_until_it_is_whole(tmp_path):
    log = RunFolder(tmp_path).log
    log.append(Note(message="one"))
    with log.path.open("a") as file:
        file.write('{"type": "note", "mess')
    events, offset = log.read_from(0)
    assert [event.message for event in events] == ["one"]
    with log.path.open("a") as file:
        file.write('age": "two"}\n')
    assert [event.message for event in log.read_from(offset)[0]] == ["two"]


def test_figures_that_are_not_finite_stay_valid_json(tmp_path):
    log = RunFolder(tmp_path).log
    losses = {"loss": math.inf}
    log.append(EpochFinished(epoch=1, epochs=1, losses=losses, steps=1, pairs=1, train_seconds=1))
    assert json.loads(log.path.read_text(), parse_constant=pytest.fail)
    assert log.read()[0].losses == losses


@pytest.mark.parametrize(
    ("content", "message"),
    [(json.dumps({"format": FORMAT_VERSION + 1}), "Upgrade"), ("{", "damaged"), ("[1]", "damaged")],
)
def test_a_newer_or_damaged_run_is_named(content, message, tmp_path):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(RunError, match=message):
        RunFolder(tmp_path).manifest()


def test_default_folders_never_collide(tmp_path):
    paths = [reserve_run_path(tmp_path, "data/my orders.csv.gz", "ease") for _ in range(2)]
    assert [path.name for path in paths] == ["my-orders-ease", "my-orders-ease-2"]


@pytest.mark.parametrize("name", ["lists.csv", "n" * 255, "\N{TEDDY BEAR}" * 63])
def test_two_writers_of_one_file_each_leave_a_whole_one(name, tmp_path):
    path = tmp_path / name
    with replacing(path) as slow:
        slow.write_text("slow")
        assert is_leftover(slow)
        with replacing(path) as quick:
            quick.write_text("quick")
        assert path.read_text() == "quick"
    assert path.read_text() == "slow"
    assert list(tmp_path.iterdir()) == [path]


def test_only_the_runs_own_leftovers_are_removed(tmp_path):
    ours = [".tmpA1b2C3", "run.json.partial", "best-next.safetensors.0123456789ab.partial"]
    others = ["run.json", "best.safetensors", ".tmp", "lists.csv.0123456789ab.partial"]
    for name in ours + others:
        (tmp_path / name).touch()
    (tmp_path / ".tmpfolder").mkdir()
    assert all(is_leftover(tmp_path / name) for name in ours)
    RunFolder(tmp_path).remove_leftovers()
    assert {file.name for file in tmp_path.iterdir()} == {*others, ".tmpfolder"}


def test_removing_the_weights_leaves_only_what_tables_and_plots_read(tmp_path):
    learnt = ("last", "best", "refit-last", "refit", "deploy-last", "deploy", "ranker")
    for name in (*learnt, "pairs", "users"):
        (tmp_path / f"{name}.safetensors").touch()
    RunFolder(tmp_path).remove_weights()
    assert {file.stem for file in tmp_path.iterdir()} == {"pairs", "users"}
