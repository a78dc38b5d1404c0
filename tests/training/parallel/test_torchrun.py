"""Several gloo processes on loopback, against one."""

import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests import timed_shop
from tests.training.parallel.sharded_checks import check_all
from tvdiff_pyg import Recommender
from tvdiff_pyg.runs import RunFolder

pytestmark = pytest.mark.slow

NOISELESS = {"steps": 1, "noise_scale": 0, "dropout": 0}
# The demo's 1,000 users leave a last batch of one row.
EXACT = {"preset": "paper", "entropy": "nll", "batch_size": 333, "epochs": 2, **NOISELESS}
BY_ROWS = EXACT | {"shard_tables": False}
# Shards of the width draw one process's noise, unless it is for negatives.
BY_WIDTH = {"hidden": 17, "batch_size": 333, "epochs": 2, "spectral_init": 1, "ranker": False}
NOISY = {"preset": "paper", "hidden": 16, "batch_size": 100, "steps": 3, "learning_rate": 0.02}
NOISY |= {"monitor_users": 200}
ENDLESS = NOISY | {"epochs": 10_000, "patience": 10_000}
TABLE = {"hidden": 8, "batch_size": 4000, "epochs": 1}


def train(settings, out="run"):
    flags = [f"--set={name}={value}" for name, value in ({"device": "cpu"} | settings).items()]
    return "train", "demo", "--out", out, *flags


@pytest.fixture
def folder(tmp_path):
    """The run that rank 0 writes."""
    return RunFolder(tmp_path / "host0" / "run")


@pytest.fixture
def alone(cli, tmp_path):
    def run(settings):
        cli(*train(settings, tmp_path / "alone"))
        return RunFolder(tmp_path / "alone")

    return run


def epochs(folder):
    return [event for event in folder.log.read() if event.type == "epoch"]


def assert_same_run(first, second, tolerance):
    """The checkpoint holds Adam's moments, which show a gradient's scale where weights do not."""
    names = [{path.name for path in run.path.glob("*.safetensors")} for run in (first, second)]
    assert names[0] == names[1]
    for name in names[0]:
        ours, theirs = load_file(first.path / name), load_file(second.path / name)
        assert ours.keys() == theirs.keys()
        for key, tensor in theirs.items():
            assert ours[key].isnan().equal(tensor.isnan()), (name, key)
            own, expected = ours[key].double().nan_to_num(), tensor.double().nan_to_num()
            assert torch.dist(own, expected) <= tolerance * expected.norm(), (name, key)
    for ours, theirs in zip(epochs(first), epochs(second), strict=True):
        assert ours.losses == pytest.approx(theirs.losses, rel=tolerance)
    ours, theirs = first.result(), second.result()
    assert ours.test == pytest.approx(theirs.test, rel=10 * tolerance)
    assert dict(ours.thermodynamics) == pytest.approx(dict(theirs.thermodynamics), rel=tolerance)


@pytest.mark.parametrize(
    ("size", "settings"),
    [
        pytest.param(2, BY_WIDTH | {"deploy": True, "refit": True}, id="width"),
        pytest.param(3, NOISY | {"entropy": "nll", "epochs": 2}, id="width-paper"),
        pytest.param(3, EXACT | {"hidden": 2, "epochs": 1}, id="too-narrow"),
        pytest.param(2, BY_ROWS | {"hidden": 16, "refit": True}, id="gram"),
        pytest.param(3, BY_ROWS | {"hidden": 16, "monitor_users": 2}, id="three"),
        pytest.param(2, BY_ROWS | {"hidden": 32, "batch_size": 15, "epochs": 1}, id="no-gram"),
        pytest.param(2, TABLE | {"model": "lightgcn"}, id="triples"),
        pytest.param(2, TABLE | NOISELESS | {"model": "hdrm"}, id="summed-loss"),
        pytest.param(2, {"model": "ease"}, id="closed-form"),
    ],
)
def test_with_the_same_noise_several_processes_make_the_same_run(
    size, settings, launch, alone, folder
):
    group, expected = launch(*train(settings), world_size=size), alone(settings)
    group.finish()
    assert_same_run(folder, expected, tolerance=2e-4)
    for home in group.homes[1:]:
        assert {path.name: path.read_text() for path in home.iterdir()} == {
            "stdout": "",
            "stderr": "",
        }


@pytest.mark.parametrize("size", [2, 3])
def test_shards_of_the_width_have_the_whole_loss_gradients_and_scores(size, launch):
    launch(target=check_all, world_size=size).finish()


