"""Where a sparse matrix's entries are, and the two kernels that run on them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

# Narrower tables are faster by the CSR kernel.
_LEAST_BAG_WIDTH = 16
_LEAST_COUNTING_SORT = 10_000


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
        if sorts_by_counting(row):
            # SciPy's conversion is a stable counting sort, several times faster than torch's.
            coo = sparse.coo_array((np.arange(len(row)), (row.numpy(), col.numpy())), shape=shape)
            coo.has_canonical_format = True  # Otherwise it would merge repeats and sort each row.
            csr = coo.tocsr()
            rowptr, col, order = (
                torch.from_numpy(part).long() for part in (csr.indptr, csr.indices, csr.data)
            )
            return cls(rowptr, col, shape[1]), order
        row, order = row.sort(stable=True)
        rowptr = torch.searchsorted(row, torch.arange(shape[0] + 1, device=row.device))
        return cls(rowptr, col[order], shape[1]), order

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
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.rowptr, self.col, value, self.shape, check_invariants=False
            )

    def times(self, value: Tensor, dense: Tensor) -> Tensor:
        """``A @ dense``, outside autograd."""
        shape, dense = (self.shape[0], dense.size(1)), dense.detach().contiguous()
        if len(self.col) == 0 or 0 in shape:
            return dense.new_zeros(shape)
        if dense.is_cpu and dense.dtype == torch.float32 and shape[1] >= _LEAST_BAG_WIDTH:
            # The fastest kernel on a CPU (benchmarks/kernels.py), if its inputs are detached.
            weights = value.detach().contiguous()
            return torch.nn.functional.embedding_bag(
                self.col, dense, self.rowptr[:-1], mode="sum", per_sample_weights=weights
            )
        # With beta=0 into an empty tensor, the result is written once; `@` also zeroes and copies.
        out = dense.new_empty(shape)
        return torch.addmm(out, self.csr(value), dense, beta=0, out=out)

    def transposed_times(self, value: Tensor, dense: Tensor) -> Tensor:
        """``A.T @ dense``, outside autograd."""
        layout, order = self.transposed
        return layout.times(value.index_select(0, order), dense)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """``left @ right.T`` at the entries alone, outside autograd."""
        zeros = left.new_zeros(len(self.col))
        if len(self.col) == 0:
            return zeros
        if len(self.col) > len(left) * len(right):  # The kernel refuses this many repeated entries.
            return (left @ right.t())[self.row, self.col]
        with torch.autocast(left.device.type, enabled=False):
            product: Tensor = torch.sparse.sampled_addmm(
                self.csr(zeros), left.contiguous(), right.contiguous().t(), beta=0
            )
        return product.values()


def sorts_by_counting(row: Tensor) -> bool:
    """Whether these entries are sorted by SciPy, which takes one core."""
    return row.is_cpu and len(row) >= _LEAST_COUNTING_SORT


def offsets(counts: Tensor) -> Tensor:
    """``[0, c0, c0 + c1, …]``."""
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))
