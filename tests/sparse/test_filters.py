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