def test_order_features_and_the_ranker_are_deployed_from_shards(launch, folder, cli, tmp_path):
    timed_shop.orders().to_csv(orders := tmp_path / "orders.csv", index=False)
    items = timed_shop.write_catalogue(tmp_path / "items.csv")
    command = ["train", orders, "--items", items, "--deploy", "--epochs=2", "--device=cpu"]
    command += ["--set=hidden=9", "--set=dropout=0", "--out"]
    group, expected = launch(*command, "run"), RunFolder(tmp_path / "alone")
    cli(*command, expected.path)
    group.finish()
    ours, theirs = (load_file(run.weight_files("deploy")[1]) for run in (folder, expected))
    assert {"order.weight", "features.branch.token_weight"} < ours.keys()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3)
    assert folder.result().ranked
    recall = expected.result().test["recall@20"]
    assert folder.result().test["recall@20"] == pytest.approx(recall, rel=0.05)


def test_a_run_moves_between_one_process_and_several(launch, alone, folder, cli):
    settings = NOISY | {"entropy": "nll", "epochs": 3}
    said = launch(*train(settings | {"epochs": 1})).finish().said()[0]
    assert "each with its columns of the tables" in said
    cli("resume", folder.path, "--epochs", 2)
    launch("resume", "run", "--epochs", 3, world_size=3).finish()
    expected = alone(settings)
    assert_same_run(folder, expected, tolerance=2e-4)
    ours, theirs = (Recommender.load(run.path).recommend("shopper-1") for run in (folder, expected))
    assert [each.item for each in ours] == [each.item for each in theirs]


def test_under_torchrun_it_is_as_accurate_as_one_process(alone, tmp_path):
    settings = NOISY | {"epochs": 10, "hidden": 64, "learning_rate": 0.01, "temperature": 1}
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--standalone", "--local-addr", "127.0.0.1", "-m", "tvdiff_pyg"]
    command = [*torchrun, *train(settings, tmp_path / "run"), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert done.stderr.count("epoch 1/10") == 1
    assert result["test"]["recall@20"] > 2 * result["popularity"]["recall@20"]
    expected = alone(settings).result().test["recall@20"]
    assert result["test"]["recall@20"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [NOISY | {"ranker": True, "ranker_users": 150}, {"model": "diffrec", "hidden": 8}],
    ids=["tvdiff", "buffers"],
)
def test_resuming_gives_the_unbroken_run(settings, launch, folder):
    launch(*train(settings | {"epochs": 3}, "unbroken")).finish()
    launch(*train(settings | {"epochs": 2})).finish()
    launch("resume", "run", "--epochs", 3).finish()
    assert_same_run(folder, RunFolder(folder.path.with_name("unbroken")), tolerance=0)


def test_every_way_to_stop_ends_all_processes_quietly(launch, folder):
    stops = [
        lambda _: folder.request_stop(),
        lambda group: os.kill(group.processes[0].pid, signal.SIGINT),
        lambda group: os.kill(group.processes[1].pid, signal.SIGTERM),
    ]
    for turn, stop in enumerate(stops):
        goal = len(epochs(folder)) + 1
        group = launch("resume", "run") if turn else launch(*train(ENDLESS))
        group.wait_for(lambda goal=goal: len(epochs(folder)) > goal)
        stop(group)
        assert group.exit_codes() == [130, 130]
        assert folder.status().state == "stopped"
        assert "Stopped. Continue with" in group.said()[0]
        assert group.said()[1].strip() == ""


@pytest.mark.parametrize(("victim", "state"), [(1, "failed"), (0, "dead")])
def test_a_killed_process_is_reported_once_and_the_run_resumes(victim, state, launch, folder, cli):
    group = launch(*train(ENDLESS), world_size=3)
    group.wait_for(lambda: len(epochs(folder)) > 1)
    group.processes[victim].kill()
    assert sorted(group.exit_codes()) == [-signal.SIGKILL, 1, 1]
    said = "".join(group.said())
    assert said.count("Error: Lost contact") == 1 and "Traceback" not in said
    assert folder.status().state == state
    cap = len(epochs(folder)) + 1
    cli("resume", folder.path, "--epochs", cap)
    assert [event.epoch for event in epochs(folder)] == list(range(1, cap + 1))
    launch("resume", "run").finish()


@pytest.mark.parametrize(
    ("settings", "message", "started"),
    [
        ({"model": "sgcl"}, "cannot be divided among processes", False),
        ({"hiden": 3}, "hiden", False),
        (NOISY | {"learning_rate": 1e6}, "Training diverged", True),
    ],
)
def test_an_expected_failure_is_one_message(settings, message, started, launch, folder):
    group = launch(*train(settings))
    assert group.exit_codes() == [1, 1]
    first, second = group.said()
    assert first.count("Error:") == 1 and message in first and second == ""
    assert folder.path.exists() == started


@pytest.mark.cuda
def test_on_gpus_several_processes_make_the_same_run_or_name_the_missing_gpu(launch, alone, folder):
    settings = EXACT | {"hidden": 16, "device": "cuda", "tf32": False}
    group = launch(*train(settings))
    if torch.cuda.device_count() > 1:
        group.finish()
        assert_same_run(folder, alone(settings), tolerance=1e-3)
    else:
        assert group.exit_codes() == [1, 1]
        assert "Process 1: device=cuda:1" in group.said()[0]
