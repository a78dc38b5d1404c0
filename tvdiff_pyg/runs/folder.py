"""A run folder: its files, its lock and its state."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from tvdiff_pyg.database.address import is_server, without_password
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs.atomic import SAFETENSORS_TEMPORARY, is_leftover, replacing, write_text
from tvdiff_pyg.runs.damage import REMEDY, checksum, reading
from tvdiff_pyg.runs.events import PHASES, EpochFinished, Failed, Phase, Record, Result, Stopped
from tvdiff_pyg.runs.locks import is_locked
from tvdiff_pyg.runs.log import EventLog
from tvdiff_pyg.runs.manifest import FORMAT_VERSION, Ids, Manifest
from tvdiff_pyg.version import __version__

State = Literal["running", "finished", "stopped", "failed", "dead"]
_R = TypeVar("_R", bound=Record)

# Long enough to outlast a reader that is only checking whether the lock is held.
_LOCK_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Status:
    """A run's state. ``dead`` means that its process vanished with no last word."""

    state: State
    reason: str | None = None
    last_epoch: EpochFinished | None = None


class RunFolder:
    """The one place that knows a run's file names."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.manifest_file = self.path / "run.json"
        self.ids_file = self.path / "ids.json"
        self.pairs_file = self.path / "pairs.safetensors"
        self.result_file = self.path / "result.json"
        self.users_file = self.path / "users.safetensors"
        self.last_file = self.path / "last.safetensors"
        self.best_file = self.path / "best.safetensors"
        self.refit_last_file = self.path / "refit-last.safetensors"
        self.refit_file = self.path / "refit.safetensors"
        self.deploy_last_file = self.path / "deploy-last.safetensors"
        self.deploy_file = self.path / "deploy.safetensors"
        self.ranker_file = self.path / "ranker.safetensors"
        self.index_file = self.path / "index.safetensors"
        self.lock_file = self.path / "lock"
        self.stop_file = self.path / "stop"
        self.log = EventLog(self.path / "events.jsonl")

    def weight_files(self, phase: Phase) -> tuple[Path, Path]:
        """A phase's last checkpoint, and its best weights."""
        return {
            "train": (self.last_file, self.best_file),
            "refit": (self.refit_last_file, self.refit_file),
            "deploy": (self.deploy_last_file, self.deploy_file),
        }[phase]

    def learnt_files(self) -> list[Path]:
        """All that training may leave for serving to read."""
        weights = [self.weight_files(phase)[1] for phase in PHASES]
        return [*weights, self.ranker_file, self.index_file]

    def exists(self) -> bool:
        return self.manifest_file.is_file()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise RunError(
                f"{self.path} is not a run folder: it has no run.json. "
                "Give the folder that training wrote."
            )
        with reading(self.manifest_file):
            content = dict(json.loads(self.manifest_file.read_bytes()))
            if content.get("format", 0) > FORMAT_VERSION:
                raise RunError(
                    f"{self.path} has format version {content['format']}, and this release reads "
                    f"up to {FORMAT_VERSION}. {_upgrade_advice(content)}"
                )
            return Manifest.model_validate(content)

    def ids(self) -> Ids:
        return _read(self.ids_file, Ids)

    def result(self) -> Result | None:
        """The final figures, once the run has finished."""
        return self.finished_result() if self.result_file.exists() else None

    def finished_result(self) -> Result:
        """The final figures of a run that is known to have finished."""
        return _read(self.result_file, Result)

    def finish(self, result: Result) -> None:
        """Record the files' checksums, and then the result, which makes the run a finished one."""
        served = filter(Path.exists, (self.ids_file, self.pairs_file, *self.learnt_files()))
        checksums = {file.name: checksum(file) for file in served}
        with replacing(self.result_file) as written:
            written.write_text(result.model_dump_json(indent=2), encoding="utf-8")
            checksums[self.result_file.name] = checksum(written)
            changes = {"format": FORMAT_VERSION, "checksums": checksums}
            manifest = self.manifest().model_copy(update=changes)
            write_text(self.manifest_file, manifest.model_dump_json(indent=2))

    def verify(self, *files: Path) -> None:
        """Refuse any of these files that is not the one with which the run finished."""
        recorded = self.manifest().checksums
        for file in files if recorded else ():
            with reading(file):
                if checksum(file) != recorded.get(file.name):
                    raise RunError(
                        f"{file} is damaged, or does not belong to this run: its checksum is not "
                        f"the one in {self.manifest_file.name}. {REMEDY}"
                    )

    def status(self) -> Status:
        """The run's true state, read from its lock and the end of its log."""
        # The lock is read first: a run that ends between the two reads has left its last word.
        live = self.is_live()
        events = self.log.tail()
        epoch = next((e for e in reversed(events) if isinstance(e, EpochFinished)), None)
        last = events[-1] if events else None
        if live:
            return Status("running", last_epoch=epoch)
        if self.result_file.exists():
            return Status("finished", last_epoch=epoch)
        if isinstance(last, Failed):
            return Status("failed", last.reason, epoch)
        return Status("stopped" if isinstance(last, Stopped) else "dead", last_epoch=epoch)

    def is_live(self) -> bool:
        """Whether a process is training this run. The system frees a dead process's lock."""
        return is_locked(self.lock_file)

    def request_stop(self) -> None:
        """Ask the training process to stop after its current step."""
        self.stop_file.touch()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's only writer."""
        from filelock import FileLock, Timeout  # Slow to import, and readers never need it.

        try:
            held = FileLock(self.lock_file).acquire(timeout=_LOCK_PATIENCE_SECONDS)
        except Timeout:
            raise RunError(
                f"{self.path} is being trained by another process. Stop that one or wait for it."
            ) from None
        with held:
            self.stop_file.unlink(missing_ok=True)
            yield

    def trim(self) -> int:
        """Delete a finished run's last checkpoint and optimiser state. Returns the bytes freed.

        The run can then be used in every way but one: it cannot be reopened for more epochs.
        """
        self.manifest()
        with self.locked():
            if not self.result_file.exists():
                raise RunError(f"{self.path} has not finished, so it needs its checkpoint.")
            size = self.last_file.stat().st_size if self.last_file.exists() else 0
            self.last_file.unlink(missing_ok=True)
        return size

    def remove_weights(self) -> None:
        """Delete all that was learnt. The run can still be tabulated and plotted."""
        for file in itertools.chain(*map(self.weight_files, PHASES), self.learnt_files()):
            file.unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """Delete the run's own half-written files. Only the holder of the lock may do so."""
        records = (self.manifest_file.name, self.ids_file.name, self.result_file.name)
        for file in filter(is_leftover, self.path.iterdir()):
            # Another command may be writing its output into this folder.
            ours = file.name.startswith(records) or ".safetensors." in file.name
            if ours or SAFETENSORS_TEMPORARY.fullmatch(file.name):
                file.unlink(missing_ok=True)


