"""TV-Diff, of whose tables one shard holds some columns."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import copy

import torch
from torch import Tensor, nn

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.models.base import Model, ModelData, Scorer
from tvdiff_pyg.models.tvdiff.memory import require_room_to_train
from tvdiff_pyg.models.tvdiff.plus import TVDiff
from tvdiff_pyg.models.tvdiff.settings import TVDiffSettings
from tvdiff_pyg.models.tvdiff.sharded.columns import Columns
from tvdiff_pyg.models.tvdiff.sharded.loss import ShardedLoss
from tvdiff_pyg.models.tvdiff.sharded.sampler import ShardedSampler
from tvdiff_pyg.models.tvdiff.shrink import shrink_rows
from tvdiff_pyg.shard import current_shard

_TIME_CODE = "denoiser.time."


class ShardedTVDiff(TVDiff):
    """The current shard's columns of a :class:`TVDiff`, whose first weights it has.

    A column of h or H depends on that column of each table alone, so both branches run unchanged.
    This class replaces only what sums over the width. Every shard takes the whole batch, from the
    same random stream, and gets the whole loss and the gradient of its own weights.

    Attributes:
        tables: The names of the parameters that are divided: all but the time code's small layer.
    """

    row_reduction = None  # type: ignore[assignment]

    def __init__(self, data: ModelData, settings: TVDiffSettings | None = None) -> None:
        super().__init__(data, settings)
        self.columns = columns = Columns(current_shard(), self.settings.hidden)
        self.criterion = ShardedLoss(self.criterion, columns)
        self.sampler = ShardedSampler(self.sampler, columns)
        self.tables = set()
        for name, weight in self.named_parameters():
            if name.startswith(_TIME_CODE):
                columns.sum_gradient(weight)
            else:
                weight.data = columns.cut(weight.data)
                self.tables.add(name)

    @classmethod
    def require_trainable(cls, data: Interactions, settings: TVDiffSettings) -> None:
        require_room_to_train(
            data.shape, settings, torch.device(data.device), current_shard().count
        )

    def scorer(self) -> Scorer:
        """Every shard must ask at once. Each can then score any user, with no help."""
        return _Gathered(self).scorer()

    def _unit_rows(self, users: Tensor) -> Tensor:
        return self._shrink_rows(users, 1)

    def _shrink_rows(self, table: Tensor, power: float) -> Tensor:
        return shrink_rows(table, power, self.columns.shard)

    def _read_in_order(self, history: History, items: Tensor) -> Tensor:
        # Its dropout has a draw for each column.
        with self.columns.own_noise(self.device) if self.settings.dropout else nullcontext():
            return super()._read_in_order(history, items)

    def _singular_vectors(self) -> tuple[Tensor, Tensor]:
        # Their signs are arbitrary, so all columns must come from one decomposition.
        shard, own, found = self.columns.shard, self.columns.own, {}
        if shard.index == 0:
            found["singular"], found["right"] = super()._singular_vectors()
        singular, right = shard.broadcast_tensors(found).values()
        return singular[own], right[:, own]


class _Gathered(TVDiff):
    """What scoring reads of a sharded model, at its full width: W_I and H, but never W_U."""

    def __init__(self, sharded: ShardedTVDiff) -> None:
        Model.__init__(self, sharded.interactions, sharded.settings)  # It makes no weights.
        self.graph, self.schedule, self.features = sharded.graph, sharded.schedule, sharded.features
        self._columns, self._own_inputs = sharded.columns, sharded.denoiser.input_weight.detach()
        self._items = self._gather(sharded.item_vectors())
        self.denoiser, self.order = copy(sharded.denoiser), copy(sharded.order)
        self._gather_weights(self.denoiser, "input_weight", "time_weight")
        if self.order is not None:
            self._gather_weights(self.order, "weight")

    def item_vectors(self) -> Tensor:
        return self._items

    def projection_of_predictions(self, items: Tensor) -> Callable[[Tensor], Tensor]:
        """The shards share the work of Hᵀ W_I, so they cannot leave it until one needs it."""
        if self._chain_steps == 1:
            return super().projection_of_predictions(items)
        feedback = self._gather(items.t() @ self._own_inputs)
        return lambda users: users @ feedback

    def _gather_weights(self, module: nn.Module, *names: str) -> None:
        whole = {name: nn.Parameter(self._gather(getattr(module, name)), False) for name in names}
        module._parameters = module._parameters | whole

    def _gather(self, table: Tensor) -> Tensor:
        whole, start = table.new_empty(len(table), self._columns.width), 0
        for block in self._columns.gathered_blocks(table):
            whole[start : start + len(block)] = block
            start += len(block)
        return whole
