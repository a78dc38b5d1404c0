"""The folder of a run that is made from another, which is only read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import Note, RunFolder
from tvdiff_pyg.runs.events import Update
from tvdiff_pyg.runs.manifest import Parent
from tvdiff_pyg.training.checks import is_update, require_no_weights, require_vacant
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.protocol import Hooks, Outcome
from tvdiff_pyg.training.session import run_logged, set_up, writing
from tvdiff_pyg.training.trainer import Observer


@dataclass(frozen=True)
class Successor:
    """If writing it is cut short at any moment, the same call then succeeds."""

    folder: RunFolder
    parent: Parent

    @classmethod
    def of(cls, old: RunFolder, out: str | Path) -> Self:
        """An earlier attempt from the same run may be in the way, and nothing else."""
        manifest, folder = old.manifest(), RunFolder(out)
        if folder.path.resolve().is_relative_to(old.path):
            raise RunError(
                f"A run never changes in place. Give {option('out')} a folder outside {old.path}."
            )
        fingerprint = manifest.data.fingerprint
        new = cls(
            folder, Parent(path=str(old.path), created=manifest.created, fingerprint=fingerprint)
        )
        if not new._is_attempted() or folder.is_live():
            require_vacant(folder)
        return new

    def write(
        self,
        plan: Plan,
        added: Update | None,
        work: Callable[[Observer, Hooks], Outcome],
        on_event: Observer | None,
        notes: Sequence[str],
    ) -> RunFolder:
        """``added`` is what the result will say that the run has gained."""
        folder = self.folder
        if self._is_done(plan, added):
            if on_event:
                on_event(Note(message=f"{folder.path} already holds this update."))
            return folder
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
            with folder.locked():
                if folder.result_file.exists() or not self._is_attempted():
                    require_no_weights(folder)
                folder.remove_weights()  # An attempt's, while run.json still says what they are.
                set_up(folder, plan, self.parent)
                run_logged(folder, plan.config, work, on_event, notes)
        return folder

    def _is_attempted(self) -> bool:
        return is_update(self.folder) and self.folder.manifest().parent == self.parent

    def _is_done(self, plan: Plan, added: Update | None) -> bool:
        """Whether an attempt was finished, such as one that was killed just before its exit."""
        folder = self.folder
        if not (self._is_attempted() and (result := folder.result())):
            return False
        same_rows = folder.manifest().data.fingerprint == plan.data.summary({}).fingerprint
        if not (same_rows and result.update == added and folder.ids() == plan.data.ids):
            require_no_weights(folder)
        return True
