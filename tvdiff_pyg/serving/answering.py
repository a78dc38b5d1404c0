"""The questions that a :class:`Recommender` answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.serving.audience import best_users
from tvdiff_pyg.serving.baskets import Weights
from tvdiff_pyg.serving.explain import leave_one_out, signal_effects
from tvdiff_pyg.serving.lists import is_per_user, recommendations, rules_of_each
from tvdiff_pyg.serving.pairs import Pairs
from tvdiff_pyg.serving.queries import Policy, basket_queries, recent_queries, user_queries
from tvdiff_pyg.serving.records import (
    Item,
    Neighbor,
    Reason,
    Recommendation,
    ScoredPair,
    SignalEffect,
    SimilarPair,
)
from tvdiff_pyg.serving.rules import MaxPer, Rules, Where, hides_seen
from tvdiff_pyg.serving.scoring import score_pairs
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.similar import similar_items, similar_to_each
from tvdiff_pyg.serving.vocabulary import Id, Ids

_Row = TypeVar("_Row")


class Answering:
    """What :class:`Recommender` does with a run once it has one."""

    def recommend(
        self,
        users: Ids,
        k: int = 10,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        include_seen: bool = False,
        unknown: Policy = "error",
        exclude_seen: bool = False,
        allow_pairs: Pairs | None = None,
        deny_pairs: Pairs | None = None,
        recent: Ids | None = None,
        weights: Weights | None = None,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> list[Recommendation]:
        """The best ``k`` items for one user, or for each of several in turn.

        Args:
            users: One id or several.
            k: The length of a list. It is shorter only when the items run out.
            allow: List only these items. A dict of users' lists is read as ``allow_pairs``.
            deny: Never list these items. A dict of users' lists is read as ``deny_pairs``.
            include_seen: Also list the items that the user already has, as a run trained with
                ``repeats`` does by default.
            unknown: What an unknown user gets: an ``error``, a ``skip``, the items by
                ``popularity``, or the ``trend``, which is the model's list for an empty history.
            exclude_seen: Leave out what the user has, even in a run trained with ``repeats``.
            allow_pairs: Limit each user that these (user, item) pairs name to their own items.
            deny_pairs: Never list these items to these users.
            recent: What the one user has had since the run was trained, the latest last.
            weights: How much each of ``recent`` counts, in a run trained with weights.
            where: List only items with these values in the catalogue, such as
                ``{"genre": ["Drama", "Crime"]}``. An item needs one value of each column.
            max_per: The most items that may share a value, such as ``{"brand": 2}``.
        """
        if recent is None and weights is not None:
            raise SettingsError("weights= is for the items of recent=, and there are none.")
        with self._serving() as run:
            allow, allow_pairs = _shared_and_own(run, allow, allow_pairs, "allow")
            deny, deny_pairs = _shared_and_own(run, deny, deny_pairs, "deny")
            rules = Rules(run, k, allow, deny, include_seen, exclude_seen, where, max_per)
            if recent is None:
                queries = user_queries(run, "" if users is None else users, unknown)
            else:
                queries = recent_queries(run, users, recent, weights, unknown)
            each = rules_of_each(run, queries, rules, allow_pairs, deny_pairs)
            return list(recommendations(run, queries, each))

    def stream(
        self,
        users: Ids | None = None,
        k: int = 10,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        include_seen: bool = False,
        unknown: Policy = "error",
        exclude_seen: bool = False,
        allow_pairs: Pairs | None = None,
        deny_pairs: Pairs | None = None,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> Iterator[Recommendation]:
        """:meth:`recommend` in constant memory, by default for every user."""
        with self._serving() as run:
            allow, allow_pairs = _shared_and_own(run, allow, allow_pairs, "allow")
            deny, deny_pairs = _shared_and_own(run, deny, deny_pairs, "deny")
            rules = Rules(run, k, allow, deny, include_seen, exclude_seen, where, max_per)
            queries = user_queries(run, users, unknown)
            each = rules_of_each(run, queries, rules, allow_pairs, deny_pairs)
        return _scored_later(run, recommendations(run, queries, each))

    def recommend_basket(
        self,
        items: Ids,
        k: int = 10,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        include_seen: bool = False,
        unknown: Policy = "error",
        exclude_seen: bool = False,
        weights: Weights | None = None,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> list[Recommendation]:
        """:meth:`recommend` for a new user who has these items, the latest last.

        A run trained with weights reads them from ``weights``, or from a dict of the items. Unknown
        items are ignored with a warning. ``unknown`` applies when the model was trained on none of
        the items.
        """
        with self._serving() as run:
            rules = Rules(run, k, allow, deny, include_seen, exclude_seen, where, max_per)
            queries = basket_queries(run, items, weights, unknown)
            return list(recommendations(run, queries, [rules] * len(queries)))

    def score(self, pairs: Pairs, *, unknown: Policy = "error") -> list[ScoredPair]:
        """The score of each (user, item) pair, in the pairs' order.

        Args:
            pairs: A list of pairs, a DataFrame of them, or a dict of each user's items.
            unknown: As in :meth:`recommend`. Any policy but ``error`` skips an unknown item.
        """
        with self._serving() as run:
            return score_pairs(run, pairs, unknown)

    def audience(
        self, items: Ids, k: int = 10, *, include_seen: bool = False, exclude_seen: bool = False
    ) -> list[Recommendation]:
        """The ``k`` users who score an item highest, for one item or each of several in turn.

        Every user is scored, once for all the items.
        """
        with self._serving() as run:
            return best_users(run, items, k, hides_seen(run, include_seen, exclude_seen))

    def similar(
        self,
        item: Id,
        k: int = 10,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> list[Neighbor]:
        """The ``k`` items that are most like this one."""
        with self._serving() as run:
            rules = Rules(run, k, allow, deny, exclude_seen=True, where=where, max_per=max_per)
            return similar_items(run, item, rules)

    def similar_all(
        self,
        k: int = 10,
        *,
        allow: Ids | None = None,
        deny: Ids | None = None,
        where: Where | None = None,
        max_per: MaxPer | None = None,
    ) -> Iterator[SimilarPair]:
        """:meth:`similar` for every item in turn, in constant memory."""
        with self._serving() as run:
            rules = Rules(run, k, allow, deny, exclude_seen=True, where=where, max_per=max_per)
            return _scored_later(run, similar_to_each(run, rules))

    def explain(self, user: Id, item: Id | None = None, k: int = 10) -> list[Reason]:
        """The ``k`` items of the user's history whose absence would most lower the item's score.

        By default the item is the user's first recommendation.
        """
        with self._serving() as run:
            return leave_one_out(run, user, item, k)

    def explain_signals(self, user: Id, item: Id | None = None) -> list[SignalEffect]:
        """How much each of the ranker's signals raises the item's score, the largest first."""
        with self._serving() as run:
            return signal_effects(run, user, item)

    @property
    def has_ranker(self) -> bool:
        """Whether a ranker weighs signals for this run, so that :meth:`explain_signals` works."""
        return self._run.has_ranker

    def history(self, user: Id) -> list[Item]:
        """The items that the user is known to have, in the catalogue's order."""
        with self._serving() as run:
            rows = run.history_of(run.users.row(user)).col.tolist()
        return [Item(run.items.ids[row], run.titles[row]) for row in rows]

    @property
    def _run(self) -> ServedRun:
        raise NotImplementedError

    @contextmanager
    def _serving(self) -> Iterator[ServedRun]:
        run = self._run
        with explaining_memory_errors(run.device, training=False):
            yield run


def _shared_and_own(
    run: ServedRun, items: Ids | None, pairs: Pairs | None, name: str
) -> tuple[Ids | None, Pairs | None]:
    if not is_per_user(run, items):
        return items, pairs
    if pairs is not None:
        raise SettingsError(f"Give each user's items as {name}= or as {name}_pairs=, not as both.")
    return None, cast("Pairs", items)


def _scored_later(run: ServedRun, rows: Iterator[_Row]) -> Iterator[_Row]:
    with explaining_memory_errors(run.device, training=False):
        yield from rows
