import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.nn import SparseMatrix
from tvdiff_pyg.sparse.filters import (
    chebyshev_filter,
    item_product,
    low_pass,
    plateau_coefficients,
    to_signal,
    truncated_svd,
)

WORKED = torch.tensor([[1.0, 1, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1]])


def random_graph(users, items, device="cpu"):
    popularity = 0.5 / torch.arange(1, items + 1).sqrt()
    return SparseMatrix.from_dense((torch.rand(users, items) < popularity).float()).to(device)


def test_item_product_has_the_worked_values():
    graph = SparseMatrix.from_dense(WORKED)
    product = item_product(graph.normalized(0.5, 0.5), to_signal(graph))
    assert product[:, 0].tolist() == pytest.approx([0.75687, 0.78465, 0.28868, 0.42815], abs=1e-5)


def test_plateau_coefficients_have_the_worked_values():
    expected = [0.5, -0.49268, 0, -0.03233, 0, 0.02112, 0, -0.00111, 0]
    assert plateau_coefficients(8, 1.5) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("coefficients", [[2.0], [0.5, -1.0], [0.3, -0.2, 0.0, 0.7, 0.1]])
def test_chebyshev_filter_scales_each_eigenvector_by_the_polynomial(coefficients):
    graph = random_graph(20, 12).normalized(0.5, 0.5)
    values, vectors = torch.linalg.eigh(graph.to_dense().t() @ graph.to_dense())
    response = np.polynomial.chebyshev.chebval(1 - 2 * values.numpy(), coefficients)
    signal = vectors.clone()
    filtered = chebyshev_filter(graph, signal, coefficients)
    assert_close(filtered, vectors * torch.tensor(response).float(), atol=1e-4, rtol=0)
    assert torch.equal(signal, vectors)


def test_low_pass_is_the_dense_product_and_ignores_an_item_with_no_user():
    history, basis = random_graph(5, 4), torch.randn(4, 2)
    before, after = torch.tensor([1, 1 / 2, 0, 1 / 3]), torch.tensor([1.0, 2, 0, 3])
    filtered = low_pass(basis, torch.tensor([1.0, 4, 0, 9]), 0.5)(history)
    assert_close(filtered.t(), (history.to_dense() * before) @ basis @ basis.t() * after)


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
