"""``forget``: a new run that holds nothing of some users."""

from collections.abc import Iterable
from functools import partial
from itertools import compress
from pathlib import Path

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.runs import Result, RunFolder
from tvdiff_pyg.storage.trained import TrainedRun
from tvdiff_pyg.text import clean, counted, listed, other_spelling
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.protocol import Hooks, Outcome
from tvdiff_pyg.training.trainer import Observer
from tvdiff_pyg.training.updating.checks import require_finished
from tvdiff_pyg.training.updating.removal import without
from tvdiff_pyg.training.updating.successor import Successor


def forget(
    run: str | Path,
    users: Iterable[str],
    out: str | Path,
    device: str | None = None,
    on_event: Observer | None = None,
) -> RunFolder:
    """Write a new run without these users' ids, rows and weights, and return its folder.

    Args:
        run: A finished run's folder, which does not change.
        users: Their ids. Those that the run lacks are passed over, unless it lacks them all.
        out: The new run's folder.
        device: By default that of the old run.
        on_event: Called with each event, after it is logged. None of them names a user.
    """
    old = RunFolder(Path(run).resolve())
    require_finished(old)
    successor, manifest = Successor.of(old, out), old.manifest()
    parent = TrainedRun.load(old.path, device or manifest.config.training.device)
    waiting = parent.data.waiting
    known = {*parent.data.ids.users, *(waiting.user_ids if waiting else ())}
    asked = [*dict.fromkeys(map(clean, users))]
    found = [{id_, other_spelling(id_)} & known for id_ in asked]
    if not (gone := {id_ for spellings in found for id_ in spellings}):
        example = f", such as {listed(asked, 3)}" * bool(asked)
        raise DataError(f"{old.path} has none of the users to forget{example}. Check the ids.")

    if (guests := parent.data.train_rows.guests) is not None:
        # A guest with no row left stood for an order that has since joined its customer's.
        gone.update(compress(parent.data.ids.users, guests & ~parent.data.all_rows.log.used()[0]))
    trained, result = without(parent, users=gone), old.finished_result()
    rows = len(parent.data.all_rows.log) - len(trained.data.all_rows.log)
    notes = [f"Forgetting {counted(sum(map(bool, found)), 'user')} and {counted(rows, 'row')}"]
    if unknown := found.count(set()):
        notes.append(f"Warning: the run has no user for {counted(unknown, 'id')}.")
    training = parent.config.training.model_copy(
        update={"device": device or parent.config.training.device, "tensorboard": False}
    )
    config = parent.config.model_copy(update={"training": training})
    plan = Plan(config, trained.data, manifest.data.dropped, notes)
    return successor.write(plan, result.update, partial(_save, trained, result), on_event, notes)


def _save(trained: TrainedRun, result: Result, _: Observer, hooks: Hooks) -> Outcome:
    """The result holds only means and counts over all users, so it is kept."""
    hooks.checkpoints[trained.phase].save_fitted(trained.model.state_dict())
    return Outcome(result, per_user={}, served=trained.served)
