"""Where a row's settings came from."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.text import counted


class Tuning(Record):
    """How a row was tuned. The scores are NDCG@20 on validation pairs."""

    method: Literal["search", "file", "given", "preset"]
    """A search by this command, a settings file, settings that were given, or the preset alone."""
    trials: int = 0
    """How many trials of the search have ended."""
    states: dict[str, int] = Field(default_factory=dict)
    """How many of them were completed, pruned and failed."""
    best_trial: int | None = None
    """Counted from 1, which is the preset. None until the search has had all of its trials."""
    settings: dict[str, Any]
    """The best trial's values of the searched settings or, with no search, those given."""
    best_score: float | None = None
    preset_score: float | None = None
    cpu_seconds: float | None = None
    file: str | None = None
    """The settings file that was given."""
    failure: str | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the row's settings are known, so that its jobs can run."""
        return self.method != "search" or self.best_trial is not None

    @property
    def summary(self) -> str:
        """For a table's cell."""
        if self.method != "search":
            return self.method
        trials = counted(self.trials, "trial")
        return "file, " * bool(self.file) + trials + " so far" * (not self.is_settled)


def format_settings(values: Mapping[str, Any]) -> str:
    return " ".join(f"{k}={v:.3g}" if type(v) is float else f"{k}={v}" for k, v in values.items())
