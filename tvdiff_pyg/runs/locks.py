"""Telling whether a lock is held, with no right to write its file."""

import errno
import sys
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        # Shared, so that two onlookers do not take each other for the holder.
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def is_locked(path: Path) -> bool:
    """Whether a ``filelock.FileLock`` holds this file. That class can only ask by writing it."""
    try:
        file = path.open("rb")
    except OSError:
        return False
    with file:
        try:
            _try_lock(file.fileno())
        except OSError as error:
            # On a file system without locks (ENOSYS), the file exists only while it is held.
            return error.errno in (errno.EAGAIN, errno.EACCES, errno.ENOSYS)
    return False
