"""Files that are either whole or absent."""

import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

PARTIAL_SUFFIX = ".partial"
SAFETENSORS_TEMPORARY = re.compile(r"\.tmp[0-9A-Za-z]{6}")

# A name may have 255 bytes and a character 4, so this leaves room for the ending.
_NAME_CHARACTERS = 56
# Windows' "access denied" and "sharing violation", which it gives while a file is open or mapped.
_WINDOWS_IN_USE = (5, 32)
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 2, 4, 8, 15)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` once it is safely written.

    Each writer has its own, so when several write at once, one of the whole files remains.
    """
    with replacing_all([path], nullcontext()) as (partial,):
        yield partial


@contextmanager
def replacing_all(
    paths: Sequence[Path], lock: AbstractContextManager[object]
) -> Iterator[list[Path]]:
    """:func:`replacing` for files that belong together. They change places under ``lock``."""
    ending = f".{secrets.token_hex(6)}{PARTIAL_SUFFIX}"
    partials = [path.with_name(path.name[:_NAME_CHARACTERS] + ending) for path in paths]
    try:
        yield partials
        for partial in partials:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        with lock:
            for partial, path in zip(partials, paths, strict=True):
                replace(partial, path)
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)


def replace(source: Path, target: Path) -> None:
    """``Path.replace`` that waits, on Windows, for a reader to let go of the target."""
    for pause in _RETRY_SECONDS:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_IN_USE:
                raise
        time.sleep(pause)
    source.replace(target)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def is_leftover(path: Path) -> bool:
    """Whether this is a temporary file, ours or safetensors', such as a killed writer leaves."""
    named_so = path.suffix == PARTIAL_SUFFIX or SAFETENSORS_TEMPORARY.fullmatch(path.name)
    return bool(named_so) and not path.is_dir()
