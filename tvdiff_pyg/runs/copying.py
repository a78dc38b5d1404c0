"""Copying a run folder."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs.atomic import PARTIAL_SUFFIX, is_leftover
from tvdiff_pyg.runs.folder import RunFolder


def copy_run(
    run: RunFolder, target: Path, complete: Callable[[RunFolder], None] | None = None
) -> None:
    """The copy appears whole or not at all, and never takes the place of anything.

    ``complete`` may change it before it appears.
    """
    run.manifest()  # It may have been moved since it was loaded.
    target = target.resolve()
    if target == run.path and not complete:
        return
    if target.is_relative_to(run.path):
        raise RunError(f"{target} is inside the run's own folder. Choose another path.")
    _require_vacant(target)
    if run.is_live():
        raise RunError(f"{run.path} is being trained. Stop it or wait for it, then save it.")

    def transient(folder: str, names: list[str]) -> list[str]:
        files = (Path(folder, name) for name in names)
        return [f.name for f in files if f in (run.lock_file, run.stop_file) or is_leftover(f)]

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(PARTIAL_SUFFIX, dir=target.parent) as staging:
            copy = shutil.copytree(run.path, Path(staging, "run"), ignore=transient)
            if complete:
                complete(RunFolder(copy))
            with suppress(FileNotFoundError):
                target.rmdir()
            copy.rename(target)
    except OSError as error:
        _require_vacant(target)  # Another save may have come first.
        raise RunError(f"Cannot save to {target}: {error}") from None


def _require_vacant(target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise RunError(f"{target} already exists and is not empty. Choose another path.") from None
