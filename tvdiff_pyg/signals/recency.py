"""How much each item of a history still counts."""

from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions

STEP_SCALES = (0.3, 2.0, 12.0)
_SHARES_OF_SPAN = (0.02, 0.15)
_LEAST_EXPONENT = -30  # Smaller numbers would turn subnormal in products, which is very slow.


def decay(distance: Tensor, scale: float) -> Tensor:
    """exp(−distance / scale)."""
    return distance.div(-scale).clamp(min=_LEAST_EXPONENT).exp()


class Recency:
    """Decays by steps back and by age, at several scales, as far as the data has them."""

    def __init__(self, past: Interactions) -> None:
        self._steps = STEP_SCALES if past.ordered else ()
        self._seconds = [] if past.time is None else [s * past.span for s in _SHARES_OF_SPAN]
        self._now = past.now

    def __call__(self, history: History) -> list[Tensor]:
        age = history.age(self._now)
        return [
            *(decay(history.steps_back, scale) for scale in self._steps),
            *(decay(age, scale) for scale in self._seconds),
        ]
