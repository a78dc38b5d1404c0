"""Runs of formats 1 and 2 stored no index, and their ranker read columns that no longer exist."""

import torch

from tvdiff_pyg.hardware import seeded
from tvdiff_pyg.interactions.splits import validation_rows
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.ranking.fitting import fit_ranker
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.ranking.signals.denoiser import Denoiser
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.storage.run_data import RunData

_SEED = 0


def relearnt_ranker(
    data: RunData, settings: RankerSettings, denoiser: Denoiser | None
) -> Ranker | None:
    """Learn an older run's ranker again, from its own validation rows where it has any.

    Args:
        denoiser: That of the training rows alone. An update has none, since its weights have seen
            every row, and its new ranker then does not read the denoiser.
    """
    window = data.before_test.validation_window
    if not len(window.wanted):
        window = Window.cut(data.known_rows, validation_rows(data.known_rows, _SEED))
    with seeded(torch.device("cpu"), _SEED):
        index = Index.build(window.past, settings).with_denoiser(denoiser)
        return fit_ranker(index, window, settings, least_examples=1)
