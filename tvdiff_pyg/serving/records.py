"""What serving returns. A list of any of these records makes a pandas DataFrame."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Source = Literal["model", "popularity", "trend"]
"""What scored a list: the model from a history, the items' counts, or the model from no history."""

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@dataclass(frozen=True, slots=True)
class Item:
    """An item of a user's history. A title that is not known is empty."""

    item: str
    title: str


@dataclass(frozen=True, slots=True)
class Recommendation:
    """One place in a list, from rank 1. A basket's ``user`` is None."""

    user: str | None
    rank: int
    item: str
    score: float
    title: str
    source: Source


@dataclass(frozen=True, slots=True)
class ScoredPair:
    """The score that an item has in a user's list."""

    user: str
    item: str
    score: float
    title: str
    source: Source


@dataclass(frozen=True, slots=True)
class Neighbor:
    """An item that resembles the one that was asked about."""

    rank: int
    item: str
    score: float
    title: str


@dataclass(frozen=True, slots=True)
class SimilarPair:
    """A :class:`Neighbor` of the item ``similar_to``."""

    similar_to: str
    rank: int
    item: str
    score: float
    title: str


@dataclass(frozen=True, slots=True)
class Companion:
    """An item that shares this many ``orders`` with the item ``bought_with``."""

    bought_with: str
    rank: int
    item: str
    score: float
    title: str
    orders: int


@dataclass(frozen=True, slots=True)
class Reason:
    """Without the user's ``item``, the score of ``recommended`` is lower by ``effect``."""

    recommended: str
    rank: int
    item: str
    effect: float
    title: str


@dataclass(frozen=True, slots=True)
class SignalEffect:
    """Were ``signal`` to find ``recommended`` only average, its score would fall by ``effect``."""

    recommended: str
    rank: int
    signal: str
    effect: float


class ServingWarning(UserWarning):
    """A request was answered, but not quite as it was put."""


def warn(message: str) -> None:
    """Issue a :class:`ServingWarning` that points at the caller's own line."""
    if (notes := _notes.get()) is not None:
        notes.append(message)
        return
    frame, level = inspect.currentframe(), 1
    ours = f"{__package__}.", "contextlib"
    while frame and frame.f_globals.get("__name__", "").startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ServingWarning, stacklevel=level)


@contextmanager
def collecting_notes(notes: list[str]) -> Iterator[None]:
    """Append this thread's warnings to a list. ``catch_warnings`` would take every thread's."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)
