"""Starting and resuming runs. The protocol computes, and this module alone writes the folder."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError, TVDiffError
from tvdiff_pyg.hardware import describe_device, explaining_memory_errors, resolve_device
from tvdiff_pyg.progress import Headway, listening
from tvdiff_pyg.ranking.stored import save_index
from tvdiff_pyg.runs import Event, Failed, Finished, Manifest, Note, RunFolder, Started, Stopped
from tvdiff_pyg.runs.atomic import replacing, write_text
from tvdiff_pyg.runs.events import PHASES, Working
from tvdiff_pyg.runs.folder import reserve_run_path
from tvdiff_pyg.runs.manifest import Parent
from tvdiff_pyg.settings import RunConfig, TrainingSettings, model_info
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.tensors import save_tensors
from tvdiff_pyg.text import counted
from tvdiff_pyg.training.checks import (
    is_update,
    require_no_update,
    require_no_weights,
    require_resumable,
    require_set_up,
    require_trainable,
    require_vacant,
    resume_command,
)
from tvdiff_pyg.training.parallel.handoff import require_divisible, send_run
from tvdiff_pyg.training.plan import Plan, make_plan
from tvdiff_pyg.training.protocol import Hooks, Outcome, run_protocol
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
        require_vacant(RunFolder(out))
    return train_plan(make_plan(source, settings), out, on_event)


def train_plan(
    plan: Plan, out: str | Path | None = None, on_event: Observer | None = None
) -> RunFolder:
    """:func:`train`, for data that is already loaded."""
    config = plan.config
    require_divisible(config)
    require_trainable(config, plan.data)
    with writing(out or "runs"):
        folder = RunFolder(out or reserve_run_path("runs", config.source, config.model))
        require_vacant(folder)
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.locked():
            require_no_weights(folder)
            set_up(folder, plan)
            work = partial(_train, config, plan.data)
            run_logged(folder, config, work, on_event, _opening_notes(plan))
    return folder


def resume(
    path: str | Path,
    epochs: int | None = None,
    device: str | None = None,
    on_event: Observer | None = None,
    *,
    matmul_precision: str | None = None,
    compile: bool | None = None,
) -> RunFolder:
    """Continue a run from its last checkpoint. A finished run is returned as it is.

    A run that cannot be continued is refused before anything in its folder changes.

    Args:
        path: The run folder.
        epochs: A new cap. It reopens a run that hit the old one, and discards its refit.
        device: Another device than the run began on.
        on_event: Called with each event, after it is logged.
        matmul_precision: Another precision than the run began with.
        compile: Whether to compile the step from here on. By default, as the run began.
    """
    folder = RunFolder(path)
    require_set_up(folder)
    manifest = folder.manifest()
    given = {
        "epochs": epochs,
        "device": device,
        "matmul_precision": matmul_precision,
        "compile": compile,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    training = TrainingSettings.parse(manifest.config.training.model_dump() | changes)
    new_cap = training.epochs != manifest.config.training.epochs
    if folder.result() and not new_cap:
        return folder
    require_no_update(folder)
    config = manifest.config.model_copy(update={"training": training})
    require_divisible(config)
    with writing(folder.path), folder.locked():
        data = RunData.load(folder, resolve_device(training.device))
        require_resumable(folder, config, data, new_cap)
        _rewind(folder, manifest.model_copy(update={"config": config, "checksums": {}}), new_cap)
        run_logged(folder, config, partial(_train, config, data), on_event, resumed=True)
    return folder


def set_up(folder: RunFolder, plan: Plan, parent: Parent | None = None) -> None:
    """Write what a run starts from. ``run.json`` comes last, so it vouches for the rest."""
    folder.manifest_file.unlink(missing_ok=True)
    folder.remove_leftovers()
    Checkpoints(folder, "train").discard()
    folder.log.cut(0)
    plan.data.save(folder)
    versions = {name: version(name) for name in ("torch", "torch-geometric")}
    versions |= {"tvdiff-pyg": __version__, "python": platform.python_version()}
    manifest = Manifest(
        config=plan.config, data=plan.data.summary(plan.dropped), versions=versions, parent=parent
    )
    write_text(folder.manifest_file, manifest.model_dump_json(indent=2))


def _rewind(folder: RunFolder, manifest: Manifest, new_cap: bool) -> None:
    """Take the folder back to its last checkpoint."""
    phases = [Checkpoints(folder, phase) for phase in PHASES]
    folder.remove_leftovers()
    # A full disk shows before anything is removed, and the new cap never meets the old result.
    with replacing(folder.manifest_file) as written:
        written.write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        if new_cap:
            folder.result_file.unlink(missing_ok=True)
            folder.users_file.unlink(missing_ok=True)
            folder.ranker_file.unlink(missing_ok=True)
            folder.index_file.unlink(missing_ok=True)
            for later in phases[1:]:
                later.discard()
    for checkpoints in phases:
        checkpoints.recover()
    states = [state for checkpoints in phases if (state := checkpoints.state())]
    folder.log.cut(states[-1].log_size if states else 0)


def _train(config: RunConfig, data: RunData, emit: Observer, hooks: Hooks) -> Outcome:
    send_run(config, data, emit)
    return run_protocol(config, data, emit, hooks)


def run_logged(
    folder: RunFolder,
    config: RunConfig,
    work: Callable[[Observer, Hooks], Outcome],
    on_event: Observer | None,
    notes: Sequence[str] = (),
    resumed: bool = False,
) -> None:
    """Do a run's work under the lock, and leave a last word in the log however it ends."""
    observers = [folder.log.append, *([on_event] if on_event else [])]
    if config.training.tensorboard:
        observers.append(TensorBoardMirror(folder))

    def emit(event: Event) -> None:
        for observe in observers:
            observe(event)

    def report(headway: Headway) -> None:
        emit(Working(**headway._asdict()))

    hooks = Hooks(
        checkpoints={phase: Checkpoints(folder, phase) for phase in PHASES},
        should_stop=folder.stop_file.exists,
    )
    device = resolve_device(config.training.device)
    try:
        with writing(folder.path), explaining_memory_errors(device), listening(report):
            where = {"device": describe_device(device), "folder": str(folder.path)}
            emit(Started(pid=os.getpid(), resumed=resumed, **where))
            for note in notes:
                emit(Note(message=note))
            outcome = work(emit, hooks)
            _save_outcome(folder, outcome)
    except BaseException as error:
        reason = str(error) if isinstance(error, TVDiffError) else repr(error)
        with suppress(OSError):
            emit(Stopped() if isinstance(error, KeyboardInterrupt) else Failed(reason=reason))
        raise
    folder.refit_last_file.unlink(missing_ok=True)
    folder.deploy_last_file.unlink(missing_ok=True)
    emit(Finished(result=outcome.result))


