"""The event log: an append-only JSON Lines file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from tvdiff_pyg.runs.events import EVENT, Event

_TAIL_BYTES = 16_384


class EventLog:
    """One writer appends whole lines; any number of readers skip a line that is not yet whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def size(self) -> int:
        """The log's length in bytes."""
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    def append(self, event: Event) -> None:
        with self.path.open("ab") as file:
            file.write(event.model_dump_json().encode() + b"\n")

    def cut(self, size: int) -> None:
        """Forget what was logged after a checkpoint."""
        if self.size() > size:
            os.truncate(self.path, size)

    def read(self) -> list[Event]:
        return self.read_from(0)[0]

    def read_from(self, offset: int) -> tuple[list[Event], int]:
        """The whole lines from a byte offset on, and the offset that follows them."""
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                data = file.read()
        except FileNotFoundError:
            return [], offset
        whole = data[: data.rfind(b"\n") + 1]
        return _parse(whole.splitlines()), offset + len(whole)

    def tail(self) -> list[Event]:
        """The latest events, from the last epoch's at least, however long the log."""
        size, end = _TAIL_BYTES, self.size()
        while True:
            events = self.read_from(max(0, end - size))[0]
            if size >= end or any(event.type == "epoch" for event in events):
                return events
            size *= 8


def _parse(lines: Iterable[bytes]) -> list[Event]:
    events = []
    for line in lines:
        # A line torn by a full disk, or entered midway, must not hide the rest.
        with suppress(ValidationError):
            events.append(EVENT.validate_json(line))
    return events
