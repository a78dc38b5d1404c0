"""How well a model completes the open orders of a window."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from tvdiff_pyg.evaluation.metrics import CUTOFFS, Lists, user_counts
from tvdiff_pyg.evaluation.ranking import rank_unseen, shortlisted
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.questions import Questions, is_sessions, open_orders
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.ranking.signals.trend import Trend
from tvdiff_pyg.sparse import SparseMatrix

_TEST_CARTS = 2000


def cart_figures(
    scorer: Scorer | Pipeline, test: Window, cutoffs: Sequence[int]
) -> dict[str, dict[str, float]]:
    """The same carts with their customers, alone, and by the cosine over orders."""
    carts, alone = (open_orders(test, _TEST_CARTS, seed=0, customers=share) for share in (1, 0))
    if not len(carts.users):
        return {}
    asked = {"cart": (scorer, carts), "cart_baseline": (_order_cosines(scorer, test), alone)}
    if len(carts.histories.item) > len(alone.histories.item):
        asked["cart_alone"] = (scorer, alone)
    return {
        name: cart_lists(each, test, questions, max(cutoffs)).metrics(cutoffs)
        for name, (each, questions) in asked.items()
    }


def cart_lists(
    scorer: Scorer | Pipeline, window: Window, carts: Questions, k: int = max(CUTOFFS)
) -> Lists:
    """A list leaves out the cart's own items, except in sessions with repeats."""
    past, rows = window.past, torch.arange(len(carts.users))
    may_return = past.repeats and is_sessions(window.later)
    hidden = carts.histories.keep(carts.histories.in_cart & (not may_return))
    if isinstance(scorer, Pipeline):
        items = torch.from_numpy(shortlisted(scorer, carts.histories, carts.users, k, hidden))
    else:
        shown, own = (
            each.as_tensors(past.shape[1], past.device) for each in (carts.histories, hidden)
        )

        def score(history: SparseMatrix, block: Tensor | None) -> Tensor:
            assert block is not None
            scores, left_out = scorer(history, None), own.select(block)
            scores[left_out.row, left_out.col] = -torch.inf
            return scores

        items = rank_unseen(score, shown, rows, k, include_seen=True).items.cpu()
    return Lists(rows, items, carts.wanted.as_tensors(past.shape[1], "cpu"), user_counts(past))


def _order_cosines(scorer: Scorer | Pipeline, window: Window) -> Pipeline:
    """The simple baseline: an item's summed cosines to the cart's, and then the best sellers."""
    if isinstance(scorer, Pipeline) and Cart.name in scorer.index.signals:
        signals = {kind.name: scorer.index.signals[kind.name] for kind in (Cart, Trend)}
        return Pipeline(replace(scorer.index, signals=signals), Blend(), scorer.candidates)
    past = Past(window.past)
    signals = {kind.name: kind.build(past) for kind in (Cart, Trend)}
    return Pipeline(Index(past.facts, signals), Blend(), candidates=200)
