"""How long a list is, what may be on it, and the ranking that follows from that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any, Self

import torch
from torch import Tensor

from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.evaluation.ranking import NO_ITEM, top_k
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.catalogue import Column
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Ids
from tvdiff_pyg.sparse import SparseMatrix

Ranked = list[tuple[int, float]]
Where = Mapping[str, Ids]
"""Columns of the catalogue, each with the value or the values that an item may have."""
MaxPer = Mapping[str, int]
"""Columns of the catalogue, each with the most items of a list that may share a value."""

_OFFERS_PER_PLACE = 4


class Rules:
    """One list's length and filters. They are checked at once."""

    def __init__(
        self,
        run: ServedRun,
        k: int,
        allow: Ids | None = None,
        deny: Ids | None = None,
        include_seen: bool = False,
        exclude_seen: bool = False,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> None:
        self.k = checked_length(k)
        self.hides_seen = hides_seen(run, include_seen, exclude_seen)
        self._excluded = _excluded_mask(run, allow, deny, _by_column(run, where, "where"))
        self.caps = {
            column: checked_length(most, f"The limit for column {column.name!r}")
            for column, most in _by_column(run, max_per, "max_per")
        }
        self._own_allowed: list[int] | None = None
        self._own_denied: list[int] | None = None

    def narrowed(self, allowed: list[int] | None, denied: list[int] | None) -> Self:
        """These rules, with one user's own lists of item rows."""
        if allowed is None and denied is None:
            return self
        rules = copy(self)
        rules._own_allowed, rules._own_denied = allowed, denied
        return rules

    def mask(self, scores: Tensor) -> None:
        """Score what is filtered out of one row as minus infinity."""
        if self._excluded is not None:
            scores.masked_fill_(self._excluded, -torch.inf)
        if self._own_allowed is not None:
            kept = scores[self._own_allowed]
            scores.fill_(-torch.inf)[self._own_allowed] = kept
        if self._own_denied:
            scores[self._own_denied] = -torch.inf

    @property
    def filters(self) -> bool:
        return any(f is not None for f in (self._excluded, self._own_allowed, self._own_denied))

    def why_empty(self) -> str:
        return "every item is already seen" + " or not allowed" * self.filters


def rank(scores: Tensor, seen: SparseMatrix, rules: Sequence[Rules]) -> list[Ranked]:
    """Each row's best items under its own rules, with their scores, which are overwritten."""
    hidden = torch.tensor([own.hides_seen for own in rules], device=scores.device)[seen.row]
    scores[seen.row[hidden], seen.col[hidden]] = -torch.inf
    for row, own in enumerate(rules):
        if own.filters:
            own.mask(scores[row])
    best = best_of(scores, max(own.k for own in rules))
    return [
        _capped(scores[row], own) if own.caps else best[row][: own.k]
        for row, own in enumerate(rules)
    ]


def best_of(scores: Tensor, k: int) -> list[Ranked]:
    """Each row's best ``k`` columns with their scores, leaving out those at minus infinity."""
    best = top_k(scores, k)
    return [
        [place for place in zip(items, values, strict=True) if place[0] != NO_ITEM]
        for items, values in zip(best.items.tolist(), best.scores.tolist(), strict=True)
    ]


def checked_length(k: int, name: str = "k") -> int:
    if not isinstance(k, Integral) or int(k) < 1:
        raise SettingsError(f"{name} must be a whole number from 1; got {k!r}.")
    return int(k)


def hides_seen(run: ServedRun, include_seen: bool, exclude_seen: bool) -> bool:
    """Unless a request says, only a run that was trained for repeats offers what a user has."""
    if include_seen and exclude_seen:
        raise SettingsError(
            f"Give {option('include_seen', True)} or {option('exclude_seen', True)}, not both."
        )
    return exclude_seen or not (include_seen or run.repeats)


def _capped(scores: Tensor, rules: Rules) -> Ranked:
    """Go down one row's ranking, and pass over each item that has a value which is used up."""
    ranked: Ranked = []
    counts: Counter[tuple[Column, str]] = Counter()
    while offers := best_of(scores.unsqueeze(0), _OFFERS_PER_PLACE * rules.k)[0]:
        for item, score in offers:
            values = {(column, value) for column in rules.caps for value in column.values[item]}
            if all(counts[column, value] < rules.caps[column] for column, value in values):
                counts.update(values)
                ranked.append((item, score))
            if len(ranked) == rules.k:
                return ranked
        scores[[item for item, _ in offers]] = -torch.inf
        for (column, value), count in counts.items():
            if count == rules.caps[column]:
                scores[column.items_by_value[value]] = -torch.inf
    return ranked


def _by_column(
    run: ServedRun, given: Mapping[str, Any] | None, keyword: str
) -> list[tuple[Column, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise SettingsError(f"{keyword}= takes a dict by column name; got {given!r:.80}.")
    return [(run.catalogue.column(name), value) for name, value in (given or {}).items()]


def _excluded_mask(
    run: ServedRun, allow: Ids | None, deny: Ids | None, where: Sequence[tuple[Column, Ids]]
) -> Tensor | None:
    if allow is None and deny is None and not where:
        return None
    excluded = torch.full((len(run.items.ids),), allow is not None, device=run.device)
    if allow is not None:
        allowed = run.items.known_rows(allow, "the allow list")
        if not allowed:
            raise ServingError("The allow list has no known item, so nothing could be listed.")
        excluded[allowed] = False
    if deny is not None:
        excluded[run.items.known_rows(deny, "the deny list")] = True
    for column, values in where:
        lacking = torch.ones_like(excluded)
        lacking[column.items_with(values)] = False
        excluded |= lacking
    return excluded
