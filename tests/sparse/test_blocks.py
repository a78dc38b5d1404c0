import pytest
import torch

from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks

DENSE = torch.arange(35.0).view(7, 5) % 3


@pytest.mark.parametrize(
    ("options", "lengths"),
    [({}, [7]), ({"cells": 21}, [3, 3, 1]), ({"cells": 0}, [1] * 7), ({"size": 4}, [4, 3])],
)
def test_blocks_cover_every_row_in_order(options, lengths):
    blocks = list(row_blocks(SparseMatrix.from_dense(DENSE), **options))
    assert [span.stop - span.start for span, _ in blocks] == lengths
    assert all(block.to_dense().equal(DENSE[span]) for span, block in blocks)


@pytest.mark.parametrize("rows", [[6, 0, 0, 3, 2], []])
def test_chosen_rows_are_cut_as_a_tensor_is_split(rows):
    rows = torch.tensor(rows, dtype=torch.long)
    blocks = row_blocks(SparseMatrix.from_dense(DENSE), rows, size=2)
    for (span, block), expected in zip(blocks, rows.split(2), strict=True):
        assert rows[span].equal(expected)
        assert block.to_dense().equal(DENSE[expected])
