"""From histories to scores: retrieve each one's candidates, describe them, and weigh that."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.options import option
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.links import Items
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.ranker import HEADS, Ranker
from tvdiff_pyg.ranking.threads import map_blocks

Numbers = NDArray[np.integer]
Values = NDArray[np.float64]

_ROWS_OF_A_THREAD = 32  # Their columns stay in the processor's cache.
_ITEMS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Pipeline:
    """Under a ranker, a candidate's score is the log of its share of the user's next items.

    Every other item scores below them all, in the first signal's order. So a score depends neither
    on a request's filters nor on who else is in the block.

    Attributes:
        weights: What turns the signals into a score.
        candidates: How many items of each user it scores.
        held_out: Score each user by the one head that did not learn from them.
    """

    block_rows: ClassVar[int] = 2048

    index: Index
    weights: Ranker | Blend
    candidates: int
    held_out: bool = False

    def __call__(self, histories: Histories, users: Numbers | None = None) -> "Shortlists":
        heads = users % HEADS if self.held_out and users is not None else None

        def rank(span: slice) -> tuple[Items, Values]:
            query = self.query(histories.span(span))
            return self._rank(query, None if heads is None else heads[span])

        items, scores = zip(*map_blocks(rank, histories.num_rows, _ROWS_OF_A_THREAD), strict=True)
        return Shortlists(self, histories, np.concatenate(items), np.concatenate(scores))

    def query(self, histories: Histories) -> Query:
        return Query(self.index.facts, histories, self.candidates)

    def log_shares(self, histories: Histories, items: Numbers) -> Values:
        """``[rows, items]``: their scores if they joined each row's candidates.

        The score of an item that is no candidate only keeps it in its place. These compare rows.
        """

        def weigh(span: slice) -> Values:
            assert isinstance(self.weights, Ranker)
            query = self.query(histories.span(span))
            own = self.index.retrieve(query)
            same = own[:, :, None] == items
            joined = np.hstack([own, np.where(same.any(1), -1, items)], dtype=np.int32)
            output = self.weights(self.index.describe(query, joined)).mean(1, np.float64)
            places = (joined[:, :, None] == items).argmax(1)
            total = np.logaddexp.reduce(np.where(joined >= 0, output, -np.inf), 1, keepdims=True)
            return cast(Values, np.take_along_axis(output, places, 1) - total)

        return np.concatenate(map_blocks(weigh, histories.num_rows, _ROWS_OF_A_THREAD))

    def effects(self, query: Query) -> tuple[Items, Values, dict[str, Values]]:
        """The candidates, the ranker's output, and by signal how much it raises that for each.

        An effect is what the output loses when that signal says of the item what it says of the
        average candidate.
        """
        assert isinstance(self.weights, Ranker)
        items = self.index.retrieve(query)
        names, values, _ = description = self.index.describe(query, items)
        valid = (items >= 0)[:, None]
        average = (values * valid).sum(2, keepdims=True) / valid.sum(2, keepdims=True).clip(min=1)
        output, effects = self.weights(description).mean(1, np.float64), {}
        for signal in dict.fromkeys(name.partition(".")[0] for name in self.weights.names):
            muted, own = values.copy(), [n.startswith(f"{signal}.") for n in names]
            muted[:, np.flatnonzero(own)] = average[:, np.flatnonzero(own)]
            effects[signal] = output - self.weights(description._replace(values=muted)).mean(
                1, np.float64
            )
        return items, np.where(items >= 0, output, -np.inf), effects

    def _rank(self, query: Query, heads: Numbers | None) -> tuple[Items, Values]:
        items = self.index.retrieve(query)
        if isinstance(self.weights, Blend):
            scores = self.weights.scores(self.index, query, items)
        else:
            by_head = self.weights(self.index.describe(query, items))
            own = by_head.mean(1) if heads is None else by_head[np.arange(len(heads)), heads]
            scores = np.where(items >= 0, own, np.float64(-1e4))
            scores -= scores.max(1, keepdims=True)
            scores -= np.log(np.exp(scores).sum(1, keepdims=True))
        if not np.isfinite(scores).all():
            raise TrainingError(
                "The model's scores are not finite, so they cannot be ranked. It has diverged: "
                f"train it again with a lower {option('learning_rate')}."
            )
        scores[items < 0] = -np.inf
        rows, order = np.arange(len(items))[:, None], np.lexsort((items, -scores))
        return items[rows, order], scores[rows, order]


@dataclass(frozen=True)
class Shortlists:
    """A block's ``Scores``: each row's candidates, best first, and then −1."""

    pipeline: Pipeline
    histories: Histories
    items: Items
    scores: Values

    def leading(self, row: int) -> tuple[Items, Values]:
        items = self.items[row]
        count = len(items) if items[-1] >= 0 else int(items.argmin())
        return items[:count], self.scores[row, :count]

    def of(self, row: int, items: Numbers) -> Values:
        """A seen item that is no candidate gets the score of its rank by the first signal."""
        leading, leading_scores = self.leading(row)
        query = self.pipeline.query(self.histories.select([row]))
        distinct, places = np.unique(np.concatenate([leading, items]), return_inverse=True)
        backing = self._backing(query, distinct)
        # The others lie between 1 and 3 below the last candidate.
        scores = leading_scores.min(initial=0) - 2 + np.arctan(backing) / (np.pi / 2)
        own = places[: len(leading)]
        seen = np.flatnonzero(np.isin(distinct, query.barred.target[: query.barred.start[1]]))
        rank = np.sort(-backing[own]).searchsorted(-backing[seen])
        scores[seen[rank < len(own)]] = leading_scores[rank[rank < len(own)]]
        scores[own] = leading_scores
        return cast(Values, scores[places[len(leading) :]])

    def _backing(self, query: Query, items: Numbers) -> Values:
        """For sorted items. Those that came after the index get the lowest."""
        index, backing = self.pipeline.index, np.full(len(items), -np.inf)
        known = items[: items.searchsorted(index.facts.num_items)].astype(np.int32)
        for at in range(0, len(known), _ITEMS_AT_ONCE):
            some = known[None, at : at + _ITEMS_AT_ONCE]
            backing[at : at + some.size] = index.backing(query, some)[0]
        return backing
