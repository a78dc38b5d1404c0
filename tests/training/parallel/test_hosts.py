"""The default model under the real torchrun, across a network."""

import subprocess
import time
from contextlib import ExitStack

import pytest
from pyarrow import parquet

from tests.training.parallel.hosts import two_hosts
from tvdiff_pyg.runs import RunFolder

pytestmark = pytest.mark.slow

TRAIN = ("train", "demo", "--device=cpu", "--hidden=16", "--epochs=12", "--patience=12", "--out")
# Far more than is promised, since this guards against a hang and measures nothing.
PATIENCE = 240


@pytest.fixture
def hosts(tmp_path):
    with ExitStack() as stack:
        try:
            made = stack.enter_context(two_hosts(tmp_path))
        except (FileNotFoundError, subprocess.CalledProcessError):
            pytest.skip("needs iproute2, and the right to make network namespaces")
        yield made


def exit_codes(agents):
    return [agent.wait(PATIENCE) for agent in agents]


def test_a_lost_host_is_reported_and_the_resumed_run_is_that_of_one_host(
    hosts, launch, cli, tmp_path
):
    run, agents = RunFolder(tmp_path / "run"), hosts.torchrun(*TRAIN, "run")
    while not run.last_file.exists():
        assert [agent.poll() for agent in agents] == [None, None], hosts.said()
        time.sleep(0.01)
    hosts.set_cable("down")
    one_host = launch(*TRAIN, tmp_path / "unbroken")

    assert exit_codes(agents) == [1, 1], hosts.said()
    for said in hosts.said():
        assert said.count("Error: Lost contact with another process") == 1, said
    assert run.status().state == "failed"

    hosts.set_cable("up")
    assert exit_codes(hosts.torchrun("resume", "run")) == [0, 0], hosts.said()
    one_host.finish()
    ours, theirs = run.result(), RunFolder(tmp_path / "unbroken").result()
    assert ours.ranked
    assert (ours.test, ours.validation) == (theirs.test, theirs.validation)

    every = ("recommend", "--all", "--output")
    assert exit_codes(hosts.torchrun(*every, "lists", "run")) == [0, 0], hosts.said()
    cli(*every, tmp_path / "alone.parquet", tmp_path / "unbroken")
    parts, alone = (
        parquet.read_table(tmp_path / name).sort_by([("user", "ascending"), ("rank", "ascending")])
        for name in ("lists", "alone.parquet")
    )
    assert parts.equals(alone)
