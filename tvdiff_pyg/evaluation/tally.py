"""How many held-out pairs the lists found, beside the baselines, in plain counts."""

from collections.abc import Mapping
from math import sqrt

from scipy.special import stdtrit
from torch import Tensor

from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.runs.events import TALLIED_LENGTH, Tally


def tally(lists: Lists, baselines: Mapping[str, Lists], members: Tensor) -> Tally:
    """The counts of some of the users. Every baseline has lists for the same users."""

    def found(of: Lists) -> Tensor:
        return of.hits[members, :TALLIED_LENGTH].sum(1)

    own, others = found(lists), {name: found(each) for name, each in baselines.items()}
    return Tally(
        users=len(own),
        pairs=int(lists.wanted.degree[members].sum()),
        found=int(own.sum()),
        baselines={name: int(hits.sum()) for name, hits in others.items()},
        margins={name: _margin(own - hits) for name, hits in others.items() if len(own) > 1},
    )


def _margin(leads: Tensor) -> float:
    """Half of the 95% Student interval of the sum of the users' leads."""
    return float(stdtrit(len(leads) - 1, 0.975)) * float(leads.double().std()) * sqrt(len(leads))
