"""The run that a path leads to, as a link such as ``runs/current`` moves."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving.lists import ranked_lists
from tvdiff_pyg.serving.queries import Query
from tvdiff_pyg.serving.rules import Rules
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.storage.trained import TrainedRun

_RUN_SUFFIXES = (".json", ".safetensors")


class OpenRun(NamedTuple):
    """A run in memory, which no longer needs its folder."""

    name: str
    served: ServedRun


class _Sighting(NamedTuple):
    """Where a path leads, and the name, size and time of each file that a run there consists of."""

    folder: Path
    files: frozenset[tuple[str, int, int]]


class Follower:
    """Holds the latest good run that was found at a path.

    Attributes:
        current: The run to answer from. It is replaced whole, so read it once for a block.
        refusal: Why the run now at the path is not the one that is served, if it is not.
    """

    def __init__(self, path: Path, device: str, report: Callable[[str], None]) -> None:
        self._path, self._device, self._report = path, device, report
        self._tried = self._served = _look(path)
        self.current = _open(self._served.folder, device)
        self.refusal: str | None = None

    def check(self) -> bool:
        """Switch if the path leads to another run, and say whether that happened.

        A run that was refused is tried again when any of its files changes.
        """
        sighting, before = _look(self._path), self._tried
        self._tried = sighting
        if sighting == self._served:
            self.refusal = None
        if sighting in (self._served, before):
            return False
        try:
            self._switch(sighting)
        except Exception as error:  # Whatever is wrong with the new run, the old one still works.
            if self.refusal != (refusal := str(error) or repr(error)):
                self._report(f"Still serving {self.current.name}. {refusal}")
            self.refusal = refusal
            return False
        self.refusal = None
        gc.collect()  # The old run's tensors may be held by cycles.
        return True

    def _switch(self, sighting: _Sighting) -> None:
        folder = RunFolder(sighting.folder)
        if folder.exists() and folder.result() is None:
            raise RunError(f"{folder.path} is unfinished. It will be served once it is finished.")
        self.current, self._served = _open(folder.path, self._device), sighting
        self._report(f"Switched to {self.current.name}")


def _look(path: Path) -> _Sighting:
    folder, files = Path(os.path.realpath(path)), set()  # Path.resolve raises on a loop of links.
    with suppress(OSError):
        for file in folder.iterdir():
            if file.suffix in _RUN_SUFFIXES:
                status = file.stat()
                files.add((file.name, status.st_size, status.st_mtime_ns))
    return _Sighting(folder, frozenset(files))


def _open(folder: Path, device: str) -> OpenRun:
    """Load a run and try it, which also computes what the first request would wait for."""
    trained = TrainedRun.load(folder, device)
    with explaining_memory_errors(trained.model.device, training=False):
        run = ServedRun(trained, dropped={})
        run.users.hints = run.items.hints = False  # They would show clients other users' ids.
        trials = [
            Query(None, int(run.histories.degree.argmax()), "model"),
            Query(None, min(run.users_without_history, default=None), "popularity"),
            *[Query(None, None, "trend")] * run.has_trend,
        ]
        list(ranked_lists(run, trials, [Rules(run, 1)] * len(trials)))
    return OpenRun(str(folder), run)
