"""A run's rows, split by its protocol."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from tvdiff_pyg.datasets import LoadedData
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.interactions.windows import Window, validation_rows
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.runs.damage import REMEDY
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.runs.manifest import DataSummary, Ids
from tvdiff_pyg.settings import DataSize
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.rows import feature_tensors, read_features, read_rows, row_tensors
from tvdiff_pyg.storage.tensors import load_tensors, save_tensors

_PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class RunData:
    """Three consecutive sets of rows on one device, with the ids of their users and items."""

    ids: Ids
    train_rows: Interactions
    validation_rows: Interactions
    test_rows: Interactions
    test_is_history: bool

    @classmethod
    def split(cls, loaded: LoadedData, validate: bool, seed: int, device: torch.device) -> Self:
        """With ``validate``, hold back some training rows, cut in the same way as the test."""
        users, items, split = loaded.data["user"], loaded.data["item"], loaded.settings.split
        ids = Ids(
            users=users.ids,
            items=items.ids,
            titles=items.get("titles"),
            catalogue=loaded.catalogue or None,
            numbers=loaded.numbers or None,
            unavailable=loaded.unavailable,
            tokens=loaded.data["token"].ids if "token" in loaded.data.node_types else None,
            inferred=loaded.inferred,
        )
        rows = replace(loaded.train.sorted(), cold_start=split == "items")
        held = torch.zeros(len(rows), dtype=torch.bool)
        if validate:
            held = validation_rows(rows, seed, last_only=split == "leave-last-out")
        parts = (rows[~held], rows[held], loaded.test.sorted())
        return cls._on(device, ids, parts, loaded.test_is_history)

    @classmethod
    def load(cls, folder: RunFolder, device: torch.device) -> Self:
        summary, ids = folder.manifest().data, folder.ids()
        tensors = load_tensors(folder.pairs_file, REMEDY)
        if (len(ids.users), len(ids.items)) != (summary.users, summary.items):
            raise RunError(f"{folder.ids_file} does not belong to this run. {REMEDY}")
        if _fingerprint(ids, tensors) != summary.fingerprint:
            raise RunError(
                f"{folder.pairs_file} does not belong to this run, or {folder.ids_file.name} does "
                f"not. {REMEDY}"
            )
        return cls.from_tensors(ids, tensors, summary, device)

    @classmethod
    def from_tensors(
        cls, ids: Ids, tensors: Mapping[str, Tensor], about: DataSummary, device: torch.device
    ) -> Self:
        """The inverse of :meth:`tensors`."""
        features = read_features(tensors)
        parts = tuple(read_rows(name, tensors, about, features) for name in _PARTS)
        return cls._on(device, ids, parts, about.test_is_history)

    @classmethod
    def _on(
        cls, device: torch.device, ids: Ids, parts: tuple[Interactions, ...], test_is_history: bool
    ) -> Self:
        train, validation, test = (rows.to(device) for rows in parts)
        return cls(ids, train, validation, test, test_is_history)

    def save(self, folder: RunFolder) -> None:
        save_tensors(folder.pairs_file, self.tensors())
        write_text(folder.ids_file, self.ids.model_dump_json())

    def tensors(self) -> dict[str, Tensor]:
        tensors = feature_tensors(self.train_rows.features)
        for name in _PARTS:
            tensors |= row_tensors(name, getattr(self, f"{name}_rows"))
        return tensors

    def summary(self, dropped: dict[str, int]) -> DataSummary:
        rows = self.train_rows
        return DataSummary(
            users=len(self.ids.users),
            items=len(self.ids.items),
            train_pairs=self.train.nnz,
            validation_pairs=self.validation.nnz,
            test_pairs=self.test.nnz,
            test_is_history=self.test_is_history,
            dropped=dropped,
            fingerprint=_fingerprint(self.ids, self.tensors()),
            ordered=rows.ordered,
            timed=rows.time is not None,
            repeats=rows.repeats,
            cold_start=rows.cold_start,
        )

    @cached_property
    def known_rows(self) -> Interactions:
        """Training plus validation: a refit's rows, and a user's input and mask at test."""
        if not len(self.validation_rows):
            return self.train_rows
        return self.train_rows.followed_by(self.validation_rows).sorted()

    @cached_property
    def all_rows(self) -> Interactions:
        if not len(self.test_rows):
            return self.known_rows
        return self.known_rows.followed_by(self.test_rows).sorted()

    @cached_property
    def validation_window(self) -> Window:
        return Window.of(self.train_rows, self.validation_rows)

    @cached_property
    def test_window(self) -> Window:
        return Window.of(self.known_rows, self.test_rows)

    @cached_property
    def before_test(self) -> "RunData":
        """All that a model may be built from.

        In ordered data the ids that first come in the test are numbered last, and are cut off
        here. Otherwise their mere number would change the first weights and the negatives.
        """
        known = self.known_rows
        if not (known.ordered and len(self.validation_rows)):
            return self
        items = known.item
        if known.features:
            items = torch.cat([items, known.features.described.nonzero().squeeze(1)])
        shape = (int(known.user.max()) + 1, int(items.max()) + 1)
        train, validation = self.train_rows.resized(shape), self.validation_rows.resized(shape)
        ids = Ids(users=self.ids.users[: shape[0]], items=self.ids.items[: shape[1]])
        return RunData(ids, train, validation, train[known.item[:0]], test_is_history=False)

    def rows_of(self, phase: Phase) -> Interactions:
        """What the model of a phase is built from."""
        if phase == "deploy":
            return self.all_rows
        return self.before_test.train_rows if phase == "train" else self.before_test.known_rows

    @property
    def size(self) -> DataSize:
        rows = self.rows_of("refit")
        timed = rows.time is not None
        return DataSize(*rows.shape, rows.history.nnz, rows.ordered, timed, rows.cold_start)

    @property
    def train(self) -> History:
        return self.train_rows.history

    @property
    def validation(self) -> SparseMatrix:
        return self.validation_window.future

    @property
    def known(self) -> History:
        return self.known_rows.history

    @property
    def test(self) -> SparseMatrix:
        return self.test_window.future

    @property
    def served_rows(self) -> Interactions:
        """What serving reads and masks: all of the user's file, but no separate test file."""
        return self.all_rows if self.test_is_history else self.known_rows

    @property
    def histories(self) -> History:
        return self.served_rows.history


def _fingerprint(ids: Ids, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(ids.model_dump_json(include={"users", "items"}).encode())
    for name in (*_PARTS, *sorted(tensors.keys() - {*_PARTS})):
        if name in tensors:
            digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()
