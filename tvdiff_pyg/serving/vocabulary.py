"""From the ids that people ask for to row numbers."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.limits import ID_CHARACTERS
from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.request import IdOrIds
from tvdiff_pyg.text import clean, counted, listed, other_spelling, quoted

Mask = NDArray[np.bool_]

NEW = -1
"""The row of an id that the run does not have."""

# Normalising takes time that grows with the square of a run of combining marks.
_PILED_MARKS = re.compile(r"[^\w\x00-\x7f]{32}")
_HINT_NEIGHBORS = 50
_HINT_LIKENESS = 0.7


class UnknownIdError(ServingError):
    """A request is about a user or an item that the run does not have."""


class DataFilter(NamedTuple):
    """A data setting that dropped rows before training, and so may have removed ids."""

    setting: str
    value: float
    dropped_rows: int


class Vocabulary:
    """A run's users or its items.

    Attributes:
        hints: Whether the message about an unknown id shows a known one.
    """

    def __init__(self, noun: str, ids: list[str], filters: Sequence[DataFilter] = ()) -> None:
        self._filters = filters
        self.noun = noun
        self.ids = ids
        self.hints = True

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def find(self, asked: IdOrIds | None, where: str = "the request") -> dict[str, int]:
        """Each distinct id in order, as the run spells it, with its row or ``NEW``."""
        if isinstance(asked, Mapping):
            warn(
                f"Used only the keys of the dict given as {where}, as {self.noun} ids. Its values "
                "are ignored. Pass a list."
            )
        return {id_: self.rows.get(id_, NEW) for id_ in self.spell(asked)}

    def spell(self, asked: IdOrIds | None) -> list[str]:
        """Each id in order and with its repeats, as the run spells it."""
        ids = list(map(as_text, as_list(asked)))
        respelled = {
            id_: other
            for id_ in ids
            if id_ not in self.rows and (other := other_spelling(id_)) in self.rows
        }
        if respelled:
            first = " as ".join(map(quoted, next(iter(respelled.items()))))
            more = f", and {len(respelled) - 1:,} more likewise" * (len(respelled) > 1)
            warn(f"Read {self.noun} {first}, as the data spells it{more}.")
        return list(map(respelled.get, ids, ids))

    def one(self, asked: IdOrIds | None) -> str:
        """The only id, as the run spells it."""
        found = self.find(asked)
        if len(found) != 1:
            raise ServingError(f"Name one {self.noun}, not {len(found)}.")
        return next(iter(found))

    def row(self, asked: IdOrIds | None) -> int:
        """The row of one id, which must be known."""
        id_ = self.one(asked)
        if id_ not in self.rows:
            raise UnknownIdError(self.describe_unknown([id_]))
        return self.rows[id_]

    def known_rows(self, asked: IdOrIds, where: str) -> list[int]:
        """The rows of the known ids, in order and each once, with a warning about the others."""
        found = self.find(asked, where)
        self.warn_of_unknown(found, where)
        return [row for row in found.values() if row != NEW]

    def mask(self, allow: IdOrIds | None, deny: IdOrIds | None) -> Mask | None:
        """What an allow list and a deny list leave, or None if there is neither."""
        if allow is None and deny is None:
            return None
        mask = np.full(len(self.ids), allow is None)
        if allow is not None:
            if not (allowed := self.known_rows(allow, "the allow list")):
                raise ServingError("The allow list has no known item, so nothing could be listed.")
            mask[allowed] = True
        if deny is not None:
            mask[self.known_rows(deny, "the deny list")] = False
        return mask

    def mask_of(self, rows: Sequence[int] | NDArray[np.integer]) -> Mask:
        mask = np.zeros(len(self.ids), bool)
        mask[rows] = True
        return mask

    def unknown(self, ids: Iterable[str]) -> list[str]:
        """Those of the ids that the run does not have, each once."""
        return [id_ for id_ in dict.fromkeys(ids) if id_ not in self.rows]

    def warn_of_unknown(self, ids: Iterable[str], where: str) -> None:
        if unknown := self.unknown(ids):
            warn(f"Ignored in {where}: {self.describe_unknown(unknown)}")

    def describe_unknown(self, unknown: Sequence[str]) -> str:
        """Name the ids, with the nearest match to the first."""
        nearest = self._nearest(unknown[0][:ID_CHARACTERS]) if self.hints else None
        if len(unknown) > 1:
            names = f"{counted(len(unknown), f'unknown {self.noun}')}: {listed(unknown)}."
            hint = f"Is {quoted(unknown[0])} meant to be {quoted(nearest or '')}?"
        else:
            names = f"Unknown {self.noun} {quoted(unknown[0])}."
            hint = f"Did you mean {quoted(nearest or '')}?"
        if not self.hints:
            return names
        example = f"This run's {self.noun}s look like {quoted(self.ids[0])}."
        return f"{names} {hint if nearest else example}{self._describe_filters()}"

    def _describe_filters(self) -> str:
        if not self._filters:
            return ""
        drops = " and ".join(
            f"{option(setting, value)} dropped {counted(rows, 'row')}"
            for setting, value, rows in self._filters
        )
        return f" This run's {drops}, which removed any {self.noun}s that had no others."

    def _nearest(self, id_: str) -> str | None:
        # A slip leaves an id's start or its end intact, so only ids that share one are compared.
        by_form: dict[str, str] = {}
        for key, ordered in self._orders.items():
            place = bisect_left(ordered, key(id_), key=key)
            around = ordered[max(place - _HINT_NEIGHBORS, 0) : place + _HINT_NEIGHBORS]
            by_form |= {_loose(known): known for known in around}
        asked = _loose(id_)
        likeness, _, nearest = max(
            (SequenceMatcher(None, form, asked).ratio(), form.startswith(asked), known)
            for form, known in by_form.items()
        )
        return nearest if likeness >= _HINT_LIKENESS else None

    @cached_property
    def _orders(self) -> dict[Callable[[str], str], list[str]]:
        return {key: sorted(self.ids, key=key) for key in (_loose, _loose_backwards)}


def is_several(asked: Any) -> bool:
    return isinstance(asked, Iterable) and not isinstance(asked, str | bytes)


def as_list(asked: Any) -> list[Any]:
    """One value or several."""
    if hasattr(asked, "tolist"):  # A tensor's elements would print as tensor(7).
        asked = asked.tolist()
    return list(asked) if is_several(asked) else [asked]


def as_text(value: Any) -> str:
    """A value as the data's text is kept. What is too long or odd to be an id stays as it is."""
    text = "" if value is None else str(value).strip()
    if text.isascii() or len(text) > ID_CHARACTERS or _PILED_MARKS.search(text):
        return text
    return clean(text)


def _loose(id_: str) -> str:
    return id_.casefold().removesuffix(".0").lstrip("0")


def _loose_backwards(id_: str) -> str:
    return _loose(id_)[::-1]
