"""Following run folders while other processes write to them."""

import os
import shutil
import time

import pytest

from benchmarks.made_up_runs import epoch, finish, write_run
from tvdiff_pyg.runs import Failed, Progress, Started
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.tui.charts import from_runs
from tvdiff_pyg.tui.state.history import RunHistory
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.widgets import status_text


def scores(history):
    history.read_new_events()
    return [event.metrics["ndcg@20"] for event in history.training_stages()["train"]]


def runs_in(root):
    run_list = RunList(root)
    run_list.scan()
    return sorted(run_list.runs, key=lambda run: run.name)


def test_a_half_written_line_is_ignored_until_it_is_whole(root):
    log = write_run(root / "a").log
    log.append(epoch(1, 0.1))
    history, line = RunHistory(log), epoch(2, 0.2).model_dump_json().encode() + b"\n"
    with log.path.open("ab", buffering=0) as file:
        file.write(line[:50])
        assert scores(history) == [0.1]
        file.write(line[50:])
        assert scores(history) == [0.1, 0.2]
    assert scores(history) == [0.1, 0.2]


@pytest.mark.parametrize("again", [[], [0.3], [0.3, 0.4, 0.5]])
def test_a_log_that_was_cut_and_rewritten_is_read_afresh(root, again):
    log = write_run(root / "a", trained=30).log
    checkpoint, history = log.size(), RunHistory(log)
    log.append(epoch(31, 0.2))
    before = scores(history)[:30]
    log.cut(checkpoint)
    for number, score in enumerate(again, 31):
        log.append(epoch(number, score))
    assert scores(history) == before + again


def test_an_event_longer_than_the_overlap_is_seen_once(root):
    log = write_run(root / "a", trained=2).log
    log.append(Failed(reason="x" * 10_000))
    history = RunHistory(log)
    history.read_new_events()
    log.append(Started(pid=2, device="cpu"))
    assert len(scores(history)) == 2
    assert [event.type for event in history.messages] == ["started", "failed", "started"]


def test_a_damaged_run_is_listed_with_its_reason_and_a_deleted_one_goes(root):
    write_run(root / "damaged").manifest_file.write_text("{")
    write_run(root / "compare" / "deleted")
    run_list = RunList(root)
    run_list.scan()
    assert {run.name for run in run_list.runs} == {"damaged", "compare/deleted"}
    shutil.rmtree(root / "compare")
    run_list.scan()
    (run,) = run_list.runs
    assert run.state == "failed"
    assert "run.json is missing or damaged" in run.reason


def test_a_partial_scan_finds_the_newest_even_if_an_old_run_was_touched(root):
    oldest = write_run(root / "a")
    for name in "bcd":
        time.sleep(0.02)  # longer than a tick of the file system's clock
        write_run(root / name, 1)
    later = time.time() + 60
    os.utime(oldest.manifest_file, (later, later))
    run_list = RunList(root)
    run_list.scan(newest=1)
    assert (run_list.runs[0].name, run_list.runs[0].last_epoch.epoch) == ("d", 1)


def test_only_a_paper_protocol_run_gets_the_papers_figure(root):
    write_run(root / "a", 3, "lastfm", protocol="paper")
    write_run(root / "b", 3, "lastfm")
    paper, validation = runs_in(root)
    data = from_runs.build_chart("recall", [paper], k=10)
    assert (data.title, data.measured_on) == ("Recall@10", "test")
    assert [reference.value for reference in data.references] == [
        BENCHMARKS["lastfm"].paper["recall@10"]
    ]
    data = from_runs.build_chart("recall", [validation], k=10)
    assert (data.measured_on, data.references) == ("validation", [])
    both = from_runs.build_chart("ndcg", [paper, validation], k=20)
    assert [curve.label for curve in both.curves] == ["a (test)", "b (validation)"]


def test_stages_and_a_refit_are_curves_of_their_own(root):
    log = write_run(root / "a").log
    unmeasured = {"split": None, "metrics": {}, "thermodynamics": None, "best_epoch": None}
    for stage, count in (("encoder", 3), ("diffusion", 2)):
        for number in range(1, count + 1):
            log.append(epoch(number, stage=stage))
    log.append(epoch(1, phase="refit", stage="encoder", **unmeasured))

    def lengths(chart):
        return {c.label: len(c.y) for c in from_runs.build_chart(chart, runs_in(root), 20).curves}

    assert lengths("ndcg") == lengths("plane") == {"encoder": 3, "diffusion": 2}
    terms = {"energy": 2, "entropy": 2}
    assert lengths("loss") == {"encoder": 3, "diffusion": 2, **terms, "refit encoder": 1}


def test_a_closed_form_is_a_level_on_the_same_pairs_as_the_curves(root):
    write_run(root / "a", 3)
    finish(write_run(root / "b", model="popularity"), validation={"ndcg@20": 0.05})
    (reference,) = from_runs.build_chart("ndcg", runs_in(root), 20).references
    assert (reference.label, reference.value) == ("b", 0.05)


def test_time_left_runs_from_the_patience_to_the_cap(root):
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
