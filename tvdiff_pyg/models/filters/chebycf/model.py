"""ChebyCF."""

from torch import Tensor

from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.filters.chebycf.settings import INFO, ChebyCFSettings
from tvdiff_pyg.models.filters.spectral import SpectralFilter
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.filters import chebyshev_filter, filter_rows, plateau_coefficients, to_signal
from tvdiff_pyg.sparse.matrix import degree_power


@register_model(INFO)
class ChebyCF(SpectralFilter[ChebyCFSettings]):
    """Kim et al., `Graph Spectral Filtering with Chebyshev Interpolation for Recommendation
    <https://arxiv.org/abs/2505.00552>`_, SIGIR 2025.

    The scores are ``X D^-β (Σ c_k T_k(I − 2P) + α V Vᵀ) D^β``: a polynomial response over the whole
    spectrum, with a step on its smoothest part.
    """

    def scorer(self) -> Scorer:
        s, graph = self.settings, self.normalized
        coefficients = plateau_coefficients(s.order, s.flatness)
        low_pass = self.low_pass(s.degree_power)
        degree = self.graph.column_sums().unsqueeze(1)
        before, after = degree_power(degree, -s.degree_power), degree_power(degree, s.degree_power)

        def filtered(history: SparseMatrix) -> Tensor:
            polynomial = chebyshev_filter(graph, to_signal(history).mul_(before), coefficients)
            return low_pass(history).addcmul_(polynomial, after)

        return lambda history, _: filter_rows(filtered, history)
