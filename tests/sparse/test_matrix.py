import pytest
import torch
from torch.testing import assert_close

from tvdiff_pyg.nn import SparseMatrix


@pytest.mark.parametrize("shape", [(5, 9), (9, 5)])
def test_products_have_the_right_gradients(shape, random_rows):
    matrix = SparseMatrix.from_dense(random_rows(*shape, 0.5))
    value = torch.rand(matrix.nnz, dtype=torch.double, requires_grad=True)
    left, right = (torch.randn(n, 3, dtype=torch.double, requires_grad=True) for n in shape)
    assert_close(matrix.with_value(value) @ right, matrix.with_value(value).to_dense() @ right)
    assert_close(matrix.dots(left, right), (left @ right.t())[matrix.row, matrix.col])
    assert torch.autograd.gradcheck(lambda v, x: matrix.with_value(v) @ x, (value, right))
    assert torch.autograd.gradcheck(matrix.dots, (left, right))


def test_rows_are_selected_transposed_and_searched_like_dense(random_rows, device):
    dense = (random_rows(7, 11) * torch.rand(7, 11)).to(device)
    matrix, rows = SparseMatrix.from_dense(dense), torch.tensor([3, 0, 3, 6])
    assert_close(matrix.select(rows).to_dense(), dense[rows])
    assert_close(matrix.t().to_dense(), dense.t())
    assert_close(SparseMatrix.stack([matrix, matrix]).to_dense(), torch.cat([dense, dense]))
    grid = torch.arange(7, device=device)[:, None], torch.arange(11, device=device)
    assert torch.equal(matrix.contains(*grid), dense != 0)


@pytest.mark.parametrize("entries", [50, 50_000])
def test_entries_keep_their_order_within_a_row(entries, device):
    edge_index = torch.randint(1, 40, (2, entries), device=device)
    matrix = SparseMatrix.from_edge_index(edge_index, (45, 40))
    assert torch.equal(matrix.edge_index, edge_index[:, edge_index[0].argsort(stable=True)])
    assert matrix.shape == (45, 40)


def test_an_empty_matrix_multiplies_to_zero(device):
    matrix = SparseMatrix.from_dense(torch.zeros(3, 4, device=device))
    assert torch.equal(matrix @ torch.ones(4, 2, device=device), torch.zeros(3, 2, device=device))
