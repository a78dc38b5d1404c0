"""Where a model's weights live: whole on every rank, or with their tables divided by width."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.distributed.group import ProcessGroup
from tvdiff_pyg.models import Model
from tvdiff_pyg.models.tvdiff.sharded.model import ShardedTVDiff
from tvdiff_pyg.storage.checkpoint import Checkpoints, TrainingState, Weights, owner, snapshot
from tvdiff_pyg.storage.tensors import RowBlocks


class Replicated:
    """Every rank holds the whole model, and takes some rows of each batch. So does a lone process.

    Only :meth:`own_part` may be called by one rank without the others.
    """

    def __init__(self, model: Model[Any], group: ProcessGroup) -> None:
        self.model, self.group = model, group

    def fit(self) -> None:
        if self.group.rank == 0:
            self.model.fit()
        self.synchronize()

    def synchronize(self) -> None:
        """Take rank 0's weights and buffers, which are all that a checkpoint holds."""
        if self.group.world_size > 1:
            self.model.load_weights(self.group.broadcast_tensors(self.model.state_dict()))

    def step_noise(self, *key: int) -> AbstractContextManager[None]:
        """Ranks that take different rows draw different noise."""
        return self.group.own_noise(self.model.device, *key)

    def whole_loss(self, terms: Tensor) -> Tensor:
        return self.group.sum_(terms)

    def own_part(self, key: str, saved: Tensor) -> Tensor:
        """A copy of what this rank keeps of a checkpoint's tensor."""
        return saved.clone()

    def receive(self, saved: Weights) -> Weights:
        """This rank's part of what rank 0 has opened. Only one tensor is whole at a time."""
        parts = {}
        for key in self.group.broadcast_json(list(saved)):
            sent = self.group.broadcast_tensors({key: saved[key]} if saved else {})
            parts[key] = self.own_part(key, sent[key])
        return parts

    def save(
        self,
        checkpoints: Checkpoints | None,
        state: TrainingState,
        optimizer: torch.optim.Optimizer,
        new_best: Weights | None,
    ) -> None:
        if checkpoints:
            checkpoints.save(state, snapshot(self.model.state_dict(), optimizer), new_best)


class ShardedByWidth(Replicated):
    """Every rank holds some columns of each table, and takes the whole of each batch."""

    model: ShardedTVDiff

    def fit(self) -> None:
        self.model.fit()
        self.synchronize()

    def synchronize(self) -> None:
        weights = self.model.state_dict()
        common = {name: value for name, value in weights.items() if name not in self.model.tables}
        self.model.load_weights({**weights, **self.group.broadcast_tensors(common)})

    def step_noise(self, *key: int) -> AbstractContextManager[None]:
        return nullcontext()

    def whole_loss(self, terms: Tensor) -> Tensor:
        """Each rank has it already. They take rank 0's, so that rounding cannot part their ways."""
        return self.group.broadcast_tensors({"terms": terms})["terms"]

    def own_part(self, key: str, saved: Tensor) -> Tensor:
        return self.model.columns.cut(saved) if self._is_table(key, saved) else saved.clone()

    def save(
        self,
        checkpoints: Checkpoints | None,
        state: TrainingState,
        optimizer: torch.optim.Optimizer,
        new_best: Weights | None,
    ) -> None:
        """Rank 0 asks for each table as it comes to write it, and holds one block at a time."""
        last = snapshot(self.model.state_dict(), optimizer)
        own, columns = {**last, **(new_best or {})}, self.model.columns
        if self.group.rank > 0:
            while asked := self.group.broadcast_json(None):
                for _ in columns.gathered_blocks(own[asked]):
                    pass
            return

        def ask_for(key: str) -> Iterator[Tensor]:
            return columns.gathered_blocks(own[self.group.broadcast_json(key)])

        def whole(tensors: Weights) -> Mapping[str, Tensor | RowBlocks]:
            return {
                key: RowBlocks((len(part), columns.width), part.dtype, partial(ask_for, key))
                if self._is_table(key, part)
                else part
                for key, part in tensors.items()
            }

        if checkpoints:
            checkpoints.save(state, whole(last), whole(new_best) if new_best else None)
        self.group.broadcast_json(None)

    def _is_table(self, key: str, tensor: Tensor) -> bool:
        """Whether it is a table, or a moment of one. The count of its steps is neither."""
        parameters = [name for name, _ in self.model.named_parameters()]
        return tensor.dim() > 0 and owner(key, parameters) in self.model.tables


def placement_of(model: Model[Any], group: ProcessGroup) -> Replicated:
    return (ShardedByWidth if isinstance(model, ShardedTVDiff) else Replicated)(model, group)
