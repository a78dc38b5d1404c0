from benchmarks.made_up_runs import epoch, write_run
from tvdiff_pyg.runs import Progress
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
