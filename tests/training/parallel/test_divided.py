"""The index and every user's list, made by several processes, against those of one."""

import shutil

import pytest
from pyarrow import parquet
from safetensors.numpy import load_file

from tests import timed_shop
from tests.training.parallel.index_checks import check_index
from tests.training.parallel.process import (
    main_with_rank_0_lagging,
    main_with_rank_0_slow_to_start,
    main_with_rank_1_killed_at_the_start,
)
from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import RunFolder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    timed_shop.orders().to_csv(path := tmp_path_factory.mktemp("divided") / "o.csv", index=False)
    return path


@pytest.fixture(scope="module")
def run(orders):
    Recommender(model="ranker").fit(orders, out=orders.with_name("run"))
    return orders.with_name("run")


def rows_of(path):
    return sorted(parquet.read_table(path).to_pylist(), key=lambda row: (row["user"], row["rank"]))


@pytest.mark.parametrize(("size", "per_host"), [(2, 2), (3, 2)])
def test_each_process_builds_its_share_of_the_same_index_and_maps_the_whole(size, per_host, launch):
    launch(target=check_index, world_size=size, per_host=per_host).finish()


def test_two_hosts_with_no_shared_disk_write_the_run_that_one_process_does(
    launch, orders, run, tmp_path
):
    launch("train", orders, "--model", "ranker", "--out", "run", per_host=1).finish()
    for name in ("index.safetensors", "ranker.safetensors"):
        ours, theirs = (load_file(folder / name) for folder in (tmp_path / "host0" / "run", run))
        assert {k: v.tobytes() for k, v in ours.items()} == {
            k: v.tobytes() for k, v in theirs.items()
        }
    assert RunFolder(tmp_path / "host0" / "run").result().test == RunFolder(run).result().test


def test_a_process_that_is_done_sooner_is_not_taken_for_lost(launch, tmp_path):
    rows = timed_shop.orders()
    rows["order_id"] = rows.user + "-" + (rows.index // 3).astype(str)
    rows["timestamp"] = rows.groupby("order_id").timestamp.transform("min")
    rows.to_csv(path := tmp_path / "orders.csv", index=False)
    command = ("train", path, "--model", "ease", "--no-deploy", "--out", tmp_path / "run")
    launch(*command, target=main_with_rank_0_lagging).finish()
    assert RunFolder(tmp_path / "run").result().cart


def test_the_parts_hold_the_lists_of_one_process_and_replace_older_parts(
    launch, run, cli, tmp_path
):
    asked, out = ("recommend", run, "--all", "-k", 7, "--deny-item", "i3"), tmp_path / "out"
    cli(*asked, "--output", tmp_path / "alone.parquet")
    for size in (3, 2):
        said = launch(*asked, "--output", out / "lists", world_size=size).finish().said()
        assert said == [f"Wrote {out / 'lists'}\n", *[""] * (size - 1)]
        assert [path.name for path in out.iterdir()] == ["lists"]
        parts = [{row["user"] for row in rows_of(part)} for part in (out / "lists").iterdir()]
        assert len(parts) == size and {*map(len, parts)} <= {160 // size, 160 // size + 1}
        assert rows_of(out / "lists") == rows_of(tmp_path / "alone.parquet")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "folder of Parquet parts"),
        (["--output", "lists.csv"], "folder of Parquet parts"),
        (["--output", "/"], "mounted disk"),
        (["--output", "mine"], "will not be replaced"),
        (["--output", "lists"], "a disk that all hosts share"),
    ],
)
def test_a_place_that_cannot_take_parts_is_refused(flags, message, launch, run, tmp_path):
    (mine := tmp_path / "host0" / "mine").mkdir(parents=True)
    (mine / "notes.txt").write_text("mine")
    group = launch("recommend", run, "--all", *flags)
    assert group.exit_codes() == [1, 1]
    first, second = group.said()
    assert first.count("Error:") == 1 and message in first and second == ""
    assert {path.name for path in group.homes[0].rglob("*")} == {
        *("mine", "notes.txt", "stdout", "stderr")
    }


@pytest.mark.parametrize(
    ("target", "output", "message"),
    [
        (main_with_rank_0_slow_to_start, "lists.csv", "folder of Parquet parts"),
        (main_with_rank_1_killed_at_the_start, "lists", "Lost contact with another process"),
    ],
)
def test_a_process_that_ends_at_once_does_not_hide_the_cause(target, output, message, launch, run):
    group = launch("recommend", run, "--all", "--output", output, target=target)
    assert group.exit_codes()[0] == 1
    assert message in group.said()[0]


def test_hosts_that_open_different_runs_are_refused(launch, orders, run, tmp_path):
    shutil.copytree(run, tmp_path / "host0" / "run")
    Recommender(model="popularity").fit(orders, out=tmp_path / "host1" / "run")
    group = launch("recommend", "run", "--all", "--output", tmp_path / "lists")
    assert group.exit_codes() == [1, 1]
    assert "Process 1: " in group.said()[0] and "is not the run" in group.said()[0]
    assert not [*tmp_path.glob("lists*")]
