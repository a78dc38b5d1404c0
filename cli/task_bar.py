"""Showing any long task's headway: a live bar on a terminal, and a few lines when piped."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tvdiff_pyg.cli.console import err, note
from tvdiff_pyg.progress import Headway, listening
from tvdiff_pyg.text import plain

QUIET_SECONDS = 3.0
_LINE_SHARE = 0.05


@contextmanager
def showing_tasks() -> Iterator[None]:
    bar = _Bar()
    try:
        with listening(bar.show if err.is_terminal else _Lines().show):
            yield
    finally:
        bar.close()


class _Bar:
    """It is on the screen only during a task, so it never stands among results."""

    def __init__(self) -> None:
        self._display: Any = None

    def show(self, headway: Headway) -> None:
        from rich.progress import BarColumn, Progress, TextColumn  # Most commands never need them.

        if headway.is_finished:
            self.close()
            return
        if self._display is None:
            name, words = (TextColumn(f"{{task.fields[{f}]}}", markup=False) for f in ("of", "at"))
            self._display = Progress(
                name, BarColumn(), words, console=err, transient=True, redirect_stdout=False
            )
            self._display.add_task("", total=None, of="", at="")
            self._display.start()
        fields = {"of": plain(headway.task), "at": headway.words}
        self._display.update(0, completed=headway.done, total=headway.total, **fields)

    def close(self) -> None:
        if self._display:
            self._display.stop()
        self._display = None


class _Lines:
    """At most twenty lines for a task of known length, a few seconds apart."""

    def __init__(self) -> None:
        self._last: dict[str, Headway] = {}

    def show(self, headway: Headway) -> None:
        if headway.is_finished:
            self._last.pop(headway.task, None)
            return
        last = self._last.get(headway.task, headway._replace(done=0, seconds=0))
        has_moved = not (headway.total and last.done) or headway.share - last.share >= _LINE_SHARE
        if has_moved and headway.seconds - last.seconds >= QUIET_SECONDS:
            self._last[headway.task] = headway
            note(f"{headway.task}: {headway.words}", "dim")
