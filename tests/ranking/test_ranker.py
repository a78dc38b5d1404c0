"""The compiled network against the torch form that trains it."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking import learning
from tvdiff_pyg.ranking.index import Description
from tvdiff_pyg.ranking.ranker import Network, Ranker

NAMES = [f"signal.{letter}" for letter in "abcdefg"]
ROWS, PLACES = 3, 11


@pytest.fixture
def ranker():
    def network():
        weights = map(torch.randn_like, learning._first_weights(len(NAMES)))
        parts = (torch.randn(len(NAMES)), 0.5 + torch.rand(len(NAMES)), *weights)
        return Network(*(part.numpy() for part in parts))

    return Ranker(NAMES, (network(), network()))


@pytest.fixture
def values():
    return 3 * torch.randn(ROWS, len(NAMES), PLACES).numpy()


def described(names, values):
    """Every second row has an open order."""
    padded = np.pad(values, ((0, 0), (0, -len(names) % 4), (0, 0)))
    return Description(names, padded, np.arange(len(values)) % 2 == 1)


def test_each_question_is_scored_as_the_form_that_is_trained_would(ranker, values):
    found = Ranker.from_arrays(NAMES, ranker.arrays())(described(NAMES, values))
    for row in range(ROWS):
        mean, scale, *weights = map(torch.tensor, ranker.networks[row % 2])
        expected = learning._scores((torch.tensor(values[row].T) - mean) / scale, *weights)
        assert_allclose(found[row].T, expected, rtol=1e-4, atol=1e-3)


def test_it_reads_columns_by_name_and_ignores_an_added_one(ranker, values):
    more = np.concatenate([1e6 + values[:, :2], values[:, ::-1]], 1)
    found = ranker(described(["new.a", "new.b", *NAMES[::-1]], more))
    assert_allclose(found, ranker(described(NAMES, values)), rtol=1e-4, atol=1e-3)


def test_a_column_that_it_lacks_is_named(ranker, values):
    with pytest.raises(RunError, match=r"reads signal\.a"):
        ranker(described(NAMES[1:], values[:, 1:]))


def test_it_learns_the_telling_column_from_blocks_with_different_columns():
    chance = np.random.RandomState(0)

    def block(names):
        values = chance.randn(100, PLACES, len(names)).astype(np.float16)
        telling = values[:, :, names.index("telling")]
        gain = (telling == telling.max(1, keepdims=True)).astype(np.float32)
        return learning.Examples(names, np.arange(100), values, np.ones_like(gain, bool), gain)

    names = ["noise", "telling", "rare"]
    network = learning.learn([block(["telling", "other", "noise"]), block(names)], names)
    ranker, fresh = Ranker(names, (network, network)), block(names)
    scores = ranker(described(names, fresh.values.transpose(0, 2, 1).astype("f", order="C")))
    assert (scores.mean(1).argmax(1) == fresh.gain.argmax(1)).mean() > 0.85
