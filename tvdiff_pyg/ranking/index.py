"""The index: every signal that suits the data, built once from the past."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.ranking.links import Floats, Items, Links, take_turns
from tvdiff_pyg.ranking.outside import outside_signal, require_sound
from tvdiff_pyg.ranking.past import Facts, Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.ranking.signals.content import Content
from tvdiff_pyg.ranking.signals.denoiser import Denoiser
from tvdiff_pyg.ranking.signals.habit import Habit
from tvdiff_pyg.ranking.signals.item_graph import ItemGraph
from tvdiff_pyg.ranking.signals.low_pass import LowPass
from tvdiff_pyg.ranking.signals.nearest_items import NearestItems
from tvdiff_pyg.ranking.signals.order import Order
from tvdiff_pyg.ranking.signals.repeat import Repeat
from tvdiff_pyg.ranking.signals.similar_users import SimilarUsers
from tvdiff_pyg.ranking.signals.trend import Trend
from tvdiff_pyg.ranking.signals.user import User
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.shard import current_shard

KINDS: tuple[type[Signal], ...] = (
    *(ItemGraph, SimilarUsers, NearestItems, LowPass, Order, Repeat, Content),
    *(Cart, Habit, User, Trend),
)
_BLENDED = (ItemGraph, NearestItems, Content, Cart, Trend)
_POOL_SIZE = 3
_TIE_BREAK = 1e-6
_LEAST_AMOUNT = np.float32(3e-3)


class Description(NamedTuple):
    """What the signals say of some candidates."""

    names: list[str]
    """Each column's, as ``signal.column``."""
    values: Floats
    """``[rows, columns, candidates]``"""
    is_open: NDArray[np.bool_]
    """Whether each row asks for the rest of an open order, and not for the next items."""


@dataclass(frozen=True)
class Index:
    """All that the pipeline reads.

    Attributes:
        signals: By name. The trend is always there, since it fills up the candidates.
        left_out: The signals that neither offer nor describe.
    """

    facts: Facts
    signals: dict[str, Signal]
    left_out: Collection[str] = ()

    @classmethod
    def build(
        cls, rows: Interactions, settings: RankerSettings, columns: Collection[str] = ()
    ) -> Self:
        """With no ranker in the settings, it has only the signals of the fixed blend.

        The signals of a trained ranker's ``columns`` are built even if they no longer suit.
        """
        past, left_out = Past(rows, settings.least_degree), settings.left_out
        kinds, read = KINDS if settings.ranker else _BLENDED, {c.partition(".")[0] for c in columns}
        kinds = tuple(kind for kind in kinds if kind.name in read or kind.suits(past))
        kinds = tuple(kind for kind in kinds if kind is Trend or kind.name not in left_out)
        signals = {kind.name: _shared(kind.build(past)) for kind in kinds}
        for name in settings.outside_in_use if settings.ranker else ():
            if (outside := outside_signal(name)).suits(past):
                require_sound(signal := outside.build(past), past)
                signals[name] = _shared(signal)
        return cls(past.facts, signals, sorted(left_out))

    def with_denoiser(self, denoiser: Denoiser | None) -> Self:
        return replace(self, signals=self.signals | {Denoiser.name: denoiser}) if denoiser else self

    def retrieve(self, query: Query) -> Items:
        """Each row's candidates: every signal's best, then every one's second best, and so on."""
        offers = [items for signal in self._speaking for items in signal.offers(query)]
        if (denoiser := self.denoiser) and denoiser.name not in self.left_out:
            size = len(self.trend.leaders) if self.facts.cold_start else _POOL_SIZE * query.count
            offers.insert(0, denoiser.best_of(query, self._in_turn(query, offers, size)))
        return self._in_turn(query, offers, query.count)

    def describe(self, query: Query, items: Items) -> Description:
        groups = [(s.name, group) for s in self._speaking for group in s.columns(query, items)]
        amounts, plain = ([g for g in groups if g[1].are_amounts is kind] for kind in (True, False))
        names = [f"{signal}.{name}" for signal, group in amounts for name in group.names]
        count = len(names)
        names += [f"{name}_share" for name in names]
        names += [f"{signal}.{name}" for signal, group in plain for name in group.names]
        # The ranker's kernel reads four columns at a time.
        values = np.zeros((len(items), -(-len(names) // 4) * 4, items.shape[1]), np.float32)
        sizes, shares = values[:, :count], values[:, count : 2 * count]
        _fill(sizes, amounts)
        np.sqrt(sizes / (sizes.max(2, keepdims=True) + np.float32(1e-30)), out=shares)
        np.log(sizes + _LEAST_AMOUNT, out=sizes)
        _fill(values[:, 2 * count :], plain)
        return Description(names, values, query.is_open)

    def backing(self, query: Query, items: Items) -> NDArray[np.float64]:
        """The first signal's scores of any items. The trend breaks ties and serves new users."""
        signals = sorted(self._speaking, key=lambda signal: signal is not self.denoiser)
        own = next((s for signal in signals if (s := signal.scores(query, items)) is not None), 0)
        known = (query.latest.degree > 0)[:, None]
        return np.where(known, own, 0) + _TIE_BREAK * self.trend.shares[items].astype(np.float64)

    @property
    def trend(self) -> Trend:
        return cast(Trend, self.signals[Trend.name])

    @property
    def denoiser(self) -> Denoiser | None:
        return cast(Denoiser | None, self.signals.get(Denoiser.name))

    @property
    def _speaking(self) -> list[Signal]:
        return [signal for name, signal in self.signals.items() if name not in self.left_out]

    def _in_turn(self, query: Query, offers: list[Items], count: int) -> Items:
        leaders, turns = self.trend.leaders, len(offers) * query.count
        line = np.full((query.num_rows, turns + len(leaders)), -1, np.int32)
        for turn, items in enumerate(offers):
            line[:, turn : len(offers) * items.shape[1] : len(offers)] = items
        line[:, turns:] = leaders
        return take_turns(line, count, query.barred)


def _shared(part: Any) -> Any:
    """A signal, or a field of one, with no array that a process holds for itself alone."""
    if current_shard().count == 1:
        return part
    if isinstance(part, Signal):
        own = {field.name: getattr(part, field.name) for field in fields(cast(Any, part))}
        return type(part)(**{name: _shared(value) for name, value in own.items()})
    if isinstance(part, Links):
        return Links(*map(_shared, part))
    return current_shard().share(part) if np.ndim(part) else part


def _fill(values: Floats, groups: list[tuple[str, Columns]]) -> None:
    at = 0
    for _, group in groups:
        values[:, at : at + len(group.names)] = group.values
        at += len(group.names)
