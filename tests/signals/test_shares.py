"""The signals' shares, against the effects that ``explain`` gives one item at a time."""

from collections import Counter

import pytest
import torch

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.signals.ranked import RankedScores
from tvdiff_pyg.signals.ranker import Ranker
from tvdiff_pyg.signals.shares import signal_shares
from tvdiff_pyg.signals.signal_set import SignalSet
from tvdiff_pyg.sparse import SparseMatrix


def test_a_share_is_of_the_effects_on_the_lists_of_the_validation_users():
    had = torch.rand(30, 40) < 0.2
    had[1, :30] = True  # This user has fewer than 20 candidates.
    wanted = ~had & (torch.arange(30) < 2).unsqueeze(1)
    past = Interactions.of(SparseMatrix.from_dense(had.float()))
    signals = SignalSet(past, RankerSettings(candidates=25))
    _, _, shortlist = next(signals.shortlists(past.history))
    ranked = RankedScores(Ranker(shortlist.features.size(2)), signals)

    sizes = Counter()
    for user in (0, 1):
        history = past.history.select(torch.tensor([user]))
        for item in ranked(history, None)[0].masked_fill(had[user], -torch.inf).topk(20).indices:
            sizes.update({title: abs(e) for title, e in ranked.effects(history, item).items()})

    shares = signal_shares(
        ranked, Window(past, Interactions.of(SparseMatrix.from_dense(wanted.float())))
    )
    expected = {signal.name: sizes[signal.title] / sizes.total() for signal in signals.signals}
    assert shares == pytest.approx(expected, abs=1e-4)
    assert list(shares.values()) == sorted(shares.values(), reverse=True)
