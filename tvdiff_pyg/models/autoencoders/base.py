"""What the networks on user rows share: their training stage and its memory check."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Self, TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.models.autoencoders.settings import RowSettings
from tvdiff_pyg.models.base import Model, ModelData, copy_weights, shuffled_batches
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.stage import Stage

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

    def __init__(self, data: ModelData, settings: RowSettingsT | None = None) -> None:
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

    def warm_start(self, earlier: Self) -> None:
        copy_weights(earlier, self)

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
