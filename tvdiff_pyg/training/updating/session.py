"""``update``, from the old run to the new one's result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tvdiff_pyg.datasets.dropped_items import items_to_drop
from tvdiff_pyg.evaluation.final import Measurement
from tvdiff_pyg.hardware import peak_gpu_memory, peak_memory
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import Note, Result, RunFolder
from tvdiff_pyg.runs.events import Update
from tvdiff_pyg.settings import DataSettings, model_info
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.text import counted
from tvdiff_pyg.training.checks import (
    require_trainable,
)
from tvdiff_pyg.training.protocol import Hooks, Outcome
from tvdiff_pyg.training.trainer import Observer, Trainer
from tvdiff_pyg.training.updating.checks import (
    require_something_new,
    require_updatable,
    updated_config,
)
from tvdiff_pyg.training.updating.learning import default_epochs, grown_model, grown_ranker, judge
from tvdiff_pyg.training.updating.plan import UpdatePlan, plan_update
from tvdiff_pyg.training.updating.removal import without
from tvdiff_pyg.training.updating.successor import Successor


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
    old = RunFolder(Path(run).resolve())  # A link may move meanwhile.
    given = {name: value for name, value in (settings or {}).items() if value is not None}
    require_something_new(source, given)
    require_updatable(old)
    config, result = updated_config(old, given), old.finished_result()
    successor = Successor.of(old, out)

    parent = TrainedRun.load(old.path, config.training.device)
    parent, removed = _without_dropped_items(parent, config.data, given)
    plan = plan_update(config, parent.data, source, given)
    if removed:
        plan.notes.append(f"Removed {counted(removed, 'item')} from the run.")
    require_trainable(config, plan.data)
    if not plan.learns or model_info(config.model).closed_form:
        epochs, share = 0, 1.0
    elif "epochs" in given:
        epochs, share = int(given["epochs"]), 1.0
    elif not len(plan.added) and len(parent.model.interactions) == len(plan.past):
        epochs, share = 0, 1.0  # The old weights read the newer features as they are.
    else:
        epochs, share = default_epochs(parent, result, plan)
    (users, items), (old_users, old_items) = plan.past.shape, parent.data.train_rows.shape
    guests = plan.past.guests
    added = Update(
        parent=str(old.path),
        rows=len(plan.added),
        seen_rows=plan.seen_rows,
        users=users - old_users if guests is None else int((~guests[old_users:]).sum()),
        items=items - old_items,
        epochs=epochs,
        learning_rate_share=share,
    )
    work = partial(_learn, parent, result, plan, added)
    return successor.write(plan, added, work, on_event, _opening_notes(plan, added))


def _without_dropped_items(
    run: TrainedRun, settings: DataSettings, given: Mapping[str, Any]
) -> tuple[TrainedRun, int]:
    """The run with more ids on its list of those that are no items, and how many of them it had."""
    ids, waiting = run.data.ids, run.data.waiting
    named = settings.model_dump(include={"encoding", *{"drop_item", "drop_items"} & {*given}})
    known = ids.items + (waiting.item_ids if waiting else [])
    dropped = {*items_to_drop(DataSettings.parse(named), known)}
    if had := dropped.intersection(known):
        run = without(run, items=had)
    every = tuple(sorted({*dropped, *ids.inferred.dropped_items}))
    inferred = ids.inferred.model_copy(update={"dropped_items": every})
    data = replace(run.data, ids=run.data.ids.model_copy(update={"inferred": inferred}))
    return (replace(run, data=data) if dropped else run), len(had)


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
    run = replace(parent, data=plan.data)
    if plan.learns:
        model.choose(old.chosen)
        run = TrainedRun(plan.config, plan.data, model, grown_ranker(parent, plan))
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
    return Outcome(result, per_user={}, served=run.served)


def _opening_notes(plan: UpdatePlan, added: Update) -> list[str]:
    notes = [
        *plan.notes,
        *(f"Dropped {counted(rows, 'row')}: {reason}" for reason, rows in plan.dropped.items()),
        f"Adding {counted(added.rows, 'row')}, {counted(added.users, 'user')} and "
        f"{counted(added.items, 'item')} to {added.parent}",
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
