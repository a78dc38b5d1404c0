"""The child process that trains one job."""

import signal
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self

import torch
from numpy.typing import NDArray

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.runs import Event, Started
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.session import resume, train_plan


@dataclass(frozen=True)
class SplitArrays:
    """The split as NumPy arrays: tensors are sent by shared memory, which containers limit."""

    ids: Ids
    parts: list[NDArray[Any]]
    test_is_history: bool
    dropped: dict[str, int]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        data = plan.data
        parts = [part.edge_index.numpy() for part in (data.train, data.validation, data.test)]
        return cls(data.ids, parts, data.test_is_history, plan.dropped)

    def plan(self, job: Job) -> Plan:
        device = resolve_device(job.config.training.device)
        shape = (len(self.ids.users), len(self.ids.items))
        train, validation, test = (
            SparseMatrix.from_edge_index(torch.from_numpy(pairs).to(device), shape)
            for pairs in self.parts
        )
        data = RunData(self.ids, train, validation, test, self.test_is_history)
        return Plan(job.config, data, self.dropped, notes=[])


def worker_main(
    job: Job, split: SplitArrays, workers: int, keep_weights: bool, parent: Connection
) -> None:
    """The child process's entry point. If the job fails, it sends the reason to the parent."""
    # Ctrl-C reaches the whole process group. The parent passes it on, once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    torch.set_num_threads(max(1, torch.get_num_threads() // workers))
    try:
        run_job(job, split, workers > 1, keep_weights)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        parent.send((str(error) if isinstance(error, TVDiffError) else repr(error))[:1000])


def run_job(job: Job, split: SplitArrays, shared: bool, keep_weights: bool) -> None:
    """Train or resume the job."""
    folder, device = job.folder, job.config.training.device

    def mark(event: Event) -> None:
        if shared and isinstance(event, Started):
            job.shared_marker.touch()

    if job.has_progress:
        resume(job.path, device=device, on_event=mark)
    else:
        job.shared_marker.unlink(missing_ok=True)
        train_plan(split.plan(job), job.path, mark)
    if not keep_weights:
        for file in (folder.last_file, folder.best_file, folder.refit_file):
            file.unlink(missing_ok=True)
