"""A trained run, with all that a request needs computed once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.models import InnerProductScorer
from tvdiff_pyg.models.base import BlendedScorer
from tvdiff_pyg.serving.vocabulary import Vocabulary
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.trained import TrainedRun


class ServedRun:
    """The scorer, the histories, and the ids and titles of their rows and columns.

    Args:
        trained: The run.
        titles: Titles by item id, which take precedence over the run's own.
    """

    def __init__(self, trained: TrainedRun, titles: Mapping[str, str] | None = None) -> None:
        ids = trained.data.ids
        self.info = model_info(trained.config.model)
        self.scorer = trained.scorer
        self.graph = trained.model.graph
        self.histories = trained.data.histories
        self.device = self.histories.device
        self.users = Vocabulary("user", ids.users)
        self.items = Vocabulary("item", ids.items)
        self.titles = ids.titles or [""] * len(ids.items)
        if titles:
            self.titles = list(map(titles.get, ids.items, self.titles))

    @cached_property
    def popularity(self) -> Tensor:
        return self.histories.column_sums()

    @property
    def vectors(self) -> InnerProductScorer | None:
        """The scorer if it is an inner product, or else the part of it that is one."""
        vectors = self.scorer.vectors if isinstance(self.scorer, BlendedScorer) else self.scorer
        return vectors if isinstance(vectors, InnerProductScorer) else None

    def history_of(self, user: int) -> SparseMatrix:
        return self.histories.select(torch.tensor([user]))

    def basket_of(self, items: Sequence[int]) -> SparseMatrix:
        pairs = torch.tensor([[0] * len(items), items], dtype=torch.long, device=self.device)
        return SparseMatrix.from_edge_index(pairs, (1, len(self.items.ids)))

    def score(self, histories: SparseMatrix, user: int | None = None) -> Tensor:
        """A fresh block of scores, for histories that are all one user's or a new user's."""
        rows = histories.shape[0]
        users = None if user is None else torch.full((rows,), user, device=self.device)
        with torch.no_grad():
            return self.scorer(histories, users)

    def require_baskets(self, task: str) -> None:
        if not self.info.serves_baskets:
            raise ServingError(
                f"{self.info.title} does not score from a history alone, so it cannot {task}. "
                "Train a model that serves baskets, such as tvdiff: `tvdiff-pyg models` lists them."
            )
