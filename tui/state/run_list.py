"""The runs in a folder, whoever started them."""

from pathlib import Path

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import find_runs
from tvdiff_pyg.runs.folder import reserve_run_path
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.train_process import TrainRequest


class RunList:
    """Finds runs as they appear, and starts new ones beside them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._watched = path.resolve()
        self._runs: dict[Path, WatchedRun] = {}

    @property
    def runs(self) -> list[WatchedRun]:
        """Newest first."""
        return sorted(self._runs.values(), key=lambda run: run.created, reverse=True)

    @property
    def _root(self) -> Path:
        """Where new runs go: in the watched folder, or beside it if it is itself a run."""
        return self._watched.parent if self._watched in self._runs else self._watched

    def scan(self, newest: int | None = None) -> None:
        """Look for new and deleted runs, and read the states of all or of the ``newest`` few."""
        found = {folder.path for folder in find_runs(self._watched)}
        for path in found - self._runs.keys():
            self._add(path)
        for path in self._runs.keys() - found:
            if not (self._runs[path].request and path.is_dir()):
                del self._runs[path]
        # Reading a run can only move it down the list, so this settles on the truly newest.
        read: set[WatchedRun] = set()
        while unread := set(self.runs[:newest]) - read:
            for run in unread:
                run.refresh()
            read |= unread

    def refresh_active(self) -> None:
        """Read the states of the active runs only."""
        for run in self._runs.values():
            if run.active:
                run.refresh()

    def start(self, request: TrainRequest, out: Path | None = None) -> WatchedRun:
        """Train in a new folder."""
        model = str(request.values.get("model", "tvdiff"))
        try:
            path = out.resolve() if out else reserve_run_path(self._root, request.source, model)
        except OSError as error:
            raise RunError(f"Cannot make a run folder in {self._root}: {error.strerror}.") from None
        run = self._add(path)
        run.train(request)
        return run

    def _add(self, path: Path) -> WatchedRun:
        name = path.relative_to(self._root) if self._root in path.parents else path.name
        self._runs[path] = WatchedRun(path, str(name))
        return self._runs[path]
