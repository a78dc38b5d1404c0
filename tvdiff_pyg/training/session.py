"""Starting and resuming runs: the folder, its lock, and its last word."""

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError, SettingsError, TVDiffError
from tvdiff_pyg.hardware import describe_device, explaining_memory_errors, resolve_device
from tvdiff_pyg.nn.team import current_team
from tvdiff_pyg.runs import (
    Event,
    Failed,
    Finished,
    Manifest,
    Note,
    RunFolder,
    Started,
    Stopped,
)
from tvdiff_pyg.runs.atomic import PARTIAL_SUFFIX, write_text
from tvdiff_pyg.runs.folder import reserve_run_path
from tvdiff_pyg.settings import RunConfig, TrainingSettings, model_info
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.distributed import send_run
from tvdiff_pyg.training.plan import Plan, make_plan
from tvdiff_pyg.training.protocol import conduct
from tvdiff_pyg.training.sharing import require_divisible
from tvdiff_pyg.training.tensorboard import TensorBoardMirror
from tvdiff_pyg.training.trainer import Observer
from tvdiff_pyg.version import __version__


def train(
    source: Any,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_event: Observer | None = None,
) -> RunFolder:
    """Train a model to its end, and return its run folder.

    Args:
        source: A benchmark's name, ``demo``, a file, or data in memory.
        settings: ``model``, ``preset``, and any data, training or model setting, by name.
        out: The run folder. By default a new one under ``runs/``.
        on_event: Called with each event, after it is logged.
    """
    if out is not None:
        _require_vacant(RunFolder(out))
    return train_plan(make_plan(source, settings), out, on_event)


def train_plan(
    plan: Plan, out: str | Path | None = None, on_event: Observer | None = None
) -> RunFolder:
    """:func:`train`, for data that is already loaded."""
    config = plan.config
    require_divisible(config)
    with _writing(out or "runs"):
        folder = RunFolder(out or reserve_run_path("runs", config.source, config.model))
        _require_vacant(folder)
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.locked():
            _require_no_weights(folder)
            folder.manifest_file.unlink(missing_ok=True)
            folder.log.cut(0)
            plan.data.save(folder)
            versions = {name: version(name) for name in ("torch", "torch-geometric")}
            versions |= {"tvdiff-pyg": __version__, "python": platform.python_version()}
            summary = plan.data.summary(plan.dropped)
            _save_manifest(folder, Manifest(config=config, data=summary, versions=versions))
            _conduct(folder, config, plan.data, on_event, _opening_notes(plan), resumed=False)
    return folder


def resume(
    path: str | Path,
    epochs: int | None = None,
    device: str | None = None,
    on_event: Observer | None = None,
) -> RunFolder:
    """Continue a run from its last checkpoint. A finished run is returned as it is.

    Args:
        path: The run folder.
        epochs: A new cap. It reopens a run that hit the old one, and discards its refit.
        device: Another device than the run began on.
        on_event: Called with each event, after it is logged.
    """
    folder = RunFolder(path)
    manifest = folder.manifest()
    changes = {name: v for name, v in (("epochs", epochs), ("device", device)) if v is not None}
    training = TrainingSettings.parse(manifest.config.training.model_dump() | changes)
    recapped = training.epochs != manifest.config.training.epochs
    if folder.result() and not recapped:
        return folder
    config = manifest.config.model_copy(update={"training": training})
    require_divisible(config)
    with _writing(folder.path), folder.locked():
        data = RunData.load(folder, resolve_device(training.device))
        trained, refitted = Checkpoints(folder, "train"), Checkpoints(folder, "refit")
        if recapped:
            _require_reopenable(folder, config, trained)
            folder.result_file.unlink(missing_ok=True)
            folder.users_file.unlink(missing_ok=True)
            refitted.discard()
        _save_manifest(folder, manifest.model_copy(update={"config": config}))
        trained.recover()
        refitted.recover()
        state = refitted.state() or trained.state()
        folder.log.cut(state.log_size if state else 0)
        _conduct(folder, config, data, on_event, notes=(), resumed=True)
    return folder


