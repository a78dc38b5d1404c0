"""EASE."""

import torch
from torch import Tensor

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.models.base import Model, ModelData, Scorer
from tvdiff_pyg.models.filters.ease.settings import INFO, EASESettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.filters import to_signal

_SQUARES = 3  # Dense matrices alive at once: a factor, the inverse and the solver's copy.
_MOST_ROWS_IN_FLOAT64 = 16_384  # Those matrices then take 6.4 GB.


@register_model(INFO)
class EASE(Model[EASESettings]):
    """Steck, `Embarrassingly Shallow Autoencoders for Sparse Data
    <https://arxiv.org/abs/1905.03375>`_, WWW 2019.

    Ridge regression of each item on the others. With ``Q = (RᵀR + λI)^-1`` the scores are
    ``X − X Q / diag(Q)``. With fewer users than items it inverts ``RRᵀ + λI`` to K instead, which
    is exact too: ``λQ = I − RᵀKR``.
    """

    inverse: Tensor
    """Q or K."""
    diagonal: Tensor
    """That of Q, or of λQ beside K."""

    def __init__(self, data: ModelData, settings: EASESettings | None = None) -> None:
        super().__init__(data, settings)
        self._on_users = self.num_users < self.num_items
        self.register_buffer("inverse", torch.empty(0, 0))
        self.register_buffer("diagonal", torch.empty(0))

    @property
    def precision(self) -> torch.dtype:
        """What the inverse is computed in. It depends on the settings and the graph alone."""
        is_small = min(self.num_users, self.num_items) <= _MOST_ROWS_IN_FLOAT64
        automatic = torch.float64 if is_small else torch.float32
        named = {"auto": automatic, "float64": torch.float64, "float32": torch.float32}
        return named[self.settings.precision]

    def fit(self) -> None:
        # It comes back in column order. Being symmetric, its transpose is it in row order.
        inverse = torch.cholesky_inverse(self._factor()).t().contiguous()
        if self._on_users:
            explained = [
                (block @ inverse).mul_(block.to_dense()).sum(1)
                for _, block in row_blocks(self.graph.t())
            ]
            self.diagonal = (1 - torch.cat(explained)).float()
        else:
            self.diagonal = inverse.diagonal().float().clone()
        self.inverse = inverse.float()

    def _factor(self) -> Tensor:
        """The Cholesky factor of the smaller Gram matrix plus the ridge."""
        matrix = self.graph if self._on_users else self.graph.t()
        side, ridge = matrix.shape[0], self.settings.ridge
        dtype = self.precision
        cheaper = "Set precision=float32 to halve that. " if dtype == torch.float64 else ""
        require_memory(
            dtype.itemsize * _SQUARES * side**2,
            self.device,
            f"Inverting EASE's {side:,} x {side:,} matrix",
            f"{cheaper}Try chebycf, gf-cf or itemknn, which keep no dense square.",
        )
        gram = torch.empty(side, side, dtype=dtype, device=self.device)
        for rows, block in row_blocks(matrix):
            gram[:, rows] = matrix @ to_signal(block)
        gram.diagonal().add_(ridge)
        factor: Tensor
        factor, failed = torch.linalg.cholesky_ex(gram)
        if failed:
            raise TrainingError(f"EASE's matrix is singular at ridge={ridge:g}. Raise ridge.")
        return factor

    def scorer(self) -> Scorer:
        graph, inverse, diagonal = self.graph, self.inverse, self.diagonal

        def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
            if self._on_users:
                signal = to_signal(history)
                residual = signal.sub_(graph.t() @ (inverse @ (graph @ signal))).t()
            else:
                residual = history @ inverse
            return history.to_dense().addcdiv_(residual, diagonal, value=-1)

        return score
