"""What is known of items apart from who had them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from tvdiff_pyg.sparse.matrix import SparseMatrix

HAS_TOKEN = ("item", "has", "token")


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """A row for each item. An item that the catalogue lacks has no token, and a vector of zeros.

    Attributes:
        tokens: Items x words and categories, under tf-idf weights. A row has unit length.
        vectors: ``[items, width]`` standardised numbers and given vectors. The width may be 0.
    """

    tokens: SparseMatrix
    vectors: Tensor

    @classmethod
    def of(cls, data: HeteroData) -> "ItemFeatures | None":
        """From a graph's ``('item', 'has', 'token')`` edges and its items' ``x``, if it has any."""
        items, vectors = data["item"].num_nodes, data["item"].get("x")
        if HAS_TOKEN in data.edge_types:
            edges, shape = data[HAS_TOKEN], (items, data["token"].num_nodes)
            tokens = SparseMatrix.from_edge_index(edges.edge_index, shape, edges.get("edge_weight"))
        elif vectors is None:
            return None
        else:
            tokens = SparseMatrix.from_dense(vectors.new_zeros(items, 0, dtype=torch.float32))
        return cls(tokens, tokens.value.new_zeros(items, 0) if vectors is None else vectors.float())

    @property
    def described(self) -> Tensor:
        """A mask of the items that have any feature."""
        return (self.tokens.degree > 0) | self.vectors.any(1)

    @cached_property
    def views(self) -> list[SparseMatrix]:
        """The tokens and the vectors, where there are any, as rows whose products are cosines."""
        vectors = SparseMatrix.from_dense(functional.normalize(self.vectors, dim=1))
        return [view for view in (self.tokens, vectors) if view.nnz]

    def first(self, count: int) -> "ItemFeatures":
        return ItemFeatures(self.tokens.select(torch.arange(count)), self.vectors[:count])

    def padded(self, count: int) -> "ItemFeatures":
        """With rows for ``count`` items, of which the added ones have no feature."""
        tokens, added = self.tokens, count - len(self.vectors)
        grown = SparseMatrix.from_edge_index(
            tokens.edge_index, (count, tokens.shape[1]), tokens.value
        )
        return ItemFeatures(grown, functional.pad(self.vectors, (0, 0, 0, added)))

    def to(self, device: torch.device | str) -> "ItemFeatures":
        return ItemFeatures(self.tokens.to(device), self.vectors.to(device))
