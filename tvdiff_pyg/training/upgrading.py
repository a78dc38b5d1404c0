"""Saving a run of an older format in the current one."""

from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking.stored import save_index
from tvdiff_pyg.runs import FORMAT_VERSION, RunFolder
from tvdiff_pyg.runs.copying import copy_run
from tvdiff_pyg.storage.tensors import save_tensors
from tvdiff_pyg.storage.trained import TrainedRun


def upgrade(run: str | Path, out: str | Path) -> RunFolder:
    """Copy a finished run, with the index that opening it would build each time.

    A ranked run's ranker is learnt again, so its test figures are measured again too.
    """
    old, target = RunFolder(Path(run).expanduser().resolve()), Path(out).expanduser()
    manifest, result = old.manifest(), old.result()
    if result is None:
        raise RunError(f"{old.path} is not finished. Resuming it also brings it up to date.")
    if manifest.format == FORMAT_VERSION:
        raise RunError(f"{old.path} is already of format {FORMAT_VERSION}.")

    def complete(copy: RunFolder) -> None:
        trained = TrainedRun.load(old.path, "cpu")
        figures: dict[str, Any] = {}
        if trained.served:
            save_index(copy, *trained.served)
        if result.ranked and manifest.data.test_pairs and not manifest.parent:
            judged = TrainedRun.load(old.path, "cpu", judged=True) if result.deployed else trained
            figures, per_user, *_ = judged.measure()
            per_user |= judged.thermodynamics()._asdict()
            save_tensors(copy.users_file, {name: v.float() for name, v in per_user.items()})
        copy.finish(result.model_copy(update=figures))

    copy_run(old, target, complete)
    return RunFolder(target)
