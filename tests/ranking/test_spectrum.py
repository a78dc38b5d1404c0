import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.ranking.dense import links_of
from tvdiff_pyg.ranking import spectrum


@pytest.mark.parametrize("shape", [(90, 60), (40, 70)])
def test_the_leading_vectors_are_those_of_the_dense_svd(shape, monkeypatch):
    monkeypatch.setattr(spectrum, "BLOCK_ROWS", 16)
    chance = np.random.RandomState(0)
    together = np.arange(shape[0])[:, None] % 4 == np.arange(shape[1]) % 4
    graph = (chance.rand(*shape) < np.where(together, 0.6, 0.05)) / 10
    found = spectrum.right_singular_vectors(links_of(graph), 4)(slice(0, shape[1]))
    expected = np.linalg.svd(graph)[2][:4].T
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize(("graph", "projection"), [(np.ones((3, 4)), 0.25), (np.zeros((3, 4)), 0)])
def test_directions_that_the_graph_lacks_are_zero(graph, projection):
    found = spectrum.right_singular_vectors(links_of(graph), 2)(slice(0, 4))
    assert_allclose(found @ found.T, np.full((4, 4), projection), atol=1e-5)
