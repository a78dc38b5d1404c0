"""The ranker as a model's last stage: training it, and scoring through it."""

from typing import Any

import torch

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.splits import earlier_windows
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models.base import BlendedScorer, InnerProductScorer, Model, Scorer
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.signals.denoiser import Denoiser
from tvdiff_pyg.signals.examples import examples_of
from tvdiff_pyg.signals.item_graph import ItemWalk
from tvdiff_pyg.signals.ranked import RankedScores
from tvdiff_pyg.signals.ranker import Examples, Ranker
from tvdiff_pyg.signals.signal_set import SignalSet
from tvdiff_pyg.sparse.filters import filter_rows

# With fewer shortlists that hold a wanted item, a ranker learns little but noise.
_LEAST_EXAMPLES = 50
_EARLIER_WINDOW_SHARE = 4
_LEFT_OUT = (
    "the ranker and its other signals, which reorder each user's best items. Train with "
    "filter_weight=0 and neighbor_weight=0 for vectors that give the whole score"
)


def wants_ranker(model: Model[Any]) -> bool:
    return isinstance(model.settings, RankerSettings) and model.settings.ranker


def one_hop(past: Interactions) -> Scorer:
    """The first of the ranker's signals, which is ready at once and needs no training."""
    walk = ItemWalk(past)
    return lambda history, _: filter_rows(lambda rows: walk(rows, hops=1)[0].t(), history)


def fit_ranker(model: Model[Any], validation: Window) -> RankedScores | None:
    """Train a ranker, drawing on torch's generator. With too little to learn from there is none.

    With times it also learns from a few windows inside the training rows. The denoiser has seen
    those, so it has no say in them.

    Args:
        model: A trained model that :func:`wants_ranker`, and has not seen the validation pairs.
        validation: The model's training rows, and the pairs that were held out of them.

    Returns:
        Scores for the validation pairs, in which each user gets a head that never saw them.
    """
    if validation.future.nnz == 0:
        return None
    settings, vectors = model.settings, _vectors(model)
    signals = _signals(model, vectors, validation.past)
    found = examples_of(signals, validation.future, settings.ranker_users)
    if not any(len(part.users) for part in found):
        return None
    for window in earlier_windows(validation):
        earlier = SignalSet(window.past, settings, Denoiser(None) if vectors else None)
        found += examples_of(earlier, window.future, settings.ranker_users // _EARLIER_WINDOW_SHARE)
    if sum(len(part.users) for part in found) < _LEAST_EXAMPLES:
        return None
    examples = Examples(*(torch.cat(column) for column in zip(*found, strict=True)))
    del found
    ranker = Ranker(examples.features.size(2)).to(model.device)
    ranker.learn(examples)
    return RankedScores(ranker, signals, held_out=True)


def through_ranker(
    model: Model[Any], ranker: Ranker, past: Interactions
) -> tuple[Scorer, RankedScores]:
    """The model's final scorer and its ranked part, with signals built from all that is known."""
    vectors = _vectors(model)
    ranked = RankedScores(ranker.to(model.device), _signals(model, vectors, past))
    return (BlendedScorer(ranked, vectors, _LEFT_OUT) if vectors else ranked), ranked


def _vectors(model: Model[Any]) -> InnerProductScorer | None:
    with torch.no_grad():
        return model.eval().ranker_input()


def _signals(
    model: Model[Any], vectors: InnerProductScorer | None, past: Interactions
) -> SignalSet:
    denoiser = Denoiser(lambda history: vectors(history, None)) if vectors else None
    return SignalSet(past, model.settings, denoiser)
