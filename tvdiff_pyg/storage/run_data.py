"""A run's pairs, split by its protocol."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from tvdiff_pyg.datasets import RATES, LoadedData
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.runs.damage import REMEDY
from tvdiff_pyg.runs.manifest import DataSummary, Ids
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.tensors import load_tensors, save_tensors

_VALIDATION_SHARE = 0.1
_PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class RunData:
    """Three disjoint users x items matrices on one device, with their rows' and columns' ids."""

    ids: Ids
    train: SparseMatrix
    validation: SparseMatrix
    test: SparseMatrix
    test_is_history: bool

    @classmethod
    def split(cls, loaded: LoadedData, validate: bool, seed: int, device: torch.device) -> Self:
        """With ``validate``, hold back a random tenth of the training pairs."""
        data = loaded.data
        ids = Ids(users=data["user"].ids, items=data["item"].ids, titles=data["item"].get("titles"))
        pairs = _sorted(data[RATES].edge_index, len(ids.items))
        held = _validation_mask(pairs[0], _VALIDATION_SHARE if validate else 0, seed)
        parts = (pairs[:, ~held], pairs[:, held], data[RATES].edge_label_index)
        return cls._build(ids, parts, loaded.test_is_history, device)

    @classmethod
    def load(cls, folder: RunFolder, device: torch.device) -> Self:
        summary, ids = folder.manifest().data, folder.ids()
        pairs = load_tensors(folder.pairs_file, REMEDY)
        if (len(ids.users), len(ids.items)) != (summary.users, summary.items):
            raise RunError(f"{folder.ids_file} does not belong to this run. {REMEDY}")
        shapes = {name: (2, getattr(summary, f"{name}_pairs")) for name in _PARTS}
        if any(name not in pairs or pairs[name].shape != shapes[name] for name in _PARTS):
            raise RunError(f"{folder.pairs_file} does not belong to this run. {REMEDY}")
        return cls.from_pairs(ids, pairs, summary.test_is_history, device)

    @classmethod
    def from_pairs(
        cls, ids: Ids, pairs: Mapping[str, Tensor], test_is_history: bool, device: torch.device
    ) -> Self:
        """The inverse of :meth:`pairs`."""
        parts = tuple(pairs[name].long() for name in _PARTS)
        return cls._build(ids, parts, test_is_history, device)

    @classmethod
    def _build(
        cls, ids: Ids, parts: tuple[Tensor, ...], test_is_history: bool, device: torch.device
    ) -> Self:
        shape = (len(ids.users), len(ids.items))
        train, validation, test = (_matrix(pairs.to(device), shape) for pairs in parts)
        return cls(ids, train, validation, test, test_is_history)

    def save(self, folder: RunFolder) -> None:
        save_tensors(folder.pairs_file, self.pairs())
        write_text(folder.ids_file, self.ids.model_dump_json())

    @cached_property
    def known(self) -> SparseMatrix:
        """Training plus validation: a refit's graph, and a user's input and mask at test."""
        return _union(self.train, self.validation)

    @cached_property
    def histories(self) -> SparseMatrix:
        """What serving reads and masks: all of the user's file, but no separate test file."""
        return _union(self.known, self.test) if self.test_is_history else self.known

    def summary(self, dropped: dict[str, int]) -> DataSummary:
        digest = hashlib.sha256(self.ids.model_dump_json(exclude={"titles"}).encode())
        for name, pairs in self.pairs().items():
            digest.update(name.encode() + pairs.numpy().tobytes())
        return DataSummary(
            users=len(self.ids.users),
            items=len(self.ids.items),
            train_pairs=self.train.nnz,
            validation_pairs=self.validation.nnz,
            test_pairs=self.test.nnz,
            test_is_history=self.test_is_history,
            dropped=dropped,
            fingerprint=digest.hexdigest(),
        )

    def pairs(self) -> dict[str, Tensor]:
        return {name: getattr(self, name).edge_index.int().cpu() for name in _PARTS}


def _validation_mask(users: Tensor, share: float, seed: int) -> Tensor:
    """A mask of random pairs that leaves each user at least one."""
    order = torch.randperm(len(users), generator=torch.Generator().manual_seed(seed))
    turn = torch.arange(len(users))
    last_turn = turn.new_zeros(int(users.max()) + 1).scatter_reduce(0, users[order], turn, "amax")
    spare = order[turn != last_turn[users[order]]]
    held = torch.zeros(len(users), dtype=torch.bool)
    held[spare[: round(share * len(users))]] = True
    return held


def _sorted(pairs: Tensor, num_items: int) -> Tensor:
    return pairs[:, (pairs[0] * num_items + pairs[1]).argsort()]


def _matrix(pairs: Tensor, shape: tuple[int, int]) -> SparseMatrix:
    return SparseMatrix.from_edge_index(_sorted(pairs, shape[1]), shape)


def _union(first: SparseMatrix, second: SparseMatrix) -> SparseMatrix:
    if second.nnz == 0:
        return first
    return _matrix(torch.cat([first.edge_index, second.edge_index], dim=1), first.shape)
