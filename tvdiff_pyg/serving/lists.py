"""Top-K lists for known users, unknown users and baskets."""

from collections.abc import Iterator, Sequence
from itertools import chain
from numbers import Integral
from typing import Literal, get_args

import torch
from torch import Tensor

from tvdiff_pyg.datasets.files.table import counted, listed
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.evaluation.ranking import NO_ITEM, score_blocks, top_k
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import Recommendation, warn
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Ids, unknown_ids
from tvdiff_pyg.settings.base import unknown as unknown_name
from tvdiff_pyg.sparse import SparseMatrix

Policy = Literal["error", "skip", "popularity"]
Ranked = list[tuple[int, float]]


class ListBuilder:
    """One request's rules: how long a list is, and what may be on it."""

    def __init__(
        self,
        run: ServedRun,
        k: int,
        allow: Ids | None = None,
        deny: Ids | None = None,
        include_seen: bool = False,
    ) -> None:
        self._run, self._k, self._include_seen = run, checked_length(k), include_seen
        self._excluded = _excluded_mask(run, allow, deny)

    def rank(self, scores: Tensor, seen: SparseMatrix | None = None) -> Iterator[Ranked]:
        """Each row's best items with their scores, which are overwritten."""
        if self._excluded is not None:
            scores.masked_fill_(self._excluded, -torch.inf)
        best = top_k(scores, self._k, None if self._include_seen else seen)
        for items, values in zip(best.items.cpu(), best.scores.cpu(), strict=True):
            places = zip(items.tolist(), values.tolist(), strict=True)
            yield [(item, score) for item, score in places if item != NO_ITEM]

    def for_everyone(self, policy: Policy) -> Iterator[Recommendation]:
        _check_policy(policy)
        return self._stream(list(self._run.users.rows.items()), policy)

    def for_users(self, users: Ids, policy: Policy) -> Iterator[Recommendation]:
        """The request is checked at once; users are then scored a block at a time."""
        _check_policy(policy)
        known = self._run.users
        found = known.find(users, "the users")
        if unknown := unknown_ids(found):
            _apply_policy(policy, known.describe_unknown(unknown))
        kept = policy == "popularity"
        asked = [(id_, row) for id_, row in found.items() if kept or row is not None]
        return self._stream(asked, policy)

    def for_basket(self, items: Ids, policy: Policy) -> list[Recommendation]:
        _check_policy(policy)
        run = self._run
        run.require_baskets("serve a basket")
        rows = run.items.known_rows(items, "the basket")
        basket = run.basket_of(rows)
        if rows and (not run.personalizes or any(run.trained_items[row] for row in rows)):
            records = self._records(None, next(self.rank(run.score(basket), basket)), "model")
        else:
            _apply_policy(policy, _describe_untrained([run.items.ids[row] for row in rows]))
            if policy == "skip":
                return []
            records = self._records(None, self._popular(basket), "popularity")
        if not records:
            warn(f"Nothing is left to recommend for this basket: {self._why_empty()}.")
        return records

    def _stream(
        self, users: Sequence[tuple[str, int | None]], policy: Policy
    ) -> Iterator[Recommendation]:
        run = self._run
        # Evaluation also gives the popular items to a user with no history.
        unscored = run.cold_users if policy == "popularity" else run.users_without_history
        cold = [(user, row) for user, row in users if row in run.cold_users]
        if replaced := [user for user, row in cold if row in unscored]:
            _apply_policy("popularity", _describe_cold(replaced))
        if kept := [user for user, row in cold if row not in unscored]:
            advice = f"Their lists are arbitrary: use {option('unknown', 'popularity')}."
            warn(f"{_describe_cold(kept)} {advice}")
        scored = [row for _, row in users if row is not None and row not in unscored]
        rows = torch.tensor(scored, dtype=torch.long)
        lists = chain.from_iterable(
            self.rank(scores, history)
            for _, history, scores in score_blocks(run.scorer, run.histories, rows)
        )
        popular = self._popular() if len(rows) < len(users) else []
        empty = []
        for user, row in users:
            if row is None:
                records = self._records(user, popular, "popularity")
            elif row in unscored:
                records = self._records(user, self._popular(run.history_of(row)), "popularity")
            else:
                records = self._records(user, next(lists), "model")
            if not records:
                empty.append(user)
            yield from records
        if empty:
            who = f"{counted(len(empty), 'user')} ({listed(empty)})"
            warn(f"Nothing is left to recommend to {who}: {self._why_empty()}.")

    def _popular(self, seen: SparseMatrix | None = None) -> Ranked:
        return next(self.rank(self._run.popularity.unsqueeze(0).clone(), seen))

    def _records(
        self, user: str | None, ranked: Ranked, source: Literal["model", "popularity"]
    ) -> list[Recommendation]:
        ids, titles = self._run.items.ids, self._run.titles
        return [
            Recommendation(user, rank, ids[item], score, titles[item], source)
            for rank, (item, score) in enumerate(ranked, 1)
        ]

    def _why_empty(self) -> str:
        return "every item is already seen" + (" or not allowed" * (self._excluded is not None))


def checked_length(k: int) -> int:
    if not isinstance(k, Integral) or int(k) < 1:
        raise SettingsError(f"k must be a whole number from 1; got {k!r}.")
    return int(k)


def _excluded_mask(run: ServedRun, allow: Ids | None, deny: Ids | None) -> Tensor | None:
    if allow is None and deny is None:
        return None
    excluded = torch.full((len(run.items.ids),), allow is not None, device=run.device)
    if allow is not None:
        allowed = run.items.known_rows(allow, "the allow list")
        if not allowed:
            raise ServingError("The allow list has no known item, so nothing could be listed.")
        excluded[allowed] = False
    if deny is not None:
        excluded[run.items.known_rows(deny, "the deny list")] = True
    return excluded


def _check_policy(policy: Policy) -> None:
    if policy not in get_args(Policy):
        raise unknown_name("policy for unknown ids", str(policy), get_args(Policy))


def _apply_policy(policy: Policy, problem: str) -> None:
    if policy == "error":
        raise ServingError(
            f"{problem} To go on regardless, use {option('unknown', 'skip')} or "
            f"{option('unknown', 'popularity')}."
        )
    outcome = "Skipped" if policy == "skip" else "Listed the most popular items instead"
    warn(f"{outcome}: {problem}")


def _describe_untrained(basket: Sequence[str]) -> str:
    if not basket:
        return "The basket has no known item."
    return f"The model learnt nothing about {listed(basket)}, for want of a training pair."


def _describe_cold(users: Sequence[str]) -> str:
    who = f"{counted(len(users), 'user')} ({listed(users)})"
    return f"The model learnt nothing that bears on {who}."
