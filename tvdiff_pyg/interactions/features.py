"""What is known of items apart from who had them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.edge_types import HAS_TOKEN

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from torch import Tensor
    from torch_geometric.data import HeteroData

    from tvdiff_pyg.sparse import SparseMatrix


@dataclass(frozen=True, eq=False)
class ItemFeatures:
    """A row for each item. An item that the catalogue lacks has no token, and numbers of 0.

    Attributes:
        token_weights: Items x words and categories, under tf-idf weights. A row has unit length.
        numbers: ``[items, width]`` standardised numbers and given vectors. The width may be 0.
        device: Where the tensor views, :attr:`tokens` and :attr:`vectors`, are made.
    """

    token_weights: "csr_array"
    numbers: NDArray[np.float32]
    device: str = "cpu"

    @classmethod
    def from_entries(
        cls,
        entries: NDArray[np.integer],
        weights: NDArray[np.float32],
        tokens: int,
        numbers: NDArray[np.float32],
    ) -> Self:
        """From ``[2, entries]`` item and token numbers."""
        from scipy.sparse import csr_array

        return cls(csr_array((weights, tuple(entries)), shape=(len(numbers), tokens)), numbers)

    @classmethod
    def of(cls, data: "HeteroData", items: str = "item") -> Self | None:
        """From the ``x`` of a graph's items and their ``(items, 'has', 'token')`` edges, if any."""
        x, none = data[items].get("x"), np.zeros((data[items].num_nodes, 0), np.float32)
        if x is not None and x.dim() != 2:  # It holds node numbers, for an embedding table.
            x = None
        numbers = none if x is None else x.to_dense().float().numpy(force=True)
        if (has_token := (items, *HAS_TOKEN[1:])) not in data.edge_types:
            empty = np.zeros((2, 0), int), none.ravel()
            return None if x is None else cls.from_entries(*empty, 0, numbers)
        entries, given = data[has_token].edge_index, data[has_token].get("edge_weight")
        weights = (entries.new_ones(entries.size(1)) if given is None else given).float()
        arrays = entries.numpy(force=True), weights.numpy(force=True)
        return cls.from_entries(*arrays, data["token"].num_nodes, numbers)

    @property
    def entries(self) -> NDArray[np.integer]:
        """The item and the token of each of ``token_weights.data``."""
        entries = self.token_weights.tocoo()
        return np.stack([entries.row, entries.col])

    @property
    def described(self) -> NDArray[np.bool_]:
        """A mask of the items that have any feature."""
        return np.logical_or(np.diff(self.token_weights.indptr), self.numbers.any(axis=1))

    def resized(self, count: int) -> Self:
        """With rows for ``count`` items. Any that are added have no feature."""
        weights, kept = self.token_weights.copy(), self.numbers[:count]
        weights.resize((count, weights.shape[1]))  # type: ignore[arg-type]
        numbers = np.pad(kept, ((0, count - len(kept)), (0, 0)))
        return replace(self, token_weights=weights, numbers=numbers)

    @cached_property
    def tokens(self) -> "SparseMatrix":
        import torch

        from tvdiff_pyg.sparse import SparseMatrix

        edges, weights = map(torch.from_numpy, (self.entries, self.token_weights.data))
        matrix = SparseMatrix.from_edge_index(edges.long(), self.token_weights.shape, weights)
        return matrix.to(self.device)

    @cached_property
    def vectors(self) -> "Tensor":
        import torch

        return torch.from_numpy(self.numbers).to(self.device)

    @cached_property
    def views(self) -> list["SparseMatrix"]:
        """The tokens and the vectors, where there are any, as rows whose products are cosines."""
        from torch.nn.functional import normalize

        vectors = self.tokens.from_dense(normalize(self.vectors, dim=1))
        return [view for view in (self.tokens, vectors) if view.nnz]
