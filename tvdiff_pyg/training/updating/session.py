"""Writing an update's folder. The parent's is only read."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.evaluation.final import Measurement
from tvdiff_pyg.hardware import peak_gpu_memory, peak_memory
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import Note, Result, RunFolder
from tvdiff_pyg.runs.events import PHASES, Update
from tvdiff_pyg.runs.manifest import Parent
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.text import counted
from tvdiff_pyg.training.checks import (
    is_update,
    require_no_weights,
    require_trainable,
    require_vacant,
)
from tvdiff_pyg.training.protocol import Hooks, Outcome
from tvdiff_pyg.training.session import run_logged, set_up, writing
from tvdiff_pyg.training.trainer import Observer, Trainer
from tvdiff_pyg.training.updating.checks import (
    require_something_new,
    require_updatable,
    updated_config,
)
from tvdiff_pyg.training.updating.learning import default_epochs, grown_model, judge
from tvdiff_pyg.training.updating.plan import UpdatePlan, plan_update


def update(
    run: str | Path,
    source: Any,
    out: str | Path,
    settings: Mapping[str, Any] | None = None,
    on_event: Observer | None = None,
) -> RunFolder:
    """Write a new run that has also learnt the source's rows, and return its folder.

    If the call is cut short at any moment, the same call then succeeds.

    Args:
        run: A finished run's folder, which does not change.
        source: A file or data in memory. It is read as the run's own data was. With ``items``
            it may be None.
        out: The new run's folder.
        settings: ``epochs``, ``device``, ``overlap``, ``items`` for a newer catalogue, and any
            setting that says how a file is read.
        on_event: Called with each event, after it is logged.
    """
    old, new = RunFolder(Path(run).resolve()), RunFolder(out)  # A link may move meanwhile.
    given = {name: value for name, value in (settings or {}).items() if value is not None}
    require_something_new(source, given)
    require_updatable(old)
    config, manifest, result = updated_config(old, given), old.manifest(), old.finished_result()
    lineage = Parent(
        path=str(old.path), created=manifest.created, fingerprint=manifest.data.fingerprint
    )
    _require_room(new, lineage)

    parent = TrainedRun.load(old.path, config.training.device)
    plan = plan_update(config, parent.data, source, given)
    require_trainable(config, plan.data)
    if not plan.learns or model_info(config.model).closed_form:
        epochs, share = 0, 1.0
    elif "epochs" in given:
        epochs, share = int(given["epochs"]), 1.0
    elif not len(plan.added) and len(parent.model.interactions) == len(plan.past):
        epochs, share = 0, 1.0  # The old weights read the newer features as they are.
    else:
        epochs, share = default_epochs(parent, result, plan)
    (users, items), (old_users, old_items) = plan.past.shape, parent.data.train.shape
    added = Update(
        parent=lineage.path,
        rows=len(plan.added),
        seen_rows=plan.seen_rows,
        users=users - old_users,
        items=items - old_items,
        epochs=epochs,
        learning_rate_share=share,
    )
    if _is_done(new, lineage, plan, added):
        if on_event:
            on_event(Note(message=f"{new.path} already holds this update."))
        return new

    with writing(new.path):
        new.path.mkdir(parents=True, exist_ok=True)
        with new.locked():
            _clear(new, lineage)
            set_up(new, plan, lineage)
            work = partial(_learn, parent, result, plan, added)
            run_logged(new, config, work, on_event, _opening_notes(plan, added))
    return new


def _learn(
    parent: TrainedRun, old: Result, plan: UpdatePlan, added: Update, emit: Observer, hooks: Hooks
) -> Outcome:
    measured = judge(parent, plan)
    emit(Note(message=_verdict(measured)))
    model, phase, seconds = parent.model, parent.phase, 0.0
    if plan.learns:
        model, phase = grown_model(parent, plan, added.learning_rate_share), "train"
        lengths = [added.epochs] * len(model.stages())
        trainer = Trainer(
            model, plan.config.training, emit, should_stop=hooks.should_stop, refit_epochs=lengths
        )
        trainer.run()
        seconds = trainer.state.train_seconds
    hooks.checkpoints[phase].save_fitted(model.state_dict())
    result = Result(
        **old.model_dump(include={"model", "protocol", "best_epoch", "ranked", "chosen"}),
        signal_shares=old.signal_shares,
        refitted=phase == "refit",
        deployed=phase == "deploy",
        update=added,
        earlier_backtests=old.daily_backtests,
        **measured.figures,
        train_seconds=seconds,
        test_seconds=measured.seconds,
        peak_memory_bytes=peak_memory(),
        peak_gpu_memory_bytes=peak_gpu_memory(model.device),
    )
    return Outcome(result, per_user={}, ranker=parent.ranker)


def _require_room(new: RunFolder, lineage: Parent) -> None:
    """An earlier attempt at an update of the same run may be in the way, and nothing else."""
    if new.path.resolve().is_relative_to(lineage.path):
        raise RunError(
            f"A run never changes in place. Give {option('out')} a folder outside {lineage.path}."
        )
    if not _is_attempt(new, lineage) or new.is_live():
        require_vacant(new)


def _is_attempt(new: RunFolder, lineage: Parent) -> bool:
    return is_update(new) and new.manifest().parent == lineage


def _is_done(new: RunFolder, lineage: Parent, plan: UpdatePlan, added: Update) -> bool:
    """Whether an attempt was finished, such as one that was killed just before it could exit."""
    if not (_is_attempt(new, lineage) and (result := new.result())):
        return False
    same_rows = new.manifest().data.fingerprint == plan.data.summary({}).fingerprint
    if not (same_rows and result.update == added and new.ids() == plan.data.ids):
        require_no_weights(new)
    return True


def _clear(new: RunFolder, lineage: Parent) -> None:
    """Remove an unfinished attempt's weights, while its ``run.json`` still says what they are."""
    if new.result_file.exists() or not _is_attempt(new, lineage):
        require_no_weights(new)
        return
    new.ranker_file.unlink(missing_ok=True)
    for phase in PHASES:
        Checkpoints(new, phase).discard()


def _opening_notes(plan: UpdatePlan, added: Update) -> list[str]:
    notes = [
        *plan.notes,
        *(f"Dropped {counted(rows, 'row')}: {reason}" for reason, rows in plan.dropped.items()),
        f"Adding {counted(added.rows, 'row')}, {counted(added.users, 'user')} and "
        f"{counted(added.items, 'item')} to {added.parent}, which already has "
        f"{counted(added.seen_rows, 'row')} of the source",
    ]
    if plan.config.data.needs_times and not plan.past.ordered:
        notes.append(
            "The run is of format 1, which kept no times, so the new rows are learnt without "
            f"theirs. For a model that reads times, train afresh with {option('deploy', True)}."
        )
    if not plan.learns:
        notes.append("There is nothing new to learn, so the model stays as it was")
    return notes


def _verdict(measured: Measurement) -> str:
    if not (figures := measured.figures):
        return "There is no new pair on which to judge the old model"
    return (
        f"On the new rows, the old model scored NDCG@20 {figures['test']['ndcg@20']:.4f} and "
        f"recall@20 {figures['test']['recall@20']:.4f}. Popularity scored "
        f"{figures['popularity']['ndcg@20']:.4f} and {figures['popularity']['recall@20']:.4f}"
    )
