"""One run on the processes that ``torchrun`` starts.

The first process does all that a lone one would: it reads the data, holds the lock, writes and
reports. The others are sent the run, and only compute.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import torch
from torch import distributed
from torch.distributed import PrefixStore, Store, rendezvous  # type: ignore[attr-defined]

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.hardware import explaining_memory_errors, resolve_device
from tvdiff_pyg.nn.team import LostContactError, Team, current_team
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.protocol import conduct

# A process that ends is missed at once. This is for a host that falls silent, and it must outlast
# what the first process does alone: loading the data, and a closed-form fit.
_SILENCE = timedelta(hours=1)
_LAST_WORD_SECONDS = 5
# Keys in torchrun's store, which outlives the processes.
_CAUSE, _LAST_WORD = "cause", "last word"


def run_together(command: Callable[[], None]) -> bool:
    """Call ``command`` in the first process, while the others share the run that it starts.

    Only one process raises an expected failure. The others return False.
    """
    with joined() as (team, store):
        if team.rank > 0:
            return _follow(team, store)
        outcome = "failed"
        try:
            command()
            outcome = "done"
        finally:
            with suppress(RuntimeError):
                store.set(_LAST_WORD, outcome)
        return True


@contextmanager
def joined() -> Iterator[tuple[Team, Store]]:
    """Meet the other processes, and work as their team."""
    shared, rank, size = next(rendezvous("env://"))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = PrefixStore(f"tvdiff-pyg/{attempt}", shared)
    with_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if with_gpus else "gloo"
    with _without_stdout():
        distributed.init_process_group(
            backend, timeout=_SILENCE, store=store, rank=rank, world_size=size
        )

    def cause_of_loss() -> str:
        return _read(store, _CAUSE) or (
            "Lost contact with another process of this run: it was killed, or its host is out of "
            "reach. Any checkpoint is intact: continue with `tvdiff-pyg resume`."
        )

    team = Team(rank, size, cause_of_loss=cause_of_loss)
    try:
        with team.at_work():
            yield team, store
    finally:
        distributed.destroy_process_group()


def send_run(config: RunConfig, data: RunData) -> None:
    """Set the other processes, if there are any, to work on a run."""
    team = current_team()
    if team.size == 1:
        return
    _defer_signals(team)
    team.share_json(
        {
            "config": config.model_dump(mode="json"),
            "ids": data.ids.model_dump(mode="json", exclude={"titles"}),
            "test_is_history": data.test_is_history,
            "on_gpu": data.train.device.type == "cuda",
        }
    )
    team.share_tensors(data.pairs())
    team.total(0)  # A process with no device is missed here, before NCCL could wait for it.


def _receive_run(team: Team) -> tuple[RunConfig, RunData]:
    run, pairs = team.share_json(None), team.share_tensors({})
    _defer_signals(team)
    device = resolve_device(f"cuda:{os.environ['LOCAL_RANK']}" if run["on_gpu"] else "cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    data = RunData.from_pairs(Ids(**run["ids"]), pairs, run["test_is_history"], device)
    team.total(0)
    return RunConfig.model_validate(run["config"]), data


def _follow(team: Team, store: Store) -> bool:
    try:
        config, data = _receive_run(team)
        with explaining_memory_errors(data.train.device):
            conduct(config, data, emit=lambda _: None, folder=None)
    except LostContactError:
        # The second process speaks for the first if that one has gone without a word.
        is_deputy = team.rank == 1
        outcome = _read(store, _LAST_WORD, _LAST_WORD_SECONDS if is_deputy else 0)
        if is_deputy and outcome is None:
            raise
        return outcome == "done"
    except TVDiffError as error:
        store.set(_CAUSE, f"Process {team.rank}: {error}")
        return False
    return True


def _defer_signals(team: Team) -> None:
    """From now on a signal only asks for a stop, which all processes then make at one step."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(team, "interrupted", True))


@contextmanager
def _without_stdout() -> Iterator[None]:
    """PyTorch 2.8's gloo announces itself there, from C++, which would spoil ``--json``."""
    kept, null = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
        os.close(null)


def _read(store: Store, key: str, patience: float = 0) -> str | None:
    deadline = time.monotonic() + patience
    with suppress(RuntimeError):  # The store's host may be the one that was lost.
        while not store.check([key]) and time.monotonic() < deadline:
            time.sleep(0.05)
        if store.check([key]):
            return store.get(key).decode()
    return None
