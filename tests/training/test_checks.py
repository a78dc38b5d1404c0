"""A folder that cannot be used is refused whole, with advice that works."""

import contextlib
import errno
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tvdiff_pyg.errors import RunError, SettingsError, TVDiffError
from tvdiff_pyg.runs import FORMAT_VERSION, RunFolder
from tvdiff_pyg.training import resume

LEFTOVERS = (".tmpAb12Cd", "pairs.safetensors.partial", "ids.json.0123456789ab.partial")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.path.iterdir() if path.name != "lock"}


def truncate(file):
    os.truncate(file, file.stat().st_size - 10)


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def interrupted(run, tmp_path):
    def start(phase):
        def interrupt(event):
            if event.type == "epoch" and (event.phase, event.epoch) == (phase, 3):
                raise KeyboardInterrupt

        with contextlib.suppress(KeyboardInterrupt):
            run(refit=True, on_event=interrupt)
        return RunFolder(tmp_path / "run")

    return start


@pytest.mark.parametrize("damage", [Path.unlink, truncate])
@pytest.mark.parametrize("name", ["last", "best", "pairs"])
def test_a_finished_run_with_a_damaged_file_is_not_reopened(name, damage, run):
    folder = run(epochs=2, refit=True)
    damage(folder.path / f"{name}.safetensors")
    before = contents(folder)
    with pytest.raises(
        RunError, match=rf"{name}\.safetensors(, which `trim`| is missing or damaged)"
    ):
        resume(folder.path, epochs=4)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("other", "names", "message"),
    [
        ({"epochs": 1}, ["best"], "is not from stage 0, epoch 2"),
        ({"epochs": 2, "hidden": 8}, ["last", "best"], "another model's"),
    ],
)
def test_another_runs_checkpoint_is_refused(other, names, message, run):
    folder, source = run(epochs=2, refit=True), run("other", **other)
    for name in names:
        shutil.copy(source.path / f"{name}.safetensors", folder.path)
    before = contents(folder)
    with pytest.raises(RunError, match=message):
        resume(folder.path, epochs=4)
    assert contents(folder) == before


def test_a_full_disk_leaves_a_finished_run_finished(run, monkeypatch):
    folder = run(epochs=2, refit=True)
    before = contents(folder)
    monkeypatch.setattr(Path, "write_text", no_space)
    with pytest.raises(RunError, match="No space left"):
        resume(folder.path, epochs=4)
    assert contents(folder) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "name", "damage", "to_delete"),
    [
        ("train", "last", truncate, ["last", "best"]),
        ("train", "last", Path.unlink, ["best"]),
        ("refit", "best", truncate, ["last", "best", "refit-last", "refit"]),
        ("refit", "refit-last", truncate, ["refit-last", "refit"]),
        ("refit", "refit", Path.unlink, ["refit-last"]),
    ],
)
def test_the_remedy_for_a_damaged_checkpoint_works(
    phase, name, damage, to_delete, interrupted, run, assert_same_run
):
    folder = interrupted(phase)
    damage(folder.path / f"{name}.safetensors")
    before = contents(folder)
    with pytest.raises(RunError, match="nothing was changed") as refusal:
        resume(folder.path)
    assert contents(folder) == before
    advised = re.search("delete (.*) and resume", str(refusal.value))[1].split(", ")
    assert advised == [f"{stem}.safetensors" for stem in to_delete]
    for file in advised:
        (folder.path / file).unlink()
    assert_same_run(resume(folder.path), run("unbroken", refit=True))


def test_train_takes_a_folder_of_leftovers_as_resume_advises(run, tmp_path):
    path = tmp_path / "run"
    path.mkdir()
    for name in LEFTOVERS:
        (path / name).write_bytes(b"half")
    with pytest.raises(RunError, match=re.escape(f"Train again with out={str(path)!r}")):
        resume(path)
    assert contents(run()).keys() == contents(run("clean")).keys()


def test_resume_removes_leftovers(interrupted, run):
    folder = interrupted("train")
    for name in LEFTOVERS:
        (folder.path / name).write_bytes(b"half")
    assert contents(resume(folder.path)).keys() == contents(run("clean", refit=True)).keys()


def test_a_full_disk_before_the_settings_are_saved_advises_training_again(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", no_space)
        with pytest.raises(RunError, match=r"No space left.*then train again"):
            run()
    assert run().status().state == "finished"


def test_a_newer_format_is_not_called_finished(run, cli):
    folder = run(epochs=1)
    manifest = json.loads(folder.manifest_file.read_text()) | {"format": FORMAT_VERSION + 1}
    folder.manifest_file.write_text(json.dumps(manifest))
    said = cli("resume", folder.path, ok=False).stderr
    assert "Upgrade tvdiff-pyg" in said and "finished" not in said


def test_advice_names_keywords_in_python_and_flags_on_the_command_line(interrupted, run, cli):
    folder = interrupted("train")
    with pytest.raises(TVDiffError, match=r"training\.resume\('.*run'\)`, or give out= another"):
        run()
    said = cli("train", "demo", "--out", folder.path, ok=False).stderr
    assert "`tvdiff-pyg resume " in said and "give --out another" in said

    with pytest.raises(SettingsError, match="refit=True needs protocol='validation'"):
        run("other", refit=True, protocol="paper")
    said = cli("train", "demo", "--refit", "--protocol", "paper", ok=False).stderr
    assert "--refit needs --protocol validation" in said
