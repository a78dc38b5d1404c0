"""All that serving asks of a trained model, in NumPy."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.scores import Scoring
from tvdiff_pyg.runs.manifest import Ids

if TYPE_CHECKING:
    from tvdiff_pyg.ranking.stored import Known

Together = Callable[[int], tuple[NDArray[np.integer], NDArray[np.floating], NDArray[np.integer]]]
"""From an item to its companions, best first, with their cosines and their shared orders."""
LogShares = Callable[[Histories, NDArray[np.integer]], NDArray[np.float64]]
"""A ranker's own scores of some items for each history, whether or not they are candidates."""


class Vectors(NamedTuple):
    """The part of a model's scores that is an inner product."""

    items: NDArray[np.float32]
    encode: Callable[[Histories, NDArray[np.int64]], NDArray[np.float32]]
    """From a block of histories, and their users' numbers, to those users' vectors."""
    left_out: str | None
    """What the scores have besides, in words."""


class Log(NamedTuple):
    """The rows that the served histories are made of."""

    user: NDArray[np.integer]
    item: NDArray[np.integer]
    time: NDArray[np.float64] | None

    def keep(self, kept: NDArray[np.bool_]) -> "Log":
        return Log(self.user[kept], self.item[kept], None if self.time is None else self.time[kept])


class ServedModel(Protocol):
    """A run's model. Each property is read only by the requests that need it, and often."""

    @property
    def ids(self) -> Ids: ...

    @property
    def device(self) -> str:
        """Where ``update`` and ``evaluate`` are to run."""

    @property
    def scoring(self) -> Scoring: ...

    @property
    def histories(self) -> Histories:
        """A row for each user: both the model's input and the items that count as seen."""

    @property
    def unwanted(self) -> Histories | None:
        """For each user, the items that they turned down."""

    @property
    def log(self) -> Log: ...

    @property
    def weighted(self) -> bool: ...

    @property
    def has_orders(self) -> bool: ...

    @property
    def guests(self) -> NDArray[np.bool_] | None:
        """Whether each user merely stands for one order that had no customer."""

    @property
    def together(self) -> Together:
        """Only for a run with orders."""

    @property
    def has_ranker(self) -> bool:
        """If so, a score is the log of the item's share of the user's next items."""

    @property
    def log_shares(self) -> LogShares | None: ...

    @property
    def scores_empty_history(self) -> bool: ...

    @property
    def popularity(self) -> NDArray[np.floating]:
        """Each item's number of users."""

    @property
    def trained_users(self) -> NDArray[np.bool_]:
        """Whether each user has a pair that the model has learnt."""

    @property
    def trained_items(self) -> NDArray[np.bool_]:
        """Whether each item tells the model anything: by such a pair, or by its features."""

    @property
    def vectors(self) -> Vectors | None: ...

    def signal_effects(self, history: Histories, item: int) -> dict[str, float]:
        """What each signal adds to an item's score for one history. Empty for no candidate."""


class KnownRun:
    """The part of a :class:`ServedModel` that is the same whatever scores."""

    def __init__(self, ids: Ids, known: "Known") -> None:
        self.ids = ids
        self.histories, unwanted, self.trained_users, self.trained_items, guests = known
        self.unwanted = unwanted if len(unwanted.item) else None
        self.guests = guests if guests.any() else None

    @cached_property
    def popularity(self) -> NDArray[np.floating]:
        return np.bincount(self.histories.item, minlength=len(self.ids.items)).astype(np.float32)
