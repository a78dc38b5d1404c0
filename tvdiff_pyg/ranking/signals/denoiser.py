"""The scores of the model whose last stage the ranker is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.links import Floats, Items, Links, dots, embed
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal, z_scores

_NAMES = ("z", "place", "below_best", "speaks")


@dataclass(frozen=True)
class UserBranch:
    """TV-Diff's one step from a history to its vector, h = tanh(gain (x W_I) + bias), as arrays.

    Attributes:
        inputs: W_I.
        positions: The weights of the ``PositionalSum``, with no rows if there is none.
        numbers: The ``history_power``, and the length that h is scaled to, or 0 to leave it.
    """

    inputs: Floats
    gain: Floats
    bias: Floats
    positions: Floats
    numbers: Floats

    def __call__(self, histories: Histories, items: Floats) -> Floats:
        (power, length), steps = self.numbers, len(self.positions)
        histories = histories.first(steps) if steps else histories
        seeds = Links(histories.start, histories.item, histories.weight[:, None], len(items))
        x = embed(seeds, self.inputs)
        x *= np.maximum(histories.degree, 1).astype(np.float32)[:, None] ** -power
        for table in (self.inputs, items) if steps else ():
            x += embed(seeds, table, self.positions)
        users: Floats = np.tanh(x * self.gain + self.bias)
        if length:
            users *= length / np.sqrt((users * users).sum(1, keepdims=True) + 1e-24)
        return users


@dataclass(frozen=True)
class Denoiser(Signal):
    """The inner product of the model's user and item vectors.

    Attributes:
        user_branch: The model itself, where a :class:`UserBranch` cannot stand for it.
    """

    name = "denoiser"
    title = "The denoiser scores it highly"

    items: Floats
    user_branch: UserBranch | Callable[[Histories, Floats], Floats]

    def encode(self, histories: Histories) -> Floats:
        return self.user_branch(histories.among_first(len(self.items)), self.items)

    def users(self, query: Query) -> Floats:
        if self.name not in query.found:
            query.found[self.name] = self.encode(query.latest)
        return cast(Floats, query.found[self.name])

    def best_of(self, query: Query, pool: Items) -> Items:
        """Its best of the items that the other signals have found."""
        scores = np.where(pool >= 0, -self.scores(query, pool), np.inf)
        return np.take_along_axis(pool, scores.argsort()[:, : query.count], 1)

    def scores(self, query: Query, items: Items) -> Floats:
        return dots(self.users(query), self.items, items)

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        scores = self.scores(query, items)
        masked = np.where(items >= 0, scores, np.float32(-1e9))
        place = np.log((-masked).argsort(kind="stable").argsort() + 2, dtype=np.float32)
        below_best = np.log(1 + (masked.max(1, keepdims=True) - masked) * (items >= 0))
        z = z_scores(scores[:, None], items)[:, 0]
        place -= np.log(items.shape[1] / 2)
        yield Columns(_NAMES, np.stack([z, place, below_best, np.ones_like(z)], 1))
