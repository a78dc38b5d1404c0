"""Optuna's journal file, opened so that a search can continue after its process was killed."""

import json
import os
from pathlib import Path

from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage


class _SystemLock(JournalFileOpenLock):
    """A lock that the system frees when its holder dies. Optuna's own would stay locked."""

    def __init__(self, journal: Path) -> None:
        self.file_lock = FileLock(f"{journal}.lock")

    def acquire(self) -> bool:
        self.file_lock.acquire()
        return True

    def release(self) -> None:
        self.file_lock.release()


def open_trial_storage(journal: Path) -> JournalStorage:
    """Open or create the journal, cutting it off at a line that was only half written."""
    lock = _SystemLock(journal)
    with lock.file_lock:
        if journal.exists():
            os.truncate(journal, _length_of_whole_lines(journal.read_bytes()))
    return JournalStorage(JournalFileBackend(str(journal), lock))


def _length_of_whole_lines(content: bytes) -> int:
    length = 0
    for line in content.split(b"\n")[:-1]:
        try:
            json.loads(line)
        except ValueError:  # A half line, to which a later line was appended.
            break
        length += len(line) + 1
    return length
