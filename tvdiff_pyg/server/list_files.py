"""The allow and deny files of ``serve``, as they change."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tvdiff_pyg.errors import DataError, TVDiffError
from tvdiff_pyg.server import limits
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Vocabulary

_LINE_ENDS = (b"\n", b"\r")


class ListFile:
    """The last good content of a file of items.

    A file may be half written, so it replaces the list only once it has stopped changing. What a
    deny file adds holds at once, since that is safe whatever follows.

    Attributes:
        refusal: Why the file is not the list that is in use, if it is not.
    """

    def __init__(
        self, path: Path, denies: bool, items: Vocabulary, report: Callable[[str], None]
    ) -> None:
        self._path, self.denies, self._report = path.expanduser(), denies, report
        self._seen = self._taken = self._look()
        self._seen_at = time.monotonic()
        self.ids = self._read(items)
        self.refusal: str | None = None

    def check(self, items: Vocabulary) -> bool:
        """Say whether the list has changed."""
        before, state = self.ids, self._look()
        if state != self._seen:
            self._seen, self._seen_at = state, time.monotonic()
            with suppress(TVDiffError, OSError):
                self.ids = before | self._read(items) if self.denies else before
        # A shell empties a file as soon as the command that is to fill it starts.
        patience = limits.EMPTY_FILE_SECONDS if state and not state[0] else limits.SETTLE_SECONDS
        if state != self._taken and time.monotonic() - self._seen_at >= patience:
            self._taken = state
            try:
                ids = self._read(items)
                self._require_whole(ids, items)
            except (TVDiffError, OSError) as error:
                self.refusal = str(error)
                self._report(f"Keeping the last good list. {error}")
            else:
                if self._look() == state:
                    self.ids, self.refusal = ids, None
        return self.ids != before

    def _read(self, items: Vocabulary) -> dict[str, None]:
        from tvdiff_pyg.datasets.files.id_lists import read_items

        return dict.fromkeys(read_items(self._path, items.ids, "utf-8"))

    def _require_whole(self, ids: dict[str, None], items: Vocabulary) -> None:
        with collecting_notes([]):
            known = [id_ in items.rows for id_ in items.spell(list(ids))]
        if not any(known) and (ids or not self.denies):
            raise DataError(f"{self._path} names no item of this run.")
        if ids and not known[-1] and not self._path.read_bytes().rstrip(b"\0").endswith(_LINE_ENDS):
            raise DataError(f"{self._path} seems cut short. If it is whole, end its last line.")

    def _look(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return ()


def restrict(run: ServedRun, files: list[ListFile], report: Callable[[str], None]) -> None:
    """Keep the run's lists within what the files leave."""
    ids, notes = {file.denies: list(file.ids) for file in files}, list[str]()
    with collecting_notes(notes):
        run.permit(run.items.mask(ids.get(False), ids.get(True)))
    for note in notes:
        report(note)
