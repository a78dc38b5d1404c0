import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.sparse import SparseMatrix, svd
from tvdiff_pyg.sparse.svd import truncated_svd

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WORKED = torch.tensor([[1.0, 1, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1]])


def random_graph(users, items, device="cpu"):
    popularity = 0.5 / torch.arange(1, items + 1).sqrt()
    return SparseMatrix.from_dense((torch.rand(users, items) < popularity).float()).to(device)


@pytest.mark.parametrize("shape", [(400, 250), (250, 400)])
@pytest.mark.parametrize("powers", [(0.5, 0.5), (0.25, 0.5), (0, 0)])
def test_truncated_svd_finds_the_dense_subspace(shape, powers, device):
    graph = random_graph(*shape, device).normalized(*powers)
    singular, vectors = truncated_svd(graph, 20)
    _, expected, expected_vectors = torch.linalg.svd(graph.to_dense().double())
    assert_close(singular, expected[:20].float(), rtol=1e-4, atol=0)
    assert_close(vectors.t() @ vectors, torch.eye(20, device=device), atol=1e-4, rtol=0)
    overlap = (expected_vectors[:20] @ vectors.double()).square().sum()
    assert overlap > 19.99


@pytest.mark.parametrize(("copies", "rank"), [((2, 1), 50), ((1, 2), 50), ((30, 20), 10)])
def test_truncated_svd_gives_no_more_vectors_than_the_matrix_has(copies, rank, device):
    dense = WORKED.repeat(*copies).to(device)
    singular, vectors = truncated_svd(SparseMatrix.from_dense(dense), rank)
    assert len(singular) == 3
    assert_close(dense @ vectors @ vectors.t(), dense, atol=1e-4, rtol=0)


def test_truncated_svd_copes_with_equal_singular_values():
    singular, vectors = truncated_svd(SparseMatrix.from_dense(torch.eye(60)), 5)
    assert_close(singular, torch.ones(5))
    assert_close(vectors.t() @ vectors, torch.eye(5))


def test_truncated_svd_of_an_empty_graph_is_empty():
    singular, vectors = truncated_svd(SparseMatrix.from_dense(torch.zeros(3, 4)), 2)
    assert (singular.shape, vectors.shape) == ((0,), (4, 0))


@pytest.mark.parametrize("shape", [(400, 250), (250, 400)])
def test_an_svd_that_does_not_converge_warns_and_is_still_orthonormal(shape, monkeypatch):
    monkeypatch.setattr(svd, "_MOST_ROUNDS", 2)
    graph = random_graph(*shape).normalized(0.5, 0.5)
    with pytest.warns(RuntimeWarning, match=r"did not converge in 2 rounds: \d+ of 20 vectors"):
        singular, vectors = truncated_svd(graph, 20)
    assert_close(vectors.t() @ vectors, torch.eye(20), atol=1e-4, rtol=0)
    assert_close(singular, (graph @ vectors).norm(dim=0), atol=0, rtol=0.01)
