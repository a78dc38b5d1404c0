"""Where a sparse matrix's entries are, apart from their values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from tvdiff_pyg.sparse import kernels


@dataclass(eq=False)
class Layout:
    """Compressed rows, as plain tensors. Columns need not be sorted within a row.

    What is derived is kept, so a graph is transposed once, and nothing here waits for a GPU
    once ``host_degree`` is known.
    """

    rowptr: Tensor
    col: Tensor
    num_cols: int

    @classmethod
    def from_degree(cls, host_degree: Tensor, col: Tensor, num_cols: int) -> Self:
        layout = cls(offsets(host_degree).to(col.device, non_blocking=True), col, num_cols)
        layout.host_degree = host_degree
        return layout

    @classmethod
    def sort(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple[Self, Tensor]:
        """The layout of entries in any order, and the order in which it holds them."""
        rowptr, col, order = kernels.coo_to_csr(row, col, shape)
        return cls(rowptr, col, shape[1]), order

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rowptr) - 1, self.num_cols

    @cached_property
    def degree(self) -> Tensor:
        return self.rowptr.diff()

    @cached_property
    def host_degree(self) -> Tensor:
        return self.degree.cpu()

    @cached_property
    def row(self) -> Tensor:
        return torch.repeat_interleave(self.degree, output_size=len(self.col))

    @cached_property
    def transposed(self) -> tuple["Layout", Tensor]:
        return Layout.sort(self.col, self.row, (self.num_cols, self.shape[0]))

    def csr(self, value: Tensor) -> Tensor:
        """A torch CSR view. It is never stored: those break deepcopy and safetensors."""
        return kernels.csr_tensor(self.rowptr, self.col, value, self.num_cols)

    def times(self, value: Tensor, dense: Tensor) -> Tensor:
        """``A @ dense``, outside autograd."""
        return kernels.spmm(self.rowptr, self.col, value, self.num_cols, dense)

    def transposed_times(self, value: Tensor, dense: Tensor) -> Tensor:
        """``A.T @ dense``, outside autograd."""
        layout, order = self.transposed
        return layout.times(value.index_select(0, order), dense)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """``left @ right.T`` at the entries alone, outside autograd."""
        return kernels.sddmm(self.rowptr, self.col, self.num_cols, left, right)


def offsets(counts: Tensor) -> Tensor:
    """``[0, c0, c0 + c1, …]``."""
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))
