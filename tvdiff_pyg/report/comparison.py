"""What may honestly be said of the lists beside a baseline."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from tvdiff_pyg.runs.events import Tally

_BEST_SELLERS = ("popularity", "recent_popularity")
# With fewer users, most of whom find nothing either way, Student's interval is far too narrow.
_FEWEST_USERS = 30


@dataclass(frozen=True)
class Comparison:
    """Some users' lists against one of the tally's baselines."""

    tally: Tally
    baseline: str

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """Against the kind of best sellers that found more."""
        kinds = [name for name in _BEST_SELLERS if name in tally.baselines]
        return cls(tally, max(kinds, key=tally.baselines.__getitem__))

    @property
    def strongest(self) -> Self:
        """Against whichever baseline found the most, such as the users' own earlier items."""
        found = self.tally.baselines
        return replace(self, baseline=max([self.baseline, *found], key=found.__getitem__))

    @property
    def theirs(self) -> int:
        return self.tally.baselines[self.baseline]

    @property
    def lead(self) -> int:
        return self.tally.found - self.theirs

    @property
    def interval(self) -> tuple[int, int] | None:
        if self.tally.users < _FEWEST_USERS:
            return None
        margin = self.tally.margins[self.baseline]
        return round(self.lead - margin), round(self.lead + margin)

    @property
    def verdict(self) -> Literal["ahead", "behind", "unclear"]:
        low, high = self.interval or (0, 0)
        return "ahead" if low > 0 else "behind" if high < 0 else "unclear"
