"""From a window of held-out rows to a ranker."""

from collections import Counter

import numpy as np
import torch

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.splits import earlier_windows, validation_rows
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.learning import Examples, examples_of, learn
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.questions import Questions, next_items, open_orders
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.shard import current_shard

# With fewer lists that hold a wanted item, a ranker learns little but noise.
_LEAST_EXAMPLES = 50
_MOST_EFFORT, _EFFORT_FOR_NEW_ROWS = 0.5, 10
# An update with fewer lists moves the ranker less, or it would forget what many more had taught it.
_AMPLE_EXAMPLES = 2000
_EARLIER_WINDOW_SHARE = 4
_NEW_USER_SHARE = 8
_CARTS_FOR_A_USER = 1
_SHARE_USERS, _SHARE_PLACES = 128, 20

_Found = tuple[list[Examples], list[Examples]]
"""The examples of next items, and those of open orders."""


def fit_ranker(
    index: Index, window: Window, settings: RankerSettings, least_examples: int = _LEAST_EXAMPLES
) -> Ranker | None:
    """Train a ranker, drawing on torch's generator. With too little to learn from there is none.

    With times it also learns from a few windows inside the past. The denoiser has seen those, so it
    has no say in them.

    Args:
        index: That of the window's past, with a denoiser that has seen no more.
    """
    found = _examples(index, window, settings)
    if not _count(*found):
        return None
    names = found[0][0].names
    for earlier in earlier_windows(window):
        _extend(found, Index.build(earlier.past, settings), earlier, settings)
    if _count(*found) < least_examples:
        return None
    if min(map(_count, found)) < _LEAST_EXAMPLES:  # One network then answers both questions.
        both = learn([block for blocks in found for block in blocks], names)
        return Ranker(names, (both, both))
    return Ranker(names, (learn(found[0], names), learn(found[1], names)))


def updated_ranker(
    old: Pipeline, added: Window, rows: Interactions, settings: RankerSettings
) -> Ranker:
    """Train on from a pipeline's ranker, the more so the more rows are new.

    Its own index and denoiser have not seen the added rows, so those teach it to weigh all signals.
    A tenth of all ``rows``, held out as for validation, keeps it in balance where they are few.
    """
    assert isinstance(old.weights, Ranker)
    held_out = Window.cut(rows, validation_rows(rows, int(torch.randint(2**30, ()))))
    found: _Found = ([], [])
    _extend(found, old.index, added, settings)
    _extend(found, Index.build(held_out.past, settings), held_out, settings)
    effort = min(_EFFORT_FOR_NEW_ROWS * len(added.later) / len(rows), _MOST_EFFORT)
    first, second = (
        learn(blocks, old.weights.names, start, effort * min(_count(blocks) / _AMPLE_EXAMPLES, 1))
        if _count(blocks)
        else start
        for blocks, start in zip(found, old.weights.networks, strict=True)
    )
    return Ranker(old.weights.names, (first, second))


def _examples(index: Index, window: Window, settings: RankerSettings, share: int = 1) -> _Found:
    """Those of a sample of the window's users and, with orders, of as many open orders."""
    seed, most = int(torch.randint(2**31, ())), settings.ranker_users // share
    users, carts = next_items(window, most, seed), []
    # All new users have the same candidates, so a few of them teach as much as many.
    is_new = users.histories.degree == 0
    users = users.select(np.flatnonzero(~is_new | (is_new.cumsum() <= most // _NEW_USER_SHARE + 1)))
    if index.facts.has_orders:
        orders = open_orders(window, most * _CARTS_FOR_A_USER, seed, customers=0.5, varied=True)
        carts = _of_every_shard(index, orders, settings.candidates)
    return _of_every_shard(index, users, settings.candidates), carts


def _extend(found: _Found, index: Index, window: Window, settings: RankerSettings) -> None:
    for blocks, more in zip(
        found, _examples(index, window, settings, _EARLIER_WINDOW_SHARE), strict=True
    ):
        blocks += more


def _of_every_shard(index: Index, questions: Questions, candidates: int) -> list[Examples]:
    shard, rows = current_shard(), np.arange(len(questions.users))
    found = examples_of(index, questions.select(rows[shard.span(len(rows))]), candidates)
    if shard.count == 1:
        return found
    columns = (torch.from_numpy(np.concatenate(c)) for c in [*zip(*found, strict=True)][1:])
    return [Examples(found[0].names, *(shard.concatenate(column).numpy() for column in columns))]


def _count(*found: list[Examples]) -> int:
    return sum(len(block.users) for blocks in found for block in blocks)


def signal_shares(pipeline: Pipeline, questions: Questions) -> dict[str, float]:
    """Each signal's share of all effects on the top 20 of some lists, the largest first.

    An effect is as in :meth:`Pipeline.effects`, and counts by its size, whether up or down.
    """
    histories = questions.histories.span(slice(0, _SHARE_USERS))
    items, output, effects = pipeline.effects(pipeline.query(histories))
    listed = ((-output).argsort(kind="stable").argsort() < _SHARE_PLACES) & (items >= 0)
    totals = Counter({name: float(np.abs(each[listed]).sum()) for name, each in effects.items()})
    return {name: total / (totals.total() or 1) for name, total in totals.most_common()}
