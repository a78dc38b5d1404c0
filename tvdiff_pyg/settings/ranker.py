"""The settings of a model whose last stage is the ranker."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from tvdiff_pyg.settings.base import ModelSettings, unknown

SIGNALS = (
    "denoiser",
    "item_graph",
    "similar_users",
    "nearest_items",
    "low_pass",
    "order",
    "trend",
    "repeat",
    "content",
    "cart",
    "habit",
    "user",
)
LEAST_DEGREES = {
    **dict.fromkeys(("gowalla", "gowalla-lightgcn", "yelp2018"), 12),
    **dict.fromkeys(("amazon-beauty", "beauty-next", "sports-next"), 7),
}
"""The benchmarks were cut to items with five or ten users before they were split, so an item that
is rare in training must have hidden pairs. These floors keep the ranker from learning that."""


class RankerSettings(ModelSettings):
    """How many items the ranker looks at, what it reads of them, and whom it learns from."""

    ranker: bool = False
    """Rank each user's candidates by a small network that has learnt to weigh the signals."""
    candidates: int = Field(default=200, ge=1)
    """Ranker: how many items of each user it scores. All others come after them."""
    ranker_users: int = Field(default=10_000, ge=1)
    """Ranker: the most validation users that it learns from."""
    without_signals: str = ""
    """Ranker: signals to leave out, separated by commas, such as trend,order."""
    outside_signals: str = ""
    """Ranker: the signals of plugins that it reads. By default, all that are loaded."""
    least_degree: int = Field(default=0, ge=0)
    """Ranker: rarer items look as if they had this many users. For data cut to a minimum."""

    @field_validator("without_signals", "outside_signals", mode="before")
    @classmethod
    def _sorted(cls, names: str | None) -> str:
        return ",".join(sorted(_split(str(names or ""))))

    @model_validator(mode="after")
    def _known_signals(self) -> Self:
        known = (*SIGNALS, *_split(self.outside_signals))
        for name in self.left_out - {*known}:
            raise unknown("signal", name, known)
        if {"item_graph", "trend"} <= self.left_out:
            raise ValueError("without_signals must keep item_graph or trend, to find candidates")
        return self

    @property
    def outside_in_use(self) -> list[str]:
        return sorted(_split(self.outside_signals) - self.left_out)

    @property
    def left_out(self) -> set[str]:
        return _split(self.without_signals)


def _split(names: str) -> set[str]:
    return {name.strip() for name in names.split(",")} - {""}
