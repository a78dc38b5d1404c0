"""GF-CF."""

from torch import Tensor

from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.filters.gfcf.settings import INFO, GFCFSettings
from tvdiff_pyg.models.filters.spectral import SpectralFilter
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal


@register_model(INFO)
class GFCF(SpectralFilter[GFCFSettings]):
    """Shen et al., `How Powerful is Graph Convolution for Recommendation?
    <https://arxiv.org/abs/2108.07567>`_, CIKM 2021.

    The scores are ``X (P + α D^-½ V Vᵀ D^½)``: a linear filter plus an ideal low-pass one.
    """

    def scorer(self) -> Scorer:
        graph, low_pass = self.normalized, self.low_pass(0.5)

        def filtered(history: SparseMatrix) -> Tensor:
            return item_product(graph, to_signal(history)).add_(low_pass(history))

        return lambda history, _: filter_rows(filtered, history)
