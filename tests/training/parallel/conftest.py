"""Ranks started as torchrun starts them, but forked, so that torch is imported only once."""

import multiprocessing
import socket
import time
from dataclasses import dataclass

import pytest
from torch.distributed import TCPStore

from tests.training.parallel.process import run_rank

PATIENCE = 120


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    name = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", name)


@dataclass
class Launch:
    """Each process works in a home of its own, as on hosts that share no files."""

    processes: list
    homes: list
    store: TCPStore

    def exit_codes(self):
        for process in self.processes:
            process.join(PATIENCE)
        return [process.exitcode for process in self.processes]

    def finish(self):
        assert set(self.exit_codes()) == {0}, self.said()
        return self

    def said(self, stream="stderr"):
        return [(home / stream).read_text() for home in self.homes]

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline and self.processes[0].is_alive(), self.said()
            time.sleep(0.01)


@pytest.fixture
def launch(tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tvdiff_pyg.training", "tvdiff_pyg.cli.train", "torch._dynamo"])
    started = []

    def start(*arguments, world_size=2, target=None, per_host=None):
        per_host = per_host or world_size
        store = TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": store.port, "WORLD_SIZE": world_size}
        shared |= {"TORCHELASTIC_RUN_ID": "test", "TORCHELASTIC_USE_AGENT_STORE": True}
        group = Launch([], [tmp_path / f"host{rank}" for rank in range(world_size)], store)
        for rank, home in enumerate(group.homes):
            home.mkdir(exist_ok=True)
            (temporary := tmp_path / f"temporary{rank // per_host}").mkdir(exist_ok=True)
            own = shared | {"RANK": rank, "LOCAL_RANK": rank % per_host, "TMPDIR": temporary}
            environment = {name: str(value) for name, value in own.items()}
            job = (target, [str(part) for part in arguments], environment, home)
            group.processes.append(context.Process(target=run_rank, args=job))
            group.processes[-1].start()
        started.extend(group.processes)
        return group

    yield start
    for process in started:
        process.kill()
        process.join()
