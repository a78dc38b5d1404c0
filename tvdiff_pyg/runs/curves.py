"""What a run's curves measure, and the figures that stand beside them."""

from collections.abc import Iterable

from tvdiff_pyg.runs.events import Event, Note, Result
from tvdiff_pyg.settings import RunConfig


def measured_part(config: RunConfig) -> str:
    """The part that an epoch's figures are of, if they are not the whole model's."""
    if not config.hyperparameters.get("ranker"):
        return ""
    return "denoiser" if "noise_scale" in config.hyperparameters else "no ranker"


def whole_figures(events: Iterable[Event], result: Result | None) -> dict[str, float]:
    """The monitored figures of the model with its ranker, once that has been learnt."""
    noted = [e.figures for e in events if isinstance(e, Note) and e.figures and not e.baseline]
    return [result.validation if result and result.ranked else {}, *noted][-1]


def baseline_figures(events: Iterable[Event]) -> dict[str, dict[str, float]]:
    """Each baseline's figures on the monitored users."""
    return {e.baseline: e.figures for e in events if isinstance(e, Note) and e.baseline}
