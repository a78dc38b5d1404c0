"""Where a run's time went."""

from tvdiff_pyg.runs import EpochFinished, Finished, Result, Started, Stopped
from tvdiff_pyg.runs.timing import seconds_by_part


def test_the_parts_add_up_and_leave_out_the_pause_before_a_resume():
    sizes = {"epochs": 2, "losses": {}, "steps": 1, "pairs": 1, "train_seconds": 3}
    how = {"model": "tvdiff", "protocol": "validation", "best_epoch": 2, "refitted": False}
    result = Result(**how, train_seconds=6, ranker_seconds=4, test_seconds=1)
    events = [
        Started(time=0, pid=1, device="cpu"),
        EpochFinished(time=5, epoch=1, eval_seconds=2, **sizes),
        Stopped(time=6),
        Started(time=1000, pid=2, device="cpu", resumed=True),
        EpochFinished(time=1004, epoch=2, eval_seconds=1, **sizes),
        Finished(time=1012, result=result),
    ]
    parts = {name: value for name, value in seconds_by_part(events, result).items() if value}
    expected = {"training": 6, "measuring epochs": 3, "the ranker": 4, "the test": 1, "the rest": 4}
    assert parts == expected