def find_runs(root: str | Path) -> list[RunFolder]:
    """The run at ``root``, or else the runs in the folders below it."""
    return [RunFolder(path) for path in sorted(map(Path, find_run_paths(root)))]


def find_run_paths(root: str | Path) -> list[str]:
    """The same as text and in no order, which is several times quicker to get."""

    def folders_in(folder: str | Path) -> list[str]:
        with suppress(OSError), os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir()]
        return []

    if RunFolder(root).exists():
        return [str(root)]
    below = [path for child in folders_in(root) for path in (child, *folders_in(child))]
    return [path for path in below if os.path.exists(f"{path}/run.json")]  # noqa: PTH110


def source_stem(source: str) -> str:
    """A source's name as it stands in a folder's: ``my-orders`` for ``data/my orders.csv.gz``."""
    if is_server(source):
        source = without_password(source).partition("?")[0].rpartition("@")[2]
    return re.sub(r"[^\w-]+", "-", Path(source).name.split(".")[0]).strip("-") or "data"


def reserve_run_path(root: str | Path, source: str, model: str) -> Path:
    """Make an empty folder such as ``runs/orders-tvdiff-2``, which no other process will pick."""
    stem = source_stem(source)
    path, number = Path(root) / f"{stem}-{model}", 1
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        try:
            path.mkdir()
            return path
        except FileExistsError:
            number += 1
            path = path.with_name(f"{stem}-{model}-{number}")


def _read(path: Path, record: type[_R]) -> _R:
    with reading(path):
        return record.model_validate_json(path.read_bytes())


def _upgrade_advice(manifest: dict[str, Any]) -> str:
    writer = dict(manifest.get("versions", {})).get("tvdiff-pyg", __version__)
    to = "" if writer == __version__ else f" to {writer} or later"
    return f"Upgrade tvdiff-pyg from {__version__}{to}. The run is intact."
