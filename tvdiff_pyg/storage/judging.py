"""Measuring a stored run, or lists that were made elsewhere, on the run's test pairs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.evaluation.final import measure_test
from tvdiff_pyg.evaluation.metrics import CUTOFFS, sample_users
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import Result, RunFolder
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import TrainedRun


def evaluate_run(
    path: str | Path,
    cutoffs: Sequence[int] = (),
    device: str = "auto",
    lists: str | Path | None = None,
    trec: str | Path | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> Result:
    """A run's result, with the test figures measured afresh at 10, 20 and ``cutoffs``.

    Args:
        lists: A file of lists, to measure in place of the run's own.
        trec: A folder for the lists and the test pairs, as TREC files.
        warn: Takes each note on the file's lists.
    """
    from tvdiff_pyg.evaluation import exchange  # It loads the reader.

    folder, cutoffs = RunFolder(path), sorted({*CUTOFFS, *cutoffs})
    manifest = folder.manifest()
    if manifest.parent:
        if lists or trec or cutoffs != [*CUTOFFS]:
            raise RunError(
                f"{folder.path} is an update. It has its parent's figures on the new rows, at 10 "
                "and 20, and cannot be measured again, since it has learnt every row."
            )
        return folder.finished_result()
    if manifest.data.test_pairs == 0:
        raise RunError(
            f"{folder.path} has no test pairs. Train with {option('split', 'random')}, or give a "
            f"file of test pairs with {option('test')}."
        )
    config = manifest.config
    result = Result(
        model=config.model, protocol=config.training.protocol, best_epoch=None, refitted=False
    )
    if lists:
        data, file = RunData.load(folder), Path(lists).expanduser()
        count = config.training.test_users or manifest.data.users
        users = sample_users(data.test, count, config.data.split_seed)
        given, notes = exchange.read_lists(file, data.ids, data.test_window, users, cutoffs[-1])
        for note in notes:
            warn(note)
        found = measure_test(given, data.test_window, data.validation_window, cutoffs, users)
        result = result.model_copy(update={"model": file.name})
    else:
        trained = TrainedRun.load(path, device, judged=True)
        if finished := folder.result():
            result = finished
        elif state := Checkpoints(folder, "train").state():
            result = result.model_copy(update={"best_epoch": state.best_epoch})
        with explaining_memory_errors(trained.model.device, training=False):
            found = trained.measure(cutoffs)
    if trec and found.lists:
        exchange.write_trec(Path(trec).expanduser(), found.lists, folder.ids())
    return result.model_copy(update=found.figures)
