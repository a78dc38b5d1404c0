import numpy as np
import pytest

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import TVDiff
from tvdiff_pyg.settings import TVDiffSettings


@pytest.mark.parametrize(
    ("shape", "eps"),
    [((29_858, 40_981), 1e-8), ((250_000, 500_000), 1e-10)],
    ids=["paper", "large"],
)
def test_adams_epsilon_shrinks_with_the_mean_loss_beyond_the_papers_sizes(shape, eps):
    model = TVDiff(Interactions(np.zeros((2, 1), int), shape), TVDiffSettings(hidden=1))
    assert model.stages()[0].optimizer.defaults["eps"] == pytest.approx(eps, rel=1e-9, abs=0)
