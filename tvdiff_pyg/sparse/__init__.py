"""A sparse matrix, its kernels, and the graph maths that is built on it."""

from tvdiff_pyg.sparse.matrix import SparseMatrix

__all__ = ["SparseMatrix"]
