"""Names an option in a message as its reader would type it: as a flag, or as a keyword."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_as_flags = False


@contextmanager
def spelling_flags(enabled: bool = True) -> Iterator[None]:
    """Say that this process's messages, on any thread, are read on a command line."""
    global _as_flags
    before, _as_flags = _as_flags, enabled
    try:
        yield
    finally:
        _as_flags = before


def spells_flags() -> bool:
    return _as_flags


def option(name: str, value: Any = None) -> str:
    """``--user-col id`` on the command line, and ``user_col='id'`` in Python."""
    if not _as_flags:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag}" if value is None else f"--{flag} {shlex.quote(str(value))}"
