"""Whatever interrupts a run, resuming gives the unbroken run."""

import contextlib
import errno
import itertools
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.log import EventLog
from tvdiff_pyg.training import resume, train


def interrupt_at(phase, epoch):
    def observe(event):
        if event.type == "epoch" and (event.phase, event.epoch) == (phase, epoch):
            raise KeyboardInterrupt

    return observe


@pytest.mark.parametrize(("phase", "epoch"), [("train", 1), ("train", 3), ("refit", 2)])
@pytest.mark.parametrize("checkpoint_seconds", [0, 600])
def test_ctrl_c(phase, epoch, checkpoint_seconds, run, tmp_path, assert_same_run):
    with pytest.raises(KeyboardInterrupt):
        run(refit=True, checkpoint_seconds=checkpoint_seconds, on_event=interrupt_at(phase, epoch))
    assert RunFolder(tmp_path / "run").status().state == "stopped"
    assert_same_run(resume(tmp_path / "run"), run("unbroken", refit=True))


def test_a_stop_request_ends_the_run_after_its_checkpoint(run, tmp_path):
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        run(on_event=lambda e: e.type == "epoch" and e.epoch == 2 and folder.request_stop())
    events = []
    resume(folder.path, on_event=events.append)
    assert [event.epoch for event in events if event.type == "epoch"] == [3, 4]


@pytest.mark.slow
@pytest.mark.parametrize("failing", ["rename", "log"])
def test_a_full_disk_at_any_write(failing, run, tmp_path, monkeypatch, assert_same_run):
    settings = {"refit": True, "epochs": 2}
    unbroken = run("unbroken", **settings)
    owner, name = (Path, "replace") if failing == "rename" else (EventLog, "append")
    write = getattr(owner, name)
    for writes_allowed in itertools.count():
        budget = iter(range(writes_allowed))

        def fill_up(self, argument, budget=budget):
            if next(budget, None) is not None:
                return write(self, argument)
            if failing == "log":
                with self.path.open("ab") as file:
                    file.write(b'{"time": 17')
            raise OSError(errno.ENOSPC, "No space left on device")

        label = f"full-{writes_allowed}"
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fill_up)
            try:
                run(label, **settings)
                break
            except RunError as error:
                assert "No space left" in str(error)
        folder = RunFolder(tmp_path / label)
        assert_same_run(
            resume(folder.path) if folder.exists() else run(label, **settings), unbroken
        )
    assert writes_allowed > 6


@pytest.mark.slow
def test_sigkill_of_a_live_run(tmp_path, assert_same_run):
    settings = {"hidden": 8, "batch_size": 8, "epochs": 4, "preset": "paper", "device": "cpu"}
    folder = RunFolder(tmp_path / "killed")
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "tvdiff_pyg", "train", "demo", "--out", folder.path, *flags]
    with subprocess.Popen(command) as process:
        try:
            while not folder.best_file.exists():
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGSTOP)
            assert folder.status().state == "running"
            with pytest.raises(RunError, match="another process"):
                resume(folder.path)
            with pytest.raises(RunError, match="another process"):
                train("demo", settings, folder.path)
        finally:
            process.kill()
    assert folder.status().state == "dead"
    assert_same_run(resume(folder.path), train("demo", settings, tmp_path / "unbroken"))


@pytest.mark.slow
def test_a_higher_cap_reopens_a_capped_run_and_refits_it_again(run, assert_same_run):
    capped = run(epochs=2, refit=True)
    assert_same_run(resume(capped.path, epochs=4), run("unbroken", refit=True))
    assert capped.manifest().config.training.epochs == 4


def test_what_cannot_be_reopened_is_left_whole(run):
    early = run(epochs=100, patience=1)
    before = {path.name: path.read_bytes() for path in early.path.iterdir()}
    with pytest.raises(RunError, match="stopped early"):
        resume(early.path, epochs=200)
    with pytest.raises(SettingsError, match="already trained"):
        resume(early.path, epochs=1)
    with pytest.raises(RunError, match="finished run"):
        run()
    resume(early.path)
    assert before == {path.name: path.read_bytes() for path in early.path.iterdir()}


def test_train_overwrites_neither_an_unfinished_run_nor_other_files(run, tmp_path):
    with contextlib.suppress(KeyboardInterrupt):
        run(on_event=interrupt_at("train", 2))
    with pytest.raises(RunError, match="resume"):
        run()
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "draft.tex").touch()
    for name in ("thesis", "thesis/draft.tex"):
        with pytest.raises(RunError, match="already exists"):
            run(name)


def test_tensorboard_shows_each_epoch_once(run, tmp_path):
    with contextlib.suppress(KeyboardInterrupt):
        run(tensorboard=True, on_event=interrupt_at("train", 3))
    folder = resume(tmp_path / "run")
    board = EventAccumulator(str(folder.path / "tensorboard")).Reload()
    logged = [(e.epoch, e.metrics["recall@20"]) for e in folder.log.read() if e.type == "epoch"]
    assert [(point.step, point.value) for point in board.Scalars("validation/recall@20")] == logged
