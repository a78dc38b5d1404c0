import pytest

from benchmarks.made_up_runs import epoch, finish, write_run
from tvdiff_pyg.runs import Progress, Working
from tvdiff_pyg.runs.events import Update
from tvdiff_pyg.runs.manifest import Parent
from tvdiff_pyg.tui.widgets import status_text


def test_time_left_runs_from_the_patience_to_the_cap(root, runs_in):
    folder = write_run(root / "a")
    timing = {"train_seconds": 8, "eval_seconds": 2, "gpu_memory_bytes": 3 * 2**30}
    folder.log.append(epoch(20, epochs=50, patience_left=4, **timing))
    folder.log.append(Progress(epoch=21, epochs=50, step=5, steps=10))
    with folder.locked():
        (run,) = runs_in(root)
    facts = dict(status_text.facts(run))
    assert facts["time left"] == "35s to 4m 55s"
    assert facts["patience"] == "4 of 10 left"
    assert facts["speed"] == "2.5k pairs/s, 10s/epoch"
    assert facts["memory"] == "512 MiB, GPU 3.0 GiB"
    assert status_text.progress(run) == ("epoch 21/50 · step 5/10", 20.5 / 50)


@pytest.mark.parametrize(
    ("phase", "refit", "time_left"),
    [
        ("train", False, "20s, then deploying"),
        ("train", True, "20s, then a refit and deploying"),
        ("refit", True, "20s, then deploying"),
        ("deploy", True, "20s"),
    ],
)
def test_time_left_names_the_phases_that_follow(phase, refit, time_left, root, runs_in):
    folder = write_run(root / "a", deploy=True, refit=refit)
    folder.log.append(epoch(1, phase=phase, epochs=3, train_seconds=10))
    with folder.locked():
        (run,) = runs_in(root)
    assert dict(status_text.facts(run))["time left"] == time_left
    assert status_text.progress(run)[0] == f"{phase} epoch 1/3".removeprefix("train ")


def test_any_long_task_has_a_bar_with_its_time_left(root, runs_in):
    folder = write_run(root / "a", 2)
    for done in range(1, 301):
        folder.log.append(Working(task="Scoring the users", done=done, total=400, seconds=done))
    with folder.locked():
        (run,) = runs_in(root)
    assert status_text.progress(run) == ("Scoring the users: 75% done, 0:01:40 left", 0.75)
    assert run.last_epoch.epoch == 2
    assert not any(isinstance(event, Working) for event in run.history.messages)


def test_a_run_that_is_still_reading_shows_what_its_process_has_printed(root, runs_in):
    folder = write_run(root / "a")
    (run,) = runs_in(root)
    run.state = "starting"
    assert status_text.progress(run) is None
    (folder.path / "process.log").write_text("Reading a: 1.csv: 40% done, 0:00:09 left\n")
    assert status_text.progress(run) == ("Reading the data: 40% done, 0:00:09 left", 0.4)


def test_a_deployed_run_says_so_and_counts_every_phase(root, runs_in):
    seconds = {"train_seconds": 10, "ranker_seconds": 2, "refit_seconds": 4, "deploy_seconds": 8}
    finish(write_run(root / "a", 2, deploy=True), deployed=True, **seconds)
    (run,) = runs_in(root)
    assert status_text.headline(run).endswith("Then it learnt from every row.")
    assert dict(status_text.facts(run))["trained in"] == "24s"


def test_an_update_names_its_parent_and_is_not_offered_a_resume(root, runs_in):
    folder = write_run(root / "a", 1)
    parent = Parent(path="/runs/monday", created=0, fingerprint="")
    manifest = folder.manifest().model_copy(update={"parent": parent})
    folder.manifest_file.write_text(manifest.model_dump_json())
    assert "Give the same command again" in status_text.headline(*runs_in(root))
    finish(
        folder, update=Update(parent=parent.path, rows=9, seen_rows=0, users=1, items=0, epochs=1)
    )
    assert status_text.headline(*runs_in(root)).startswith("Updated from monday.")
