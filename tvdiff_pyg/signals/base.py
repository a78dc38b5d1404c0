"""What a signal is."""

from typing import ClassVar

from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.candidates import Candidates


class Signal:
    """Turns histories and their candidates into numbers. It is built from the past alone."""

    name: ClassVar[str]
    title: ClassVar[str]
    """What it says, as ``explain`` shows it."""
    sources = 1
    """How many of :meth:`catalogue_scores`, from the first, offer their best as candidates."""

    def __init__(self, past: Interactions) -> None:
        pass

    @classmethod
    def suits(cls, past: Interactions) -> bool:
        """Whether the data has what this signal reads. Most read the candidates' own pairs."""
        return not past.cold_start

    def catalogue_scores(self, history: History) -> list[Tensor]:
        """Any ``[rows, items]`` blocks."""
        return []

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        """Numbers that broadcast to ``[rows, candidates]``.

        ``scores`` holds :meth:`catalogue_scores` at the candidates.
        """
        return [feature for block in scores for feature in candidates.relative(block)]
