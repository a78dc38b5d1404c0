"""Showing users' text, and counts."""

import re
import unicodedata
from collections.abc import Sequence

_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f"  # Controls, such as a colour code's escape.
    r"\u2028\u2029"  # Line and paragraph separators.
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # Controls of the direction of writing.
    r"\ud800-\udfff]"  # Lone surrogates, which cannot be encoded.
)
_WHOLE_NUMBER = re.compile(r"(-?\d+)(\.0)?")


def plain(text: str) -> str:
    """Spell out the characters that would make a terminal act, or break or reorder a line."""
    return _UNSAFE.sub(lambda match: repr(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clean(text: str) -> str:
    """An id or a title as it is kept: without surrounding spaces, and in normal form C."""
    return unicodedata.normalize("NFC", text.strip())


def quoted(text: str) -> str:
    """A user's text, fit for a one-line message."""
    return repr(text if len(text) <= 80 else text[:80] + "…")


def listed(texts: Sequence[str], most: int = 30) -> str:
    return ", ".join(map(quoted, texts[:most])) + (", …" if len(texts) > most else "")


def other_spelling(id_: str) -> str:
    """17850 for 17850.0, and the reverse: pandas writes a column with gaps as floats."""
    number = _WHOLE_NUMBER.fullmatch(id_)
    if number is None:
        return id_
    return number[1] if number[2] else f"{id_}.0"
