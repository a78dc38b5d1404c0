"""How many items each user is about to have, from how lately, how often and how much they had."""

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.outliers import outsized
from tvdiff_pyg.serving.model import Log

Floats = NDArray[np.float64]

_LATEST_SHARE = 0.2
_FADING_SPANS = (0.25, 1, 4)
_OCCASIONS_PER_SPAN = 60
_RIDGE, _ROUNDS = 1.0, 12


def expected_items(log: Log, users: int, repeats: bool) -> Floats:
    """The distinct items of each user, in as long a span as the latest fifth of the rows covers.

    A Poisson regression learns that span from the rows before it, and is then asked about the next.
    An outsized account teaches it nothing.
    With no times, a user is taken to go on in proportion to what they have.
    """
    pair = log.user.astype(np.int64) * (int(log.item.max()) + 1) + log.item
    _, firsts = np.unique(pair, return_index=True)
    degree = np.bincount(log.user[firsts], minlength=users)
    in_proportion: Floats = degree.clip(1) * _LATEST_SHARE
    if log.time is None:
        return in_proportion
    is_usual = ~outsized(degree)[log.user]
    cut, end = np.quantile(log.time[is_usual], [1 - _LATEST_SHARE, 0.999])
    past = log.time < cut
    later = ~past if repeats else ~past & ~np.isin(pair, pair[past])
    _, firsts = np.unique(pair[later], return_index=True)
    known = np.unique(log.user[past & is_usual])
    counts = np.bincount(log.user[later][firsts], minlength=users)[known]
    if end <= cut or not counts.any():
        return in_proportion
    span = end - cut
    before = _habits(log.user[past], (cut - log.time[past]) / span, users)[known]
    now = _habits(log.user, (end - log.time).clip(0) / span, users)
    return _rates(now, _poisson_weights(before, counts))


def _habits(user: NDArray[np.integer], age: Floats, users: int) -> Floats:
    """A constant, and the logs of rows and of occasions, plain and faded, and of two ages."""
    latest, earliest = np.full(users, age.max()), np.zeros(users)
    np.minimum.at(latest, user, age)
    np.maximum.at(earliest, user, age)
    slot = (age * _OCCASIONS_PER_SPAN).astype(np.int64)
    _, occasions = np.unique(slot * users + user, return_index=True)
    sums = [
        np.bincount(user[rows], np.exp(-age[rows] / span), users)
        for rows in (slice(None), occasions)
        for span in (*_FADING_SPANS, np.inf)
    ]
    return np.column_stack([np.ones(users), *np.log1p([*sums, latest, earliest])])


def _poisson_weights(habits: Floats, counts: NDArray[np.integer]) -> Floats:
    """By iteratively reweighted least squares. The constant is not shrunk."""
    ridge = np.diag([0] + [_RIDGE] * (habits.shape[1] - 1))
    rates = (counts + counts.mean()) / 2
    for _ in range(_ROUNDS):
        target = rates * np.log(rates) + counts - rates
        weights = np.linalg.solve(habits.T * rates @ habits + ridge, habits.T @ target)
        rates = _rates(habits, weights)
    return weights


def _rates(habits: Floats, weights: Floats) -> Floats:
    rates: Floats = np.exp((habits @ weights).clip(-20, 20))
    return rates
