"""Files that are either whole or absent."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".partial"
SAFETENSORS_TEMPORARY = re.compile(r"\.tmp[0-9A-Za-z]{6}")

# A name may have 255 bytes and a character 4, so this leaves room for the ending.
_NAME_CHARACTERS = 56


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` once it is safely written.

    Each writer has its own, so when several write at once, one of the whole files remains.
    """
    name = f"{path.name[:_NAME_CHARACTERS]}.{secrets.token_hex(6)}{PARTIAL_SUFFIX}"
    partial = path.with_name(name)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def is_leftover(path: Path) -> bool:
    """Whether this is a temporary file, ours or safetensors', such as a killed writer leaves."""
    named_so = path.suffix == PARTIAL_SUFFIX or SAFETENSORS_TEMPORARY.fullmatch(path.name)
    return bool(named_so) and not path.is_dir()
