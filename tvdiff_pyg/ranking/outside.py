"""Signals from outside the library."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

import numpy as np

from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.ranking.links import Links
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Signal
from tvdiff_pyg.settings import plugins
from tvdiff_pyg.settings.ranker import SIGNALS

SignalClassT = TypeVar("SignalClassT", bound=type[Signal])

_STORABLE = ("bool", "int32", "int64", "float32", "float64")
_LARGEST = 65_504  # The ranker's examples are kept in half precision.
_PROBED_USERS, _PROBED_ITEMS = 8, 2**14


def register_signal(name: str) -> Callable[[SignalClassT], SignalClassT]:
    """A class decorator that gives a :class:`Signal` to every ranker that is trained from now on.

    It makes the class a frozen dataclass, whose fields are stored in the run.

    Raises:
        SettingsError: The name is taken, or the class is no whole signal.
    """
    plugins.require_word("signal", name)

    def register(kind: SignalClassT) -> SignalClassT:
        if not issubclass(kind, Signal) or kind.columns is Signal.columns:
            raise SettingsError(f"{kind.__name__} must be a subclass of Signal, with columns().")
        plugins.enter(plugins.OUTSIDE_SIGNALS, "signal", name, kind, (*SIGNALS, "known"))
        kind.name, kind.title = name, vars(kind).get("title", name)
        if "__dataclass_fields__" not in vars(kind):
            dataclass(frozen=True)(kind)
        return kind

    return register


def outside_signal(name: str) -> type[Signal]:
    """Before a name is refused, every plugin is loaded. It never decides what is imported."""
    failures = [] if name in plugins.OUTSIDE_SIGNALS else plugins.load_all_plugins()
    if name not in plugins.OUTSIDE_SIGNALS:
        cause = f"The ranker reads the outside signal {name!r}, so {plugins.how_to_load()}."
        raise RunError(" ".join((cause, *failures)))
    return plugins.OUTSIDE_SIGNALS[name]


def require_sound(signal: Signal, past: Past) -> None:
    """Try a signal on a few users and a new one, so that its fault shows before any training."""
    for field in fields(cast(Any, signal)):
        value = getattr(signal, field.name)
        is_array = isinstance(value, np.ndarray | np.number | int | float)
        if not (
            field.type in (Links, "Links") or (is_array and np.asarray(value).dtype in _STORABLE)
        ):
            raise SettingsError(
                f"The signal {signal.name!r} cannot store its field {field.name}. Make it a "
                f"number, Links, or an array of {', '.join(_STORABLE)}."
            )
    some = past.histories.select(np.arange(_PROBED_USERS) % past.histories.num_rows)
    items = np.arange(min(past.facts.num_items, _PROBED_ITEMS), dtype=np.int32)
    query = Query(past.facts, some.keep(some.row > 0), len(items))
    signal.offers(query)
    for group in signal.columns(query, np.tile(items, (_PROBED_USERS, 1))):
        least, most = (0, np.inf) if group.are_amounts else (-_LARGEST, _LARGEST)
        if not ((least <= group.values) & (group.values < most)).all():
            raise SettingsError(
                f"The signal {signal.name!r} must give {', '.join(group.names)} as numbers from "
                f"{least:,} to {most:,}, for any item and even for an empty history."
            )
