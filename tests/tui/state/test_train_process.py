"""Starting and stopping training processes, with the behaviour of Windows simulated."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from benchmarks.made_up_runs import write_run
from tvdiff_pyg.tui.state import train_process
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.train_process import TrainProcess

NO_WINDOW, NEW_PROCESS_GROUP = 0x08000000, 0x200


@pytest.fixture
def loading(root, monkeypatch):
    """A resumed run whose process has logged nothing yet, and for which terminate() is a kill."""
    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.kill)
    idle = (sys.executable, "-c", "import time; time.sleep(60)")
    monkeypatch.setattr(train_process, "PROGRAM", idle)
    run = WatchedRun(write_run(root / "a", 2).path, "a")
    run.resume()
    return run


def test_on_windows_training_gets_a_console_of_its_own(root, monkeypatch):
    monkeypatch.setattr(train_process, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", NO_WINDOW, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", NEW_PROCESS_GROUP, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: options)
    options = TrainProcess.resume(root / "a", None).process
    assert options["creationflags"] == NO_WINDOW | NEW_PROCESS_GROUP
    assert "start_new_session" not in options


def test_a_process_that_is_still_loading_is_ended_and_its_run_is_untouched(loading):
    process, events = loading.child.process, loading.folder.log.read()
    loading.stop()
    assert process.wait(20) != 0
    assert loading.folder.log.read() == events
    assert not loading.folder.is_live()


def test_a_process_that_has_just_taken_its_lock_is_asked_and_not_killed(loading, monkeypatch):
    monkeypatch.setattr(loading, "refresh", lambda: None)  # It takes the lock after the last look.
    with loading.folder.locked():
        loading.stop()
        assert loading.folder.stop_file.exists()
    assert loading.child.process.poll() is None
