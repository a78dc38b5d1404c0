"""One run on the processes that ``torchrun`` starts.

Rank 0 does all that a lone process would: it reads the data, holds the lock, writes and reports.
The other ranks are sent the run, and only compute.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import torch
from torch import distributed
from torch.distributed import PrefixStore, Store, rendezvous  # type: ignore[attr-defined]

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.training.parallel.group import LostPeerError, ProcessGroup
from tvdiff_pyg.training.parallel.handoff import receive_run
from tvdiff_pyg.training.protocol import run_protocol

# A process that ends is missed at once. This is for a host that falls silent, and it must outlast
# what rank 0 does alone: loading the data, and a closed-form fit.
_TIMEOUT = timedelta(hours=1)
_OUTCOME_SECONDS = 5
# Keys in torchrun's store, which outlives the processes.
_CAUSE, _OUTCOME = "cause", "outcome"


def run_data_parallel(command: Callable[[], None]) -> bool:
    """Call ``command`` on rank 0, while the other ranks share the run that it starts.

    Only one process raises an expected failure. The others return False.
    """
    with process_group() as (group, store):
        if group.rank == 0:
            _run_main(command, store)
        elif not _run_worker(group, store):
            _abort()
            return False
    return True


@contextmanager
def process_group() -> Iterator[tuple[ProcessGroup, Store]]:
    """Meet the other processes, and be the current shard until the group is destroyed."""
    shared, rank, world_size = next(rendezvous("env://"))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = PrefixStore(f"tvdiff-pyg/{attempt}", shared)
    with_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if with_gpus else "gloo"
    with _without_stdout():
        distributed.init_process_group(
            backend, timeout=_TIMEOUT, store=store, rank=rank, world_size=world_size
        )

    def explain_loss() -> str:
        return _read(store, _CAUSE) or (
            "Lost contact with another process of this run: it was killed, or its host is out of "
            "reach. Any checkpoint is intact: continue with `tvdiff-pyg resume`."
        )

    group = ProcessGroup(rank, world_size, explain_loss)
    try:
        with group.as_current():
            yield group, store
    except BaseException:
        _abort()
        raise
    finally:
        distributed.destroy_process_group()


def _run_main(command: Callable[[], None], store: Store) -> None:
    outcome = "failed"
    try:
        command()
        outcome = "done"
    finally:
        with suppress(RuntimeError):
            store.set(_OUTCOME, outcome)


def _run_worker(group: ProcessGroup, store: Store) -> bool:
    """Whether the run ended well."""
    try:
        config, data = receive_run(group)
        with explaining_memory_errors(data.train.device):
            run_protocol(config, data, emit=lambda _: None)
    except LostPeerError:
        # Rank 1 reports the loss if rank 0 has gone without a word.
        is_deputy = group.rank == 1
        outcome = _read(store, _OUTCOME, _OUTCOME_SECONDS if is_deputy else 0)
        if is_deputy and outcome is None:
            raise
        return outcome == "done"
    except TVDiffError as error:
        store.set(_CAUSE, f"Process {group.rank}: {error}")
        return False
    return True


def _abort() -> None:
    """Drop unfinished collectives. NCCL's orderly shutdown would wait for a peer that is gone."""
    if world := distributed.group.WORLD:
        world.abort()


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
