"""View II: the anisotropic denoiser."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch_geometric.typing import Adj

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn.conv import Degree, DegreeNormConv
from tvdiff_pyg.nn.schedule import TimeEmbedding
from tvdiff_pyg.sparse.matrix import SparseMatrix

Fusion = Literal["sum", "product", "gate"]
_FUSIONS = {
    "sum": torch.add,
    "product": torch.mul,
    "gate": lambda projected, time: projected * time.sigmoid(),
}


class AnisotropicDenoiser(nn.Module):
    r"""Predicts a user's clean row from a noised one, as :math:`\hat x = h H^\top`.

    .. math:: h = \tanh(x_t W_I + e_t), \qquad H = \tanh(\bar R^\top W_U)

    The user branch :math:`h` reads only a history, so it can score a user that it never saw. The
    item branch :math:`H` is one :class:`DegreeNormConv` from users to items. From Chen et al.,
    `Towards A Tri-View Diffusion Framework for Recommendation <https://arxiv.org/abs/2511.20122>`_.

    Args:
        num_users: Rows of the graph.
        num_items: Columns of the graph.
        hidden: The width of both branches.
        time_dim: The width of the time code.
        norm: The layer's ``norm``. ``None`` makes the item branch a free table.
        fusion: How :math:`e_t` joins: by ``"sum"``, ``"product"``, or a sigmoid ``"gate"``.
        dropout: Applied to :math:`x_t` by :meth:`forward`, in training.
    """

    def __init__(
        self,
        num_users: int,
        num_items: int,
        hidden: int = 1000,
        time_dim: int = 64,
        norm: str | tuple[float, float] | None = "symmetric",
        fusion: Fusion = "sum",
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        if fusion not in _FUSIONS:
            raise SettingsError(f"Unknown fusion {fusion!r}. Choose from: {', '.join(_FUSIONS)}.")
        self.size = (num_users, num_items)
        self.fusion = fusion
        self.dropout = dropout
        self.conv = None if norm is None else DegreeNormConv(norm, cached=True)
        self.time = TimeEmbedding(time_dim)
        self.input_weight = nn.Parameter(torch.empty(num_items, hidden))
        self.table_weight = nn.Parameter(
            torch.empty(num_items if norm is None else num_users, hidden)
        )
        self.time_weight = nn.Parameter(torch.empty(time_dim, hidden))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.time.reset_parameters()
        for weight in (self.input_weight, self.table_weight, self.time_weight):
            nn.init.xavier_uniform_(weight)

    def item_branch(
        self, edge_index: Adj, n_id: tuple[Tensor, Tensor] | None = None, degree: Degree = None
    ) -> Tensor:
        """:math:`H`, of ``[items, hidden]``, from the user-to-item edges.

        Args:
            edge_index: The edges of the whole graph, or of a subgraph.
            n_id: A subgraph's users and items, by their numbers in the whole graph. The result
                then has a row for each of these items.
            degree: The degrees of those users and items in the whole graph.
        """
        messages = self.item_messages(edge_index, n_id, degree)
        return messages.tanh() if self.conv is None else messages.tanh_()

    def item_messages(
        self, edge_index: Adj, n_id: tuple[Tensor, Tensor] | None = None, degree: Degree = None
    ) -> Tensor:
        """:meth:`item_branch` before its tanh, where other messages can be added."""
        table: Tensor = self.table_weight
        if self.conv is None:
            return table if n_id is None else table.index_select(0, n_id[1])
        size = self.size
        if n_id is not None:
            table, size = table.index_select(0, n_id[0]), (n_id[0].size(0), n_id[1].size(0))
        messages: Tensor = self.conv((table, None), edge_index, size=size, **_given(degree=degree))
        return messages

    def time_branch(self, t: Tensor) -> Tensor:
        """:math:`e_t`, of ``[steps, hidden]``."""
        embedding: Tensor = self.time(t) @ self.time_weight
        return embedding

    def user_branch(self, projected: Tensor, time: Tensor) -> Tensor:
        """:math:`h`, from ``projected`` :math:`= x_t W_I` and ``time`` :math:`= e_t`."""
        fused: Tensor = _FUSIONS[self.fusion](projected, time)  # type: ignore[operator]
        return fused.tanh_()

    def forward(
        self,
        x: Tensor | SparseMatrix,
        t: Tensor,
        edge_index: Adj,
        n_id: tuple[Tensor, Tensor] | None = None,
        degree: Degree = None,
    ) -> Tensor:
        """The ``[rows, items]`` prediction for rows ``x``, each at its step ``t`` (from 1).

        On a subgraph (see :meth:`item_branch`), ``x`` still has a column for every item, and the
        prediction has one for each item of the subgraph.
        """
        if isinstance(x, SparseMatrix):
            x = x.with_value(nn.functional.dropout(x.value, self.dropout, self.training))
        else:
            x = nn.functional.dropout(x, self.dropout, self.training)
        users = self.user_branch(x.matmul(self.input_weight), self.time_branch(t))
        return users @ self.item_branch(edge_index, **_given(n_id=n_id, degree=degree)).t()


def _given(**keywords: Any) -> dict[str, Any]:
    """Those that are not None, so that a replaced layer or method need not take them."""
    return {name: value for name, value in keywords.items() if value is not None}
