"""Where a finished run's time went."""

from collections.abc import Sequence
from itertools import pairwise

from tvdiff_pyg.runs.events import EpochFinished, Event, Result, Started


def seconds_by_part(events: Sequence[Event], result: Result) -> dict[str, float]:
    """Seconds by the clock, from the first event to the last, without any pause before a resume."""
    parts = {
        "training": result.train_seconds,
        "measuring epochs": sum(e.eval_seconds for e in events if isinstance(e, EpochFinished)),
        "the ranker": result.ranker_seconds,
        "the refit": result.refit_seconds,
        "training to deploy": result.deploy_seconds,
        "the test": result.test_seconds,
    }
    whole = sum(b.time - a.time for a, b in pairwise(events) if not isinstance(b, Started))
    return parts | {"the rest": max(whole - sum(parts.values()), 0)}
