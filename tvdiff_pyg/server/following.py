"""The run that a path leads to, as a link such as ``runs/current`` moves."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.server.list_files import ListFile, restrict
from tvdiff_pyg.serving.lists import answer
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.request import Request
from tvdiff_pyg.serving.served import ServedRun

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
        lists: The allow and deny files, which hold for each run in turn.
        refusal: Why the run now at the path is not the one that is served, if it is not.
    """

    def __init__(
        self,
        path: Path,
        device: str,
        report: Callable[[str], None],
        allow: Path | None = None,
        deny: Path | None = None,
    ) -> None:
        self._path, self._device, self._report = path, device, report
        self._tried = self._served = _look(path)
        self.current = self._open(self._served.folder)
        self.refusal: str | None = None
        run, files = self.current.served, {False: allow, True: deny}
        self.lists = [ListFile(at, denies, run.items, report) for denies, at in files.items() if at]
        self._restricting = Lock()
        restrict(run, self.lists, report)

    def check_lists(self) -> None:
        """Follow the allow and deny files. This goes on while another thread loads a new run."""
        with self._restricting:
            run = self.current.served
            if sum(file.check(run.items) for file in self.lists):
                restrict(run, self.lists, self._report)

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
        opened = self._open(folder.path)
        with self._restricting:
            restrict(opened.served, self.lists, self._report)
            self.current, self._served = opened, sighting
        self._report(f"Switched to {self.current.name}")

    def _open(self, folder: Path) -> OpenRun:
        """Load a run and try it, which also computes what the first request would wait for."""
        # Where there is no link to move, the next run may be copied over this one's files.
        run = ServedRun(folder, self._device, mapped=self._path.is_symlink())
        run.users.hints = run.items.hints = False  # They would show clients other users' ids.
        with collecting_notes([]):
            list(answer(run, Request(users=[run.users.ids[0], ""], unknown="trend")))
        return OpenRun(str(folder), run)


def _look(path: Path) -> _Sighting:
    folder, files = Path(os.path.realpath(path)), set()  # Path.resolve raises on a loop of links.
    with suppress(OSError):
        for file in folder.iterdir():
            if file.suffix in _RUN_SUFFIXES:
                status = file.stat()
                files.add((file.name, status.st_size, status.st_mtime_ns))
    return _Sighting(folder, frozenset(files))
