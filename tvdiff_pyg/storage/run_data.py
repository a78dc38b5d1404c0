"""A run's rows, split by its protocol."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from tvdiff_pyg.datasets.loaded import LoadedData
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import RunError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.splits import validation_rows
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import replacing, write_text
from tvdiff_pyg.runs.damage import REMEDY, reading
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.runs.manifest import DataSummary, Ids
from tvdiff_pyg.settings import DataSize
from tvdiff_pyg.storage import rows as stored

if TYPE_CHECKING:
    from torch import device as Device

    from tvdiff_pyg.interactions import History

_PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class RunData:
    """Three consecutive sets of rows, with the ids of their users and items."""

    ids: Ids
    train_rows: Interactions
    validation_rows: Interactions
    test_rows: Interactions
    test_is_history: bool
    waiting: SourceRows | None = None
    """Rows that an update may yet need: under a minimum count, or a dislike with an unknown id."""
    sparse: Interactions | None = None
    """Earlier rows that meet the minimum counts only with the test rows, so come in with those."""

    @classmethod
    def split(cls, loaded: LoadedData, validate: bool, seed: int, device: "Device | str") -> Self:
        """With ``validate``, hold back some training rows, cut in the same way as the test."""
        split = loaded.settings.split
        rows = replace(loaded.train.log.sorted(), cold_start=split == "items").to(device)
        held = np.zeros(len(rows), bool)
        if validate:
            held = validation_rows(rows, seed, last_only=split == "leave-last-out")
        window, test = Window.cut(rows, held), loaded.test.log.sorted().settled().to(device)
        if not len(window.past):  # All that came before was sent back.
            window = Window.cut(rows, held & False)
        parts = window.past, window.later, test
        return cls(loaded.ids, *parts, loaded.test_is_history, loaded.waiting, loaded.sparse)

    @classmethod
    def load(cls, folder: RunFolder, device: "Device | str" = "cpu") -> Self:
        manifest, ids = folder.manifest(), folder.ids()
        with reading(folder.pairs_file, SafetensorError):
            folder.pairs_file.open("rb").close()  # safetensors calls a forbidden file missing.
            arrays = load_file(folder.pairs_file)
        folder.verify(folder.ids_file, folder.pairs_file)
        if (len(ids.users), len(ids.items)) != (manifest.data.users, manifest.data.items):
            raise RunError(f"{folder.ids_file} does not belong to this run. {REMEDY}")
        if not manifest.checksums and _fingerprint(ids, arrays) != manifest.data.fingerprint:
            raise RunError(
                f"{folder.pairs_file} does not belong to this run, or {folder.ids_file.name} does "
                f"not. {REMEDY}"
            )
        return cls.from_arrays(ids, arrays, manifest.data, device)

    @classmethod
    def from_arrays(
        cls, ids: Ids, arrays: stored.Arrays, about: DataSummary, device: "Device | str"
    ) -> Self:
        """The inverse of :meth:`arrays`."""
        like = stored.read_shared(arrays, about).to(device)
        train, validation, test = (stored.read_log(name, arrays, like).settled() for name in _PARTS)
        waiting = stored.read_waiting(arrays, like)
        sparse = stored.read_log("sparse", arrays, like) if "sparse" in arrays else None
        return cls(ids, train, validation, test, about.test_is_history, waiting, sparse)

    def save(self, folder: RunFolder) -> None:
        with replacing(folder.pairs_file) as partial:
            partial.write_bytes(save(self.arrays()))
        write_text(folder.ids_file, self.ids.model_dump_json())

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays = stored.shared_arrays(self.train_rows) | stored.waiting_arrays(self.waiting)
        for name in _PARTS:
            arrays |= stored.row_arrays(name, getattr(self, f"{name}_rows"))
        if self.sparse is not None:
            arrays |= stored.row_arrays("sparse", self.sparse)
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    def summary(self, dropped: dict[str, int]) -> DataSummary:
        rows = self.train_rows
        return DataSummary(
            users=len(self.ids.users),
            items=len(self.ids.items),
            train_pairs=len(self.validation_window.known),
            validation_pairs=len(self.validation_window.wanted),
            test_pairs=len(self.test_window.wanted),
            test_is_history=self.test_is_history,
            dropped=dropped,
            fingerprint=_fingerprint(self.ids, self.arrays()),
            ordered=rows.ordered,
            timed=rows.timestamp is not None,
            repeats=rows.repeats,
            orders=rows.order_key is not None,
            guests=0 if rows.guests is None else int(rows.guests.sum()),
            cold_start=rows.cold_start,
        )

    @cached_property
    def known_rows(self) -> Interactions:
        """Training plus validation: a refit's rows, and a user's input and mask at test."""
        if not len(self.validation_rows.log):
            return self.train_rows
        return self.train_rows.followed_by(self.validation_rows)

    @cached_property
    def all_rows(self) -> Interactions:
        rows = self.known_rows if self.sparse is None else self.known_rows.followed_by(self.sparse)
        return rows.followed_by(self.test_rows) if len(self.test_rows.log) else rows

    @cached_property
    def validation_window(self) -> Window:
        return Window(self.train_rows, self.validation_rows)

    @cached_property
    def test_window(self) -> Window:
        return Window(self.known_rows, self.test_rows)

    @cached_property
    def before_test(self) -> "RunData":
        """All that a model may be built from.

        In ordered data the ids that first come in the test are numbered last, and are cut off
        here. Otherwise their mere number would change the first weights and the negatives.
        """
        known = self.known_rows
        if not (known.ordered and len(self.validation_rows)):
            return self
        had = known.had()
        last_item = had.item.max()
        if known.features:
            last_item = np.flatnonzero(known.features.described).max(initial=last_item)
        shape = (int(had.user.max()) + 1, int(last_item) + 1)
        train, validation = self.train_rows.resized(shape), self.validation_rows.resized(shape)
        ids = Ids(users=self.ids.users[: shape[0]], items=self.ids.items[: shape[1]])
        return RunData(ids, train, validation, train[:0], test_is_history=False)

    def rows_of(self, phase: Phase) -> Interactions:
        """What the model of a phase is built from."""
        if phase == "deploy":
            return self.all_rows
        return self.before_test.train_rows if phase == "train" else self.before_test.known_rows

    @property
    def size(self) -> DataSize:
        rows = self.rows_of("refit")
        pairs, timed = len(self.test_window.known), rows.timestamp is not None
        return DataSize(*rows.shape, pairs, rows.ordered, timed, rows.cold_start)

    @property
    def train(self) -> "History":
        return self.train_rows.history

    @property
    def validation(self) -> "History":
        return self.validation_window.future

    @property
    def known(self) -> "History":
        return self.known_rows.history

    @property
    def test(self) -> "History":
        return self.test_window.future

    @property
    def served_rows(self) -> Interactions:
        """What serving reads and masks: all of the user's file, but no separate test file."""
        return self.all_rows if self.test_is_history else self.known_rows

    @property
    def histories(self) -> "History":
        return self.served_rows.history


def _fingerprint(ids: Ids, arrays: stored.Arrays) -> str:
    digest = hashlib.sha256(ids.model_dump_json(include={"users", "items"}).encode())
    for name in (*_PARTS, *sorted(arrays.keys() - {*_PARTS})):
        if name in arrays:
            digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
