"""The child process that trains one job."""

import _thread
import signal
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Self

import torch
from numpy.typing import NDArray

from tvdiff_pyg.errors import SettingsError, TVDiffError
from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.options import spelling_flags
from tvdiff_pyg.runs import Event, Started
from tvdiff_pyg.runs.manifest import DataSummary, Ids
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.settings.models import model_table
from tvdiff_pyg.settings.plugins import load_plugin
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.session import resume, train_plan


@dataclass(frozen=True)
class SplitArrays:
    """The split as NumPy arrays: tensors are sent by shared memory, which containers limit."""

    ids: Ids
    arrays: dict[str, NDArray[Any]]
    about: DataSummary

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.data.ids, plan.data.arrays(), plan.data.summary(plan.dropped))

    def plan(self, config: RunConfig, device: str) -> Plan:
        data = RunData.from_arrays(self.ids, self.arrays, self.about, resolve_device(device))
        return Plan(config, data, self.about.dropped, notes=[])


@dataclass(frozen=True)
class WorkerOptions:
    """What a child is told, besides its job."""

    workers: int
    keep_weights: bool
    spell_flags: bool
    """Whether messages name command-line flags, as they do in the parent."""
    plugins: list[str]


def worker_main(
    job: Job, split: SplitArrays, options: WorkerOptions, errors: Connection, stop: Connection
) -> None:
    """The child process's entry point.

    Args:
        errors: Takes the reason, if the job fails.
        stop: The job stops when this pipe's other end is closed, or the parent dies.
    """
    # Ctrl-C reaches the whole process group. The parent passes it on, once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _interrupt_once)
    torch.set_num_threads(max(1, torch.get_num_threads() // options.workers))
    try:
        threading.Thread(target=_interrupt_when_closed, args=(stop,), daemon=True).start()
        with spelling_flags(options.spell_flags):
            _load_model(job.config.model, options.plugins)
            run_job(job, split, options.workers > 1, options.keep_weights)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        errors.send(failure_reason(error))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def failure_reason(error: Exception) -> str:
    return (str(error) if isinstance(error, TVDiffError) else repr(error))[:1000]


def _load_model(name: str, plugins: list[str]) -> None:
    for plugin in plugins:
        load_plugin(plugin)
    if name not in model_table():
        raise SettingsError(
            f"The model {name!r} is registered where a child process cannot find it. Register it "
            "at the top level of a .py file, and import that file."
        )


def _interrupt_once(*_: object) -> None:
    """A scheduler may signal the parent too, whose stop must not interrupt the first one."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _interrupt_when_closed(stop: Connection) -> None:
    wait([stop])
    _thread.interrupt_main(signal.SIGTERM)


def run_job(job: Job, split: SplitArrays, shared: bool, keep_weights: bool) -> None:
    """Train or resume the job."""
    folder, device = job.folder, job.config.training.device

    def mark(event: Event) -> None:
        if shared and isinstance(event, Started):
            job.shared_marker.touch()

    with job.counting_cpu_time():
        if job.has_progress:
            resume(job.path, device=device, on_event=mark)
        else:
            job.shared_marker.unlink(missing_ok=True)
            train_plan(split.plan(job.config, device), job.path, mark)
    if not keep_weights:
        folder.remove_weights()
