"""What the networks on user rows share: their training stage, and their first and last layers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import HeteroData

from tvdiff_pyg.models.autoencoders.settings import RowSettings
from tvdiff_pyg.models.base import InnerProductScorer, Model, shuffled_batches
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.sparse import SparseMatrix

RowSettingsT = TypeVar("RowSettingsT", bound=RowSettings)

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamax": torch.optim.Adamax,
    "adagrad": torch.optim.Adagrad,
}
_WEIGHT_COPIES = 4  # The gradient, two moments and the best epoch's weights.


class RowModel(Model[RowSettingsT]):
    """A network that reconstructs users' histories, trained on shuffled batches of users."""

    row_reduction = "mean"
    step_blocks: ClassVar[int] = 6
    """About how many batch x items blocks a training step holds."""

    def __init__(
        self, data: HeteroData | SparseMatrix, settings: RowSettingsT | None = None
    ) -> None:
        super().__init__(data, settings)
        with torch.device("meta"):  # Layers with no storage, to learn their size first.
            self.build()
        require_memory(
            self._weight_bytes(),
            torch.device("cpu"),
            f"Building {type(self).__name__}",
            "Lower hidden.",
        )
        self.build()

    def build(self) -> None:
        """Create the layers and buffers."""
        raise NotImplementedError

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        """The ``loss`` of one of :meth:`batches`, and any terms that are reported beside it."""
        raise NotImplementedError

    def batches(self) -> Sequence[Tensor]:
        """One epoch's batches of users."""
        return shuffled_batches(self.num_users, self.settings.batch_size)

    def stages(self) -> list[Stage]:
        s = self.settings
        block = 4 * min(s.batch_size, self.num_users) * self.num_items
        require_memory(
            _WEIGHT_COPIES * self._weight_bytes() + self.step_blocks * block,
            self.device,
            f"Training {type(self).__name__} at batch_size={s.batch_size}",
            "Lower batch_size or hidden.",
        )
        optimizer = _OPTIMIZERS[s.optimizer](
            self.parameters(), lr=s.learning_rate, weight_decay=s.weight_decay
        )
        return [Stage(self.batches, self.loss, optimizer)]

    def _weight_bytes(self) -> int:
        return sum(weight.nbytes for weight in self.parameters())


class RowLinear(nn.Module):
    """A linear layer that also takes sparse rows, so its weight is ``[inputs, outputs]``."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # As torch's own linear layer starts.
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, rows: SparseMatrix | Tensor) -> Tensor:
        return rows @ self.weight + self.bias


def xavier_normal(*layers: nn.Linear | RowLinear, bias_std: float = 1e-3) -> None:
    for layer in layers:
        nn.init.xavier_normal_(layer.weight)
        nn.init.normal_(layer.bias, std=bias_std)


def drop_entries(history: SparseMatrix, share: float, training: bool) -> SparseMatrix:
    """Inverted dropout, drawn for the entries alone."""
    return history.with_value(functional.dropout(history.value, share, training))


def linear_scorer(
    encode: Callable[[SparseMatrix, Tensor | None], Tensor], output: nn.Linear
) -> InnerProductScorer:
    """``output(encode(…))`` as an inner product, in which the bias is one more coordinate."""
    return InnerProductScorer(
        lambda history, users: functional.pad(encode(history, users), (0, 1), value=1.0),
        torch.cat([output.weight, output.bias.unsqueeze(1)], dim=1),
    )
