"""What kind of user this is, so that the ranker can weigh the other signals to suit."""

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.trend import LEAST_AGE


class User(Signal):
    """The history's length, whether it is empty, how popular its items are, and its age."""

    name = "user"
    title = "The kind of user"

    def __init__(self, past: Interactions) -> None:
        self._popularity = past.history.column_sums().log1p()
        self._past = past

    @classmethod
    def suits(cls, past: Interactions) -> bool:
        return True

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        degree, past = history.degree, self._past
        taste = history.with_value(self._popularity[history.col]).row_sums() / degree.clamp(min=1)
        columns = [degree.log1p(), (degree == 0).float(), taste]
        if past.time is not None:
            age = history.age(past.now) / past.span
            idle = torch.ones_like(taste).scatter_reduce(0, history.row, age, "amin")
            columns.append((idle + LEAST_AGE).log())
        return [column.unsqueeze(1) for column in columns]
