import multiprocessing

import pytest

from tvdiff_pyg.experiments.jobs import pool
from tvdiff_pyg.runs import RunFolder


@pytest.mark.parametrize("version", ["2.11.0+cu130", "2.14.1", "2.9.0+rocm6.4"])
def test_a_build_that_may_have_a_gpu_is_never_forked(version):
    assert not pool.can_fork(version)


def test_jobs_run_in_spawned_processes(cli, device, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_FORKS", False)
    monkeypatch.setattr(pool, "_CONTEXT", multiprocessing.get_context("spawn"))
    cli("compare", "demo", "--models", "itemknn", "--device", device.type, "--out", tmp_path)
    assert RunFolder(tmp_path / "itemknn-seed0").result().test["recall@20"] > 0.3
