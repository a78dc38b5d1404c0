"""Saying why a run's file cannot be read, and what to do about it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tvdiff_pyg.errors import RunError

REMEDY = "Restore it from a copy of the run, or train again into a new folder."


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
