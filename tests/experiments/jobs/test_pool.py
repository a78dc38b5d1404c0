import multiprocessing

import pytest

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.experiments.definitions import comparison
from tvdiff_pyg.experiments.jobs import pool
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.runner import run_experiments
from tvdiff_pyg.options import spelling_flags
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.training import train


@pytest.mark.parametrize("version", ["2.11.0+cu130", "2.14.1", "2.9.0+rocm6.4"])
def test_a_build_that_may_have_a_gpu_is_never_forked(version):
    assert not pool.can_fork(version)


@pytest.mark.slow
def test_jobs_run_in_spawned_processes(cli, device, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_FORKS", False)
    monkeypatch.setattr(pool, "_CONTEXT", multiprocessing.get_context("spawn"))
    cli("compare", "demo", "--models", "itemknn", "--device", device.type, "--out", tmp_path)
    assert RunFolder(tmp_path / "itemknn-seed0").result().test["recall@20"] > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("flags", [False, True])
def test_a_child_spells_options_as_its_parent_does(shop, tmp_path, no_matplotlib, flags):
    occupied = tmp_path / "popularity-seed0"
    occupied.mkdir()
    (occupied / "notes.txt").touch()
    request = ExperimentRequest(str(shop), out=tmp_path)
    with spelling_flags(flags):
        (report,) = run_experiments([comparison("popularity")], request, print)
        with pytest.raises(RunError) as in_the_parent:
            train(shop, {"model": "popularity"}, occupied)
    assert report.missing[0].reason == str(in_the_parent.value)