def _conduct(
    folder: RunFolder,
    config: RunConfig,
    data: RunData,
    on_event: Observer | None,
    notes: Sequence[str],
    resumed: bool,
) -> None:
    """Run under the lock, and leave a last word in the log however it ends."""

    observers = [folder.log.append, *([on_event] if on_event else [])]
    if config.training.tensorboard:
        observers.append(TensorBoardMirror(folder))

    def emit(event: Event) -> None:
        for observe in observers:
            observe(event)

    device = data.train.device
    try:
        with _writing(folder.path), explaining_memory_errors(device):
            where = {"device": describe_device(device), "folder": str(folder.path)}
            emit(Started(pid=os.getpid(), resumed=resumed, **where))
            for note in notes:
                emit(Note(message=note))
            if (processes := current_team().size) > 1:
                emit(Note(message=f"Sharing the work among {processes} processes"))
            send_run(config, data)
            result = conduct(config, data, emit, folder)
            write_text(folder.result_file, result.model_dump_json(indent=2))
    except BaseException as error:
        reason = str(error) if isinstance(error, TVDiffError) else repr(error)
        with suppress(OSError):
            emit(Stopped() if isinstance(error, KeyboardInterrupt) else Failed(reason=reason))
        raise
    folder.refit_last_file.unlink(missing_ok=True)
    emit(Finished(result=result))


def _opening_notes(plan: Plan) -> list[str]:
    data = plan.data
    users, items = data.train.shape
    notes = [
        *plan.notes,
        *(f"Dropped {rows:,} rows: {reason}" for reason, rows in plan.dropped.items()),
        f"{users:,} users, {items:,} items; {data.train.nnz:,} training, "
        f"{data.validation.nnz:,} validation and {data.test.nnz:,} test pairs",
    ]
    info = model_info(plan.config.model)
    if not info.serves_baskets:
        notes.append(f"{info.title} serves only the users it is trained on, not new baskets")
    if plan.config.training.protocol == "paper":
        notes.append("Paper protocol: the epoch is chosen on the test pairs, which flatters them")
    return notes


def _require_vacant(folder: RunFolder) -> None:
    """Refuse a folder that holds anything but the leavings of a run that never saved weights."""
    if not folder.path.exists():
        return
    if folder.is_live():
        raise RunError(f"{folder.path} is being trained by another process. Choose another --out.")
    _require_no_weights(folder)
    ours = {folder.manifest_file, folder.ids_file, folder.pairs_file, folder.log.path}
    ours |= {folder.lock_file, folder.stop_file}
    if not folder.path.is_dir() or not (
        folder.exists()
        or all(f in ours or f.suffix in (".log", PARTIAL_SUFFIX) for f in folder.path.iterdir())
    ):
        raise RunError(f"{folder.path} already exists and is not empty. Choose another --out.")


def _require_no_weights(folder: RunFolder) -> None:
    if folder.result_file.exists():
        raise RunError(f"{folder.path} holds a finished run. Choose another --out, or delete it.")
    if folder.last_file.exists() or folder.best_file.exists():
        raise RunError(
            f"{folder.path} holds an unfinished run. Continue it with `tvdiff-pyg resume`, or "
            "choose another --out."
        )


def _require_reopenable(folder: RunFolder, config: RunConfig, trained: Checkpoints) -> None:
    if model_info(config.model).closed_form:
        raise SettingsError(f"{config.model} has a closed form, so it has no epochs to add.")
    state, result, training = trained.state(), folder.result(), config.training
    if state is None:
        return
    if training.epochs < state.epoch:
        raise SettingsError(f"epochs={training.epochs}, but {state.epoch} are already trained.")
    if result and result.stopped_early:
        raise RunError(
            f"{folder.path} stopped early, at epoch {state.epoch}, so a higher cap changes "
            "nothing. Train a new run with more patience."
        )


def _save_manifest(folder: RunFolder, manifest: Manifest) -> None:
    write_text(folder.manifest_file, manifest.model_dump_json(indent=2))


@contextmanager
def _writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write to {path}: {error}. Any checkpoint there is intact: free some space or "
            "fix the permissions, then use `tvdiff-pyg resume`."
        ) from None
