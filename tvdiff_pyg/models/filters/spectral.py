"""What the spectral filters share: the normalised graph and its leading singular vectors."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Model, ModelData
from tvdiff_pyg.models.filters.settings import SpectralSettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.filters import low_pass
from tvdiff_pyg.sparse.svd import truncated_svd

SpectralSettingsT = TypeVar("SpectralSettingsT", bound=SpectralSettings)

_SVD_BLOCKS = 6  # Of (users + items) x rank floats, at the solver's peak.


def checked_svd(graph: SparseMatrix, rank: int) -> tuple[Tensor, Tensor]:
    """:func:`truncated_svd`, refused if it would not fit."""
    needed = 4 * _SVD_BLOCKS * sum(graph.shape) * min(rank, *graph.shape)
    require_memory(needed, graph.device, f"An SVD at rank={rank}", "Lower rank.")
    return truncated_svd(graph, rank)


class SpectralFilter(Model[SpectralSettingsT]):
    """A filter on ``P = R̃ᵀR̃``, where ``R̃ = D_U^-½ R D_I^-½``. Fitting is one SVD of R̃."""

    basis: Tensor

    def __init__(self, data: ModelData, settings: SpectralSettingsT | None = None) -> None:
        super().__init__(data, settings)
        self.register_buffer("basis", torch.empty(self.num_items, 0))

    @cached_property
    def normalized(self) -> SparseMatrix:
        """R̃."""
        return self.graph.normalized(0.5, 0.5)

    def fit(self) -> None:
        if self.settings.low_pass_weight:
            _, self.basis = checked_svd(self.normalized, self.settings.rank)

    def low_pass(self, degree_power: float) -> Callable[[SparseMatrix], Tensor]:
        """The weighted low-pass term, from histories to a signal."""
        basis = self.basis * self.settings.low_pass_weight**0.5  # It is applied twice.
        return low_pass(basis, self.graph.column_sums(), degree_power)
