"""Runs each job in a child process, so that its peak memory and any crash are its own."""

import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Sequence
from importlib.metadata import version
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.options import spells_flags
from tvdiff_pyg.settings.plugins import loaded_plugins

if TYPE_CHECKING:
    from tvdiff_pyg.experiments.jobs.worker import SplitArrays

Log = Callable[[str], None]

_GRACE_SECONDS = 10


def can_fork(torch_version: str) -> bool:
    """Whether jobs may be forked from a server that has imported torch, and so start at once.

    With a CUDA build, the imports alone wake the driver, and a forked child then cannot use it.
    """
    return sys.platform != "win32" and torch_version.endswith("+cpu")


_FORKS = can_fork(version("torch"))
_CONTEXT: Any = multiprocessing.get_context("forkserver" if _FORKS else "spawn")


class _Child(NamedTuple):
    job: Job
    process: BaseProcess
    errors: Connection
    stop: Connection
    started: float


def start_forkserver() -> None:
    """Start the server without waiting, so that it imports torch while the caller does too."""
    if _FORKS:
        from multiprocessing import forkserver

        _CONTEXT.set_forkserver_preload(["tvdiff_pyg.experiments.jobs.preload"])
        forkserver.ensure_running()


def run_jobs(
    jobs: Sequence[Job],
    split: "SplitArrays",
    request: ExperimentRequest,
    deadline: float | None,
    log: Log,
) -> dict[str, str]:
    """Run the jobs in order until the deadline. Returns the reason for each failure, by job."""
    waiting, running, failures = deque(jobs), dict[int, _Child](), {}
    workers, ended = min(request.workers, len(jobs)), 0
    try:
        while waiting or running:
            left = None if deadline is None else deadline - monotonic()
            if left is not None and left <= 0:
                log("The budget is spent. The same command continues from here.")
                break
            if waiting and len(running) < workers:
                child = _start(waiting.popleft(), split, workers, request.keep_weights)
                running[child.process.sentinel] = child
                log(f"Started {child.job.name}")
                continue
            ready = wait(list(running), left)
            for child in [running.pop(key) for key in list(running) if key in ready]:
                ended += 1
                outcome = f"took {monotonic() - child.started:,.1f} s"
                if reason := _failure(child):
                    failures[child.job.name] = reason
                    outcome = f"failed: {reason}"
                log(f"[{ended}/{len(jobs)}] {child.job.name} {outcome}")
    except KeyboardInterrupt:
        log("Stopped. The same command continues from here.")
        raise
    finally:
        _stop(list(running.values()))
    return failures


def _start(job: Job, split: "SplitArrays", workers: int, keep_weights: bool) -> _Child:
    from tvdiff_pyg.experiments.jobs.worker import WorkerOptions, worker_main

    start_forkserver()
    options = WorkerOptions(workers, keep_weights, spells_flags(), loaded_plugins())
    errors, child_errors = _CONTEXT.Pipe(duplex=False)
    child_stop, stop = _CONTEXT.Pipe(duplex=False)
    with child_errors, child_stop:
        arguments = (job, split, options, child_errors, child_stop)
        process = _CONTEXT.Process(target=worker_main, args=arguments, daemon=True)
        process.start()
    return _Child(job, process, errors, stop, monotonic())


def _failure(child: _Child) -> str | None:
    child.process.join()
    with child.errors, child.stop:
        try:
            return str(child.errors.recv())
        except EOFError:
            code = child.process.exitcode
    if child.job.is_measured:
        return None
    if code == 0:
        return "It was stopped."
    return f"Its process died with exit code {code}, perhaps for lack of memory."


def _stop(children: Sequence[_Child]) -> None:
    """Ask through a pipe, since on Windows ``terminate()`` gives a job no chance to clean up."""
    for child in children:
        child.stop.close()
    deadline = monotonic() + _GRACE_SECONDS
    for child in children:
        child.process.join(max(0, deadline - monotonic()))
        child.process.kill()
        child.process.join()
        child.errors.close()
