"""The stages around the epochs: their headway, stopping them, and the room that they need."""

import numpy as np
import pytest

from tvdiff_pyg import progress
from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import memory
from tvdiff_pyg.ranking import stacking
from tvdiff_pyg.runs import RunFolder, Working
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.training import resume, train
from tvdiff_pyg.training.plan import make_plan
from tvdiff_pyg.training.room import Needs, Size, require_room

RANKER = {"model": "ranker", "ranker_users": 300, "monitor_users": 50, "test_users": 50}


@pytest.fixture
def every_step_is_long(monkeypatch):
    monkeypatch.setattr(progress, "REPORT_SECONDS", 0)
    monkeypatch.setattr(stacking, "BLOCK_ROWS", 128)


def test_a_stop_ends_the_index_at_once_and_every_stage_is_logged(every_step_is_long, tmp_path):
    folder = RunFolder(tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        train(
            "demo", RANKER, folder.path, lambda e: isinstance(e, Working) and folder.request_stop()
        )
    assert folder.status().state == "stopped"
    assert (
        sum(event.type == "working" and event.done < event.total for event in folder.log.read())
        <= 1
    )

    assert resume(folder.path).result().ranked
    assert {event.task for event in folder.log.read() if event.type == "working"} >= {
        "Finding items that share users",
        "Weighing the items' links",
        "Making the ranker's examples",
        "Training the ranker",
    }


def test_a_stop_while_an_epoch_is_measured_keeps_that_epoch(
    every_step_is_long, run, monkeypatch, tmp_path
):
    monkeypatch.setattr("tvdiff_pyg.evaluation.ranking._MOST_BLOCK_ROWS", 8)
    monkeypatch.setattr("tvdiff_pyg.training.trainer._PROGRESS_SECONDS", 0)
    folder = RunFolder(tmp_path / "run")

    def stop_after_the_last_step(event):
        if event.type == "progress" and event.step == event.steps:
            folder.request_stop()

    with pytest.raises(KeyboardInterrupt):
        run(on_event=stop_after_the_last_step)
    assert Checkpoints(folder, "train").state().epoch == 1


def test_an_item_has_no_more_links_than_its_users_have_items():
    pairs = np.array([[0, 0, 1, 1, 1, *[2] * 200], [0, 1, 1, 2, 3, *range(4, 204)]])
    assert Size.of(Interactions(pairs, (3, 300))).links == 2 + 5 + 3 + 3 + 200 * 130


def test_a_run_that_cannot_fit_is_refused_before_its_folder_is_made(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "free_memory", lambda _: 10**6)
    with pytest.raises(TrainingError, match=r"Ranker on .* rows needs about .* MB is the index"):
        train("demo", RANKER, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_times_and_features_add_to_the_need():
    plain, settings = Size(100, 100, 1000, 5000), RankerSettings(ranker=True)
    bare, timed, described = (
        Needs.of(size, settings, on_cpu=True)
        for size in (plain, plain._replace(timed=True), plain._replace(features=10))
    )
    assert timed.shared - bare.shared == 5000 * 23 + 1000 * 16 + 100 * 550
    assert described.own - bare.own == 10 * 24


def test_the_processes_of_a_host_need_one_index_between_them(monkeypatch):
    plan = make_plan("demo", RANKER)
    index, own = Needs.of(Size.of(plan.data.known_rows), plan.config.model_settings(), on_cpu=True)
    monkeypatch.setattr(memory, "free_memory", lambda _: index + 3 * own)
    with (group := ProcessGroup(0, 8)).as_current():
        group.local_world_size = 3
        require_room(plan.config, plan.data)
        group.local_world_size = 4
        with pytest.raises(TrainingError, match="each of this host's 4 processes"):
            require_room(plan.config, plan.data)
