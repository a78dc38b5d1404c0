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
_EARLIER_WINDOW_SHARE = 4
_NEW_USER_SHARE = 8
_SHARE_USERS, _SHARE_PLACES = 128, 20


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
    if not _count(found):
        return None
    for earlier in earlier_windows(window):
        index = Index.build(earlier.past, settings)
        found += _examples(index, earlier, settings, _EARLIER_WINDOW_SHARE)
    return learn(found) if _count(found) >= least_examples else None


def updated_ranker(
    old: Pipeline, added: Window, rows: Interactions, settings: RankerSettings
) -> Ranker:
    """Train on from a pipeline's ranker, the more so the more rows are new.

    Its own index and denoiser have not seen the added rows, so those teach it to weigh all signals.
    A tenth of all ``rows``, held out as for validation, keeps it in balance where they are few.
    """
    assert isinstance(old.weights, Ranker)
    held_out = Window.cut(rows, validation_rows(rows, int(torch.randint(2**30, ()))))
    found = _examples(old.index, added, settings, _EARLIER_WINDOW_SHARE)
    found += _examples(
        Index.build(held_out.past, settings), held_out, settings, _EARLIER_WINDOW_SHARE
    )
    effort = min(_EFFORT_FOR_NEW_ROWS * len(added.later) / len(rows), _MOST_EFFORT)
    return learn(found, old.weights, effort) if _count(found) else old.weights


def _examples(
    index: Index, window: Window, settings: RankerSettings, share: int = 1
) -> list[Examples]:
    """Those of a sample of the window's users and, with orders, of as many open orders."""
    seed, shard = int(torch.randint(2**31, ())), current_shard()
    most, candidates = settings.ranker_users // share, settings.candidates
    users = next_items(window, most, seed)
    # All new users have the same candidates, so a few of them teach as much as many.
    is_new = users.histories.degree == 0
    asked = [
        users.select(np.flatnonzero(~is_new | (is_new.cumsum() <= most // _NEW_USER_SHARE + 1)))
    ]
    if index.facts.has_orders:
        asked.append(open_orders(window, most, seed, customers=0.5, varied=True))
    own = (each.select(np.arange(len(each.users))[shard.span(len(each.users))]) for each in asked)
    found = [block for each in own for block in examples_of(index, each, candidates)]
    if shard.count == 1:
        return found
    columns = (torch.from_numpy(np.concatenate(c)) for c in [*zip(*found, strict=True)][1:])
    return [Examples(found[0].names, *(shard.concatenate(column).numpy() for column in columns))]


def _count(found: list[Examples]) -> int:
    return sum(len(block.users) for block in found)


def signal_shares(pipeline: Pipeline, questions: Questions) -> dict[str, float]:
    """Each signal's share of all effects on the top 20 of some lists, the largest first.

    An effect is as in :meth:`Pipeline.effects`, and counts by its size, whether up or down.
    """
    histories = questions.histories.span(slice(0, _SHARE_USERS))
    items, output, effects = pipeline.effects(pipeline.query(histories))
    listed = ((-output).argsort(kind="stable").argsort() < _SHARE_PLACES) & (items >= 0)
    totals = Counter({name: float(np.abs(each[listed]).sum()) for name, each in effects.items()})
    return {name: total / (totals.total() or 1) for name, total in totals.most_common()}
