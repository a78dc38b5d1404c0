"""The questions that a :class:`Recommender` answers."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.audience import best_users
from tvdiff_pyg.serving.explain import explained, leave_one_out, signal_effects
from tvdiff_pyg.serving.lists import answer
from tvdiff_pyg.serving.pairs import is_per_user
from tvdiff_pyg.serving.records import (
    Companion,
    Item,
    Neighbor,
    Reason,
    Recommendation,
    ScoredPair,
    SignalEffect,
    SimilarPair,
)
from tvdiff_pyg.serving.request import Id, IdOrIds, Pairs, Policy, Request, Rules, UserRules
from tvdiff_pyg.serving.scoring import score_pairs
from tvdiff_pyg.serving.served import ServedRun


class Answering:
    """What :class:`Recommender` does with a run once it has one."""

    def recommend(
        self,
        users: IdOrIds,
        k: int = 10,
        *,
        unknown: Policy = "error",
        recent: IdOrIds | None = None,
        weights: Iterable[float] | None = None,
        allow_pairs: Pairs | None = None,
        deny_pairs: Pairs | None = None,
        **rules: Unpack[UserRules],
    ) -> list[Recommendation]:
        """The best ``k`` items for one user, or for each of several in turn.

        Args:
            users: One id or several.
            k: The length of a list. It is shorter only when the items run out.
            unknown: What an unknown user gets: an ``error``, a ``skip``, the items by
                ``popularity``, or the ``trend``, which is the model's list for an empty history.
            recent: The one user's cart, or what they have had since training, the latest last.
            weights: How much each of ``recent`` counts, in a run trained with weights.
            allow_pairs: Limit each user that these (user, item) pairs name to their own items.
            deny_pairs: Never list these items to these users.
            rules: ``allow``, ``deny``, ``where``, ``max_per``, ``boost``, ``pin``, ``diversity``,
                ``offset``, ``include_unavailable``, ``include_seen`` and ``exclude_seen``, which
                mean what the flags do. A dict of users' lists makes the first two into pairs.
        """
        if recent is None and weights is not None:
            raise SettingsError("weights= is for the items of recent=, and there are none.")
        who = {"users": "" if users is None else users, "items": recent, "weights": weights}
        return list(self._lists({**rules}, allow_pairs, deny_pairs, k=k, unknown=unknown, **who))

    def stream(
        self,
        users: IdOrIds | None = None,
        k: int = 10,
        *,
        unknown: Policy = "error",
        allow_pairs: Pairs | None = None,
        deny_pairs: Pairs | None = None,
        **rules: Unpack[UserRules],
    ) -> Iterator[Recommendation]:
        """:meth:`recommend` in constant memory, by default for every user."""
        who = {"users": users, "every": users is None}
        return self._lists({**rules}, allow_pairs, deny_pairs, k=k, unknown=unknown, **who)

    def recommend_basket(
        self,
        items: IdOrIds,
        k: int = 10,
        *,
        unknown: Policy = "error",
        weights: Iterable[float] | None = None,
        **rules: Unpack[UserRules],
    ) -> list[Recommendation]:
        """:meth:`recommend` for a new user who has these items, the latest last.

        A run trained with weights reads them from ``weights``, or from a dict of the items. Unknown
        items are ignored with a warning. ``unknown`` applies when the model was trained on none of
        the items.
        """
        cart = [] if items is None else items
        request = Request(items=cart, weights=weights, k=k, rules=rules, unknown=unknown)
        return [Recommendation(*row[:6]) for row in answer(self._run, request)]

    def similar(self, item: Id, k: int = 10, **rules: Unpack[Rules]) -> list[Neighbor]:
        """The ``k`` items that are most like this one."""
        rows = answer(self._run, Request("similar", items=item, k=k, rules=rules))
        return [Neighbor(*row[1:5]) for row in rows]

    def similar_all(self, k: int = 10, **rules: Unpack[Rules]) -> Iterator[SimilarPair]:
        """:meth:`similar` for every item in turn, in constant memory."""
        rows = answer(self._run, Request("similar", every=True, k=k, rules=rules))
        return (SimilarPair(row[0] or "", *row[1:5]) for row in rows)

    def together(self, item: Id, k: int = 10, **rules: Unpack[Rules]) -> list[Companion]:
        """The ``k`` items that are most often bought with this one, for their own sales."""
        rows = answer(self._run, Request("together", items=item, k=k, rules=rules))
        return [Companion(row[0] or "", *row[1:5], row[6]) for row in rows]

    def together_all(self, k: int = 10, **rules: Unpack[Rules]) -> Iterator[Companion]:
        """:meth:`together` for every item in turn, in constant memory."""
        rows = answer(self._run, Request("together", every=True, k=k, rules=rules))
        return (Companion(row[0] or "", *row[1:5], row[6]) for row in rows)

    def score(self, pairs: Pairs, *, unknown: Policy = "error") -> list[ScoredPair]:
        """The score of each (user, item) pair, in the pairs' order.

        Args:
            pairs: A list of pairs, a DataFrame of them, or a dict of each user's items.
            unknown: As in :meth:`recommend`. Any policy but ``error`` skips an unknown item.
        """
        return score_pairs(self._run, pairs, unknown)

    def audience(
        self, items: IdOrIds, k: int = 10, *, include_seen: bool = False, exclude_seen: bool = False
    ) -> list[Recommendation]:
        """The ``k`` users who are likeliest to have an item, for one or each of several in turn.

        Every user is scored, once for all the items.
        """
        return best_users(self._run, items, k, include_seen=include_seen, exclude_seen=exclude_seen)

    def explain(
        self,
        user: Id | None = None,
        item: Id | None = None,
        k: int = 10,
        *,
        cart: IdOrIds | None = None,
    ) -> list[Reason]:
        """The ``k`` items of the history, or the cart, whose absence most lowers the item's score.

        By default the item is the first recommendation. With a cart, the user is optional.
        """
        return leave_one_out(self._run, explained(self._run, user, cart), item, k)

    def explain_signals(
        self, user: Id | None = None, item: Id | None = None, *, cart: IdOrIds | None = None
    ) -> list[SignalEffect]:
        """How much each of the ranker's signals raises the item's score, the largest first."""
        return signal_effects(self._run, explained(self._run, user, cart), item)

    @property
    def has_ranker(self) -> bool:
        """Whether a ranker weighs signals for this run, so that :meth:`explain_signals` works."""
        return self._run.model.has_ranker

    def history(self, user: Id) -> list[Item]:
        """The items that the user is known to have, in the catalogue's order."""
        run = self._run
        rows = sorted(run.model.histories.items_of(run.users.row(user)).tolist())
        return [Item(run.items.ids[row], run.titles[row]) for row in rows]

    @property
    def _run(self) -> ServedRun:
        raise NotImplementedError

    def _lists(
        self, rules: dict[str, Any], allow_pairs: Any, deny_pairs: Any, **request: Any
    ) -> Iterator[Recommendation]:
        run = self._run
        request |= {"allow_pairs": allow_pairs, "deny_pairs": deny_pairs}
        for name in ("allow", "deny"):
            if name in rules and is_per_user(run, rules[name]):
                if request[f"{name}_pairs"] is not None:
                    raise SettingsError(
                        f"Give each user's items as {name}= or as {name}_pairs=, not as both."
                    )
                request[f"{name}_pairs"] = rules.pop(name)
        return (Recommendation(*row[:6]) for row in answer(run, Request(rules=rules, **request)))
