"""Training and test rows, with an account of how they came from their source."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import DataSettings

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

_EXAMPLES = 5


@dataclass(frozen=True)
class LoadedData:
    """What :func:`load_data` gives."""

    ids: Ids
    window: Window
    test_is_history: bool
    """Whether the test pairs were split off the source itself, so that serving counts them seen."""
    dropped: dict[str, int]
    """Rows that were left out, by reason."""
    notes: list[str]
    """What the user should know of how the source was read."""
    settings: DataSettings
    """The settings in effect. Loading the source with them gives the same result."""
    waiting: SourceRows | None = None
    """Rows that an update may yet need: under a minimum count, or a dislike with an unknown id."""
    sparse: Interactions | None = None
    """Earlier rows that meet the minimum counts only with the test period, so come in after it."""

    @property
    def train(self) -> Interactions:
        """The training rows. With order, weights or repeats, a pair may come several times.

        In ordered data, the users and items with a training row or a catalogue row have the lowest
        numbers, unless the source is a graph or a matrix, whose nodes keep their own.
        """
        return self.window.past

    @property
    def test(self) -> Interactions:
        """The test rows, among which may be guests' orders and repeats of training pairs."""
        return self.window.later

    @property
    def catalogue(self) -> dict[str, list[list[str]]]:
        """By column of the catalogue, each item's values as text. Vectors are left out."""
        return self.ids.catalogue or {}

    @cached_property
    def data(self) -> "HeteroData":
        """The graph, which has each pair once."""
        from tvdiff_pyg.datasets.graph import as_graph

        return as_graph(self.ids, self.window.known, self.window.wanted)

    def summary(self) -> dict[str, Any]:
        """Plain values, in which the rows are the interactions plus all that was dropped."""
        train, test, guests = self.train, self.test, self.train.guests
        customers = range(train.shape[0]) if guests is None else np.flatnonzero(~guests)
        interactions = len(self.window.known) + len(self.window.fresh)
        summary = {
            "rows": interactions + sum(self.dropped.values()),
            "users": len(customers),
            "items": train.shape[1],
            "interactions": interactions,
            "train_pairs": len(self.window.known),
            "test_pairs": len(self.window.wanted),
            "dropped": self.dropped,
            "notes": self.notes,
            "first_users": [self.ids.users[user] for user in customers[:_EXAMPLES]],
            "first_items": self.ids.items[:_EXAMPLES],
        }
        if train.order is not None:
            orders = (rows.order for rows in (train, test) if rows.order is not None)
            summary["orders"] = sum(int(order.max(initial=-1)) + 1 for order in orders)
            summary["guest_orders"] = train.shape[0] - len(customers)
        if features := train.features:
            summary |= {
                "items_with_features": int(features.described.sum()),
                "new_items": int((~train.used()[1] & ~test.used()[1]).sum()),
                "tokens": features.token_weights.shape[1],
                "vector_width": features.numbers.shape[1],
            }
        return summary
