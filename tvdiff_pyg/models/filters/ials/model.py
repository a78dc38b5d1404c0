"""iALS, through the implicit library."""

import warnings
from typing import Any

import torch
from scipy.sparse import csr_matrix
from threadpoolctl import ThreadpoolController
from torch import Tensor

from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import InnerProductScorer, Model, ModelData, Scorer
from tvdiff_pyg.models.filters.ials.settings import INFO, IALSSettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix


@register_model(INFO)
class IALS(Model[IALSSettings]):
    """Hu, Koren and Volinsky, Collaborative Filtering for Implicit Feedback Datasets, ICDM 2008.

    It minimises ``Σ c_ui (R_ui − x_u·y_i)² + λ (‖X‖² + ‖Y‖²)`` on the CPU. Only the items' factors
    are kept: any history, a known user's or a new basket, is folded in by solving for its ``x``.
    """

    factors: Tensor

    def __init__(self, data: ModelData, settings: IALSSettings | None = None) -> None:
        super().__init__(data, settings)
        self.register_buffer("factors", torch.empty(self.num_items, 0))

    def fit(self) -> None:
        rank = self.settings.rank
        needed = 8 * (self.num_users + self.num_items + rank) * rank
        require_memory(needed, torch.device("cpu"), f"iALS at {rank=}", "Lower rank.")
        solver = self._solver(torch.get_num_threads())
        solver.random_state = int(torch.randint(2**31, ()))
        with _one_blas_thread():
            solver.fit(self._confidence(self.graph), show_progress=False)
        self.factors = torch.from_numpy(solver.item_factors).to(self.device)

    def scorer(self) -> Scorer:
        solver = self._solver(threads=1)
        solver.item_factors = self.factors.numpy(force=True)

        def fold_in(history: SparseMatrix, _: Tensor | None) -> Tensor:
            users = solver.recalculate_user(range(history.shape[0]), self._confidence(history))
            return torch.from_numpy(users).to(self.device)

        return InnerProductScorer(fold_in, self.factors)

    def _solver(self, threads: int) -> Any:
        require_extra("implicit", "implicit")
        from implicit.cpu.als import AlternatingLeastSquares

        s = self.settings
        with warnings.catch_warnings(action="ignore"):  # It warns of the threads of BLAS.
            return AlternatingLeastSquares(
                s.rank, s.ridge, iterations=s.iterations, num_threads=threads
            )

    def _confidence(self, history: SparseMatrix) -> Any:
        value = 1 + self.settings.confidence * History.of(history).weight
        parts = (part.numpy(force=True) for part in (value, history.row, history.col))
        values, rows, columns = parts
        return csr_matrix((values, (rows, columns)), history.shape)


def _one_blas_thread() -> Any:
    """Each of implicit's own threads calls BLAS.

    An OpenBLAS that runs on OpenMP sees that by itself, and must be left alone: once its number of
    threads has been set, it hangs if OpenMP is later given fewer.
    """
    pools = ThreadpoolController().select(user_api="blas")
    own = [each["filepath"] for each in pools.info() if each.get("threading_layer") != "openmp"]
    return pools.select(filepath=own).limit(limits=1)
