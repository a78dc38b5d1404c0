"""Telling that a run's file is damaged, and saying what to do about it."""

import errno
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from tvdiff_pyg.errors import RunError

REMEDY = "Restore it from a copy of the run, or train again into a new folder."


def checksum(path: Path) -> str:
    """XXH3 keeps up with the disk. It guards against accidents, not against forgery."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@contextmanager
def reading(path: Path, *signs_of_damage: type[Exception], remedy: str = REMEDY) -> Iterator[None]:
    """Turn a failure to read or parse ``path`` into a :class:`RunError`."""
    failures: tuple[type[Exception], ...] = (OSError, ValueError, TypeError, *signs_of_damage)
    try:
        yield
    except PermissionError:
        raise RunError(f"This account may not read {path}. Ask its owner for access.") from None
    except failures as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError(str(error)) from None
        cause = getattr(error, "strerror", None) or error
        raise RunError(f"{path} is missing or damaged ({cause}). {remedy}".rstrip()) from None
