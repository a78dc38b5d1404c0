"""Following run folders while other processes write to them."""

import os
import shutil
import time

import pytest

from benchmarks.made_up_runs import epoch, write_run
from tvdiff_pyg.runs import Failed, Started
from tvdiff_pyg.tui.state.history import RunHistory
from tvdiff_pyg.tui.state.run_list import RunList


def scores(history):
    history.read_new_events()
    return [event.metrics["ndcg@20"] for event in history.training_stages()["train"]]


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
