"""One command on the processes that ``torchrun`` starts.

Rank 0 does all that a lone process would, and reports. The other ranks only take their share.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

import torch
from torch import distributed
from torch.distributed import PrefixStore, Store, rendezvous  # type: ignore[attr-defined]

from tvdiff_pyg.distributed.connections import break_when_silent, open_connections
from tvdiff_pyg.distributed.group import LostPeerError, ProcessGroup
from tvdiff_pyg.distributed.host_memory import HostSharingGroup
from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.progress import Headway, listening, unheard

# This is for a process that hangs, and it must outlast what rank 0 does alone: loading the data,
# and a closed-form fit. One that ends, or whose host dies, is missed much sooner.
_TIMEOUT = timedelta(hours=1)
_OUTCOME_SECONDS = 5
# Keys in torchrun's store, which outlives the processes.
_CAUSE, _OUTCOME = "cause", "outcome"


def run_ranks(main: Callable[[], None], worker: Callable[[], None], advice: str = "") -> bool:
    """Call ``main`` on rank 0, and ``worker`` on the others.

    An expected failure is raised once, or once on each host that has lost rank 0. The other
    processes return False.

    Args:
        advice: What to do after a process is lost.
    """
    is_first = os.environ.get("RANK", "0") == "0"
    with nullcontext() if is_first else unheard(), process_group(advice) as (group, store):
        if group.rank == 0:
            _run_main(main, store)
        elif not _run_worker(worker, group, store):
            _abort()
            return False
    return True


@contextmanager
def process_group(advice: str = "") -> Iterator[tuple[ProcessGroup, Store]]:
    """Meet the other processes, and be the current shard until the group is destroyed."""
    shared, rank, world_size = next(rendezvous("env://"))
    to_the_store = open_connections()
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = PrefixStore(f"tvdiff-pyg/{attempt}", shared)
    with_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if with_gpus else "gloo"
    with _without_stdout():
        distributed.init_process_group(
            backend, timeout=_TIMEOUT, store=store, rank=rank, world_size=world_size
        )
    for connection in (connections := open_connections()):
        break_when_silent(connection)

    def explain_loss() -> str:
        return _read(store, _CAUSE) or (
            "Lost contact with another process: it was killed, or its host is out of reach. "
            + advice
        )

    def require_peers(headway: Headway) -> None:
        """A long task would otherwise learn of a loss only at its end. After it, peers may go."""
        if not (headway.is_finished or connections - to_the_store <= open_connections()):
            raise LostPeerError(explain_loss())

    group = HostSharingGroup(rank, world_size, explain_loss)
    group.local_rank = int(os.environ.get("LOCAL_RANK", "0"))
    group.local_world_size = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    try:
        with group.as_current(), listening(require_peers):
            group.barrier()  # One that failed at once would cut off those still connecting.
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


def _run_worker(worker: Callable[[], None], group: ProcessGroup, store: Store) -> bool:
    """Whether the command ended well."""
    try:
        worker()
    except LostPeerError:
        # If rank 0 has gone without a word, the first process that is left on each host says so.
        is_deputy = group.rank == 1 or group.local_rank == 0
        outcome = _read(store, _OUTCOME, _OUTCOME_SECONDS if is_deputy else 0)
        if is_deputy and outcome is None:
            raise
        return outcome == "done"
    except (TVDiffError, OSError) as error:
        with suppress(RuntimeError):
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
