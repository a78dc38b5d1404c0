"""Items that are described as those of the history are."""

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.recency import Recency
from tvdiff_pyg.signals.trend import Trend
from tvdiff_pyg.sparse.filters import item_product, to_signal
from tvdiff_pyg.sparse.matrix import SparseMatrix

_LATEST_ITEMS = 20


class Content(Signal):
    """Cosines of tokens and of vectors to the history, and how popular alike items are.

    Items with no pair are offered as candidates apart, since no other signal can find them.
    """

    name = "content"
    title = "Is described as items of the history are"

    def __init__(self, past: Interactions) -> None:
        assert past.features
        self._views, self._ordered, self._recency = past.features.views, past.ordered, Recency(past)
        self._new = past.history.column_sums() == 0
        self.sources = (
            2
            if (self._new & (described := self._new.new_tensor(past.features.described))).any()
            else 1
        )
        popularity = Trend(past).scores
        popularity = torch.stack([popularity / popularity.mean(), (~self._new).float()], dim=1)
        # An item's own popularity is taken out of the sums, so that a new item's mean the same.
        around = (item_product(view.t(), popularity) - popularity for view in self._views)
        sums = [column.clamp(min=0).log1p() for both in around for column in both.t()]
        self._columns = [*sums, self._new.float(), described.float()]

    @classmethod
    def suits(cls, past: Interactions) -> bool:
        return past.features is not None and bool(past.features.views)

    def catalogue_scores(self, history: History) -> list[Tensor]:
        weights = [history.weight / (1 + history.steps_back)] * self._ordered + [history.weight]
        profiles = [to_signal(history.with_value(each).normalized(1, 0)) for each in weights]
        cosines = [item_product(view.t(), x).t() for x in profiles for view in self._views]
        overall = torch.stack(cosines[: len(self._views)]).sum(0)
        return [overall, overall.masked_fill(~self._new, -torch.inf), *cosines]

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        columns = [x for mean in scores[2:] for x in (mean, candidates.z_score(mean))]
        latest = history.latest(_LATEST_ITEMS)
        for view in self._views:
            cosines = _cosines_by_step(view, latest, candidates)
            columns += [cosines.amax(2), cosines.amax(2).sqrt()]
            for weight in (latest.weight, *(latest.weight * r for r in self._recency(latest))):
                by_step = cosines.new_zeros(len(cosines), _LATEST_ITEMS)
                by_step[latest.row, latest.steps_back] = weight
                near = (cosines.square() * by_step.unsqueeze(1)).sum(2)
                columns += candidates.relative_and_absolute(near)
        return columns + [column[candidates.items] for column in self._columns]


def _cosines_by_step(view: SparseMatrix, latest: History, candidates: Candidates) -> Tensor:
    """``[rows, candidates, steps back]`` cosines, of which those below 0 are raised to 0."""
    (rows, width), tokens = candidates.items.shape, view.shape[1]
    # Each token of each row's history gets a line of a table, with its weight at each step.
    had = view.select(latest.col)
    keys, line = (latest.row[had.row] * tokens + had.col).unique(return_inverse=True)
    table = had.value.new_zeros(len(keys) + 1, _LATEST_ITEMS)
    table[line, latest.steps_back[had.row]] = had.value
    line_of = keys.new_full((rows * tokens,), len(keys), dtype=torch.int32)
    line_of[keys] = torch.arange(len(keys), dtype=torch.int32, device=keys.device)

    offered = view.select(candidates.items.flatten())
    lines = line_of[offered.row // width * tokens + offered.col]
    shared = (lines < len(keys)).nonzero().squeeze(1)
    shape = (rows * width, len(table))
    paths = SparseMatrix.from_entries(
        offered.row[shared], lines[shared], shape, offered.value[shared]
    )
    return (paths @ table).clamp(min=0).view(rows, width, _LATEST_ITEMS)
