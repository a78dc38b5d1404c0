"""A link that moves while the server answers."""

import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from tests.timed_shop import orders
from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.server.following import Follower
from tvdiff_pyg.storage.tensors import mmap_tensors


@pytest.fixture
def link(run, tmp_path):
    (tmp_path / "current").symlink_to(run)
    return tmp_path / "current"


def point(link, target):
    link.with_name("next").symlink_to(target)
    link.with_name("next").replace(link)


@pytest.mark.slow
def test_switching_under_load_fails_no_request(start, link, run, other_run, until):
    client, done = start(link), threading.Event()
    best = {str(path): Recommender.load(path).recommend("u1", 3) for path in (run, other_run)}

    def keep_asking():
        answered_by = set()
        while not done.is_set():
            answer = client.post("recommend", user="u1", k=3)
            expected = pytest.approx([row.score for row in best[answer["run"]]], abs=1e-4)
            assert [place["score"] for place in answer["items"]] == expected
            answered_by.add(answer["run"])
        return answered_by

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for target in (other_run, run, other_run):
                point(link, target)
                until(lambda name=str(target): client.post("similar", item="a1")["run"] == name)
        finally:
            done.set()
    assert set().union(*(each.result() for each in clients)) == best.keys()
    until(lambda: client.metric("tvdiff_run_switches_total") == 3)


def truncate(folder):
    for file in folder.glob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-9])


def diverge(folder):
    for file in filter(Path.exists, RunFolder(folder).learnt_files()):
        with safe_open(file, "pt") as opened:
            about = opened.metadata()
        weights = mmap_tensors(file).items()
        nans = {n: w * torch.nan if w.is_floating_point() else w.clone() for n, w in weights}
        save_file(nans, file, about)
    RunFolder(folder).finish(RunFolder(folder).result())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (truncate, "damaged"),
        (diverge, "not finite"),
        (shutil.rmtree, "not a run folder"),
        (lambda folder: (folder / "result.json").unlink(), "unfinished"),
    ],
)
def test_a_bad_run_is_refused_until_it_is_mended(link, run, tmp_path, harm, cause):
    reports = []
    runs, new = Follower(link, "cpu", reports.append), shutil.copytree(run, tmp_path / "new")
    harm(new)
    point(link, new)
    assert not runs.check() and not runs.check()
    (report,) = reports
    assert runs.current.name == str(run) and cause in report and cause in runs.refusal

    old = weakref.ref(runs.current.served)
    shutil.copytree(run, new, dirs_exist_ok=True)
    assert runs.check() and not runs.check()
    assert (runs.current.name, runs.refusal, old()) == (str(new), None, None)


def test_a_plain_folder_may_be_overwritten_while_it_is_served(tmp_path):
    first, second, served = (tmp_path / name for name in ("first", "second", "served"))
    for users, path in ((40, first), (10, second)):
        Recommender("ranker", split="none").fit(orders(users), out=path)
    runs = Follower(shutil.copytree(first, served), "cpu", print)
    model = runs.current.served.model
    expected = model.scoring(model.histories).scores
    shutil.copytree(second, served, dirs_exist_ok=True)
    assert (model.scoring(model.histories).scores == expected).all()
    assert runs.check() and len(runs.current.served.users.ids) == 10


def test_the_server_outlives_its_link_and_says_so(start, link, run, until):
    client = start(link)
    for target in (link, "nowhere"):
        point(link, target)
        until(lambda: client.metric("tvdiff_run_refused") == 1)
        assert client.post("recommend", user="u1")["run"] == str(run)
        point(link, run)
        until(lambda: client.metric("tvdiff_run_refused") == 0)
    assert client.metric("tvdiff_run_switches_total") == 0
