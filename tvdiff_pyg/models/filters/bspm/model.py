"""BSPM."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from tvdiff_pyg.models.base import ModelData, Scorer
from tvdiff_pyg.models.filters.bspm.settings import INFO, BSPMSettings
from tvdiff_pyg.models.filters.spectral import SpectralFilter
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal

_SOLVER_ORDER = {"euler": 1, "rk4": 4}
_SHARPEN_TIMES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5)


@register_model(INFO)
class BSPM(SpectralFilter[BSPMSettings]):
    """Choi et al., `Blurring-Sharpening Process Models for Collaborative Filtering
    <https://arxiv.org/abs/2211.09324>`_, SIGIR 2023.

    A history is blurred by GF-CF's two filters, then sharpened along ``dS/dt = −S P``. The tuned
    settings rely on the error of a few coarse steps, so the exact exponential would not do.
    """

    def __init__(self, data: ModelData, settings: BSPMSettings | None = None) -> None:
        super().__init__(data, settings)
        self._time_is_unset = self.settings.sharpen_time is None
        if self._time_is_unset:
            self.choose({"sharpen_time": 1.0})

    def scoring_choices(self) -> Mapping[str, Sequence[float]]:
        return {"sharpen_time": _SHARPEN_TIMES} if self._time_is_unset else {}

    def scorer(self) -> Scorer:
        s, graph, low_pass = self.settings, self.normalized, self.low_pass(0.5)

        def filtered(history: SparseMatrix) -> Tensor:
            blurred = item_product(graph, to_signal(history))
            state = low_pass(history).add_(blurred) if s.merge == "early" else blurred
            total = blurred
            for _step in range(s.sharpen_steps):
                state = self._sharpen(state, s)
                if s.average:
                    total += state
            if s.average:
                state = total.div_(s.sharpen_steps + 1)
            if s.merge == "late":
                state += low_pass(history)
            return state

        return lambda history, _: filter_rows(filtered, history)

    def _sharpen(self, state: Tensor, s: BSPMSettings) -> Tensor:
        """On a linear equation, a solver's step is the Taylor series of exp(−hP) to its order."""
        assert s.sharpen_time is not None
        step = s.sharpen_time / s.sharpen_steps
        series = state
        for power in range(_SOLVER_ORDER[s.solver], 0, -1):
            series = item_product(self.normalized, series).mul_(-step / power).add_(state)
        return series