def _save_outcome(folder: RunFolder, outcome: Outcome) -> None:
    if outcome.served:
        save_index(folder, *outcome.served)
    if outcome.per_user:
        save_tensors(folder.users_file, {name: v.float() for name, v in outcome.per_user.items()})
    folder.finish(outcome.result)


def _opening_notes(plan: Plan) -> list[str]:
    data = plan.data
    (users, items), guests = data.train_rows.shape, data.train_rows.guests
    pairs = len(data.validation_window.known)
    users -= 0 if guests is None else int(guests.sum())
    notes = [
        *plan.notes,
        *(f"Dropped {counted(rows, 'row')}: {reason}" for reason, rows in plan.dropped.items()),
        f"{counted(users, 'user')}, {counted(items, 'item')}; {pairs:,} training, "
        f"{data.validation.nnz:,} validation and {counted(data.test.nnz, 'test pair')}",
    ]
    if not model_info(plan.config.model).serves_baskets:
        notes.append(f"{plan.config.title} serves only the users it is trained on, not new baskets")
    if plan.config.training.protocol == "paper":
        notes.append("Paper protocol: the epoch is chosen on the test pairs, which flatters them")
    return notes


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Explain a failure to write a run folder."""
    try:
        yield
    except OSError as error:
        folder = RunFolder(path)
        if is_update(folder):
            then = "give the same update again"
        elif os.path.isfile(folder.manifest_file):  # noqa: PTH113 - Path's raises when denied.
            then = f"continue with {resume_command(folder)}. Any checkpoint there is intact"
        else:
            then = "train again. Nothing was trained yet"
        raise RunError(
            f"Cannot write to {path}: {error}. Free some space or fix the permissions, then {then}."
        ) from None
