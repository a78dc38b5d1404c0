"""From a catalogue's columns to the features of numbered items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.catalogue.cells import Kind
from tvdiff_pyg.datasets.catalogue.tokens import tf_idf
from tvdiff_pyg.datasets.files.columns import TITLE, matches
from tvdiff_pyg.datasets.files.values import Floats
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import ItemFeatures

_MOST_DEVIATIONS = 4


@dataclass
class Catalogue:
    """Columns with a row for each of ``ids``."""

    ids: list[str]
    kinds: dict[str, Kind] = field(default_factory=dict)
    values: dict[str, list[list[str]]] = field(default_factory=dict)
    """The text of every column that is not a vector."""
    numbers: dict[str, Floats] = field(default_factory=dict)
    """The columns of numbers as they were written, with NaN for an empty cell."""
    vectors: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    unavailable: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def titles(self) -> dict[str, str] | None:
        names = list(self.values)
        if not (found := matches(names, TITLE)):
            return None
        return dict(zip(self.ids, map(" ".join, self.values[names[found[0]]]), strict=True))

    @property
    def has_features(self) -> bool:
        return bool(self.vectors or {*self.kinds.values()} - {"availability"})

    def add_vectors(self, name: str, vectors: Floats) -> None:
        """Scaled as a whole, so that the mean length of those that are not zero is 1."""
        if vectors.any():
            vectors = vectors / np.abs(vectors).max()
            lengths = np.linalg.norm(vectors, axis=1)
            vectors /= lengths[lengths > 0].mean()
        self.vectors[name] = vectors.astype(np.float32)

    def blocks(self) -> dict[str, NDArray[np.float32]]:
        """The parts of the items' ``x``, in the order of their columns."""
        blocks = {name: standardized(numbers) for name, numbers in self.numbers.items()}
        blocks |= self.vectors
        return {name: blocks[name] for name in [*self.kinds, *blocks] if name in blocks}

    def rows_for(self, ids: Sequence[str]) -> "Catalogue":
        """An id that has no row gets an empty one."""
        rows = rows_of(ids, self.ids)
        return Catalogue(
            list(ids),
            self.kinds.copy(),
            {name: [*map([*cells, []].__getitem__, rows)] for name, cells in self.values.items()},
            {name: np.append(numbers, np.nan)[rows] for name, numbers in self.numbers.items()},
            {name: _with_empty_row(block)[rows] for name, block in self.vectors.items()},
            self.unavailable.intersection(ids),
            self.notes.copy(),
        )

    def joined(self, other: "Catalogue") -> "Catalogue":
        """The items and the columns of both."""
        if twice := self.kinds.keys() & other.kinds.keys():
            raise DataError(f"The data has a column {min(twice)!r} already: rename the file's.")
        ids = list(dict.fromkeys(self.ids + other.ids))
        ours, theirs = self.rows_for(ids), other.rows_for(ids)
        return Catalogue(
            ids,
            ours.kinds | theirs.kinds,
            ours.values | theirs.values,
            ours.numbers | theirs.numbers,
            ours.vectors | theirs.vectors,
            ours.unavailable | theirs.unavailable,
            ours.notes + theirs.notes,
        )

    def describe(
        self, item_ids: Sequence[str], tokens: Sequence[str] = ()
    ) -> tuple[ItemFeatures, dict[str, Any]]:
        """The features of these items, which depend on the catalogue alone, and fields of ``Ids``.

        Args:
            tokens: Those of an earlier description, which then keep their numbers.
        """
        texts, categories = (
            {name: cells for name, cells in self.values.items() if self.kinds[name] in kinds}
            for kinds in (("text",), ("category", "list"))
        )
        weights, tokens = tf_idf(len(self.ids), texts, categories, tokens)
        weights.resize((len(self.ids) + 1, len(tokens)))  # type: ignore[arg-type]
        vectors = np.hstack([np.zeros((len(self.ids), 0), np.float32), *self.blocks().values()])
        rows, own = rows_of(item_ids, self.ids), self.rows_for(item_ids)
        features = ItemFeatures(
            weights[rows].sorted_indices().astype(np.float32), _with_empty_row(vectors)[rows]
        )
        numbers = {
            name: [None if isnan(number) else number for number in numbers.tolist()]
            for name, numbers in own.numbers.items()
        }
        return features, {
            "tokens": tokens,
            "catalogue": own.values or None,
            "numbers": numbers or None,
            "unavailable": [item for item, id_ in enumerate(item_ids) if id_ in self.unavailable],
        }


def rows_of(wanted: Sequence[str], ids: list[str]) -> list[int]:
    """Each id's row, and the one after the last for an id that has none."""
    rows = {id_: row for row, id_ in enumerate(ids)}
    return [rows.get(id_, len(ids)) for id_ in wanted]


def _with_empty_row(block: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.pad(block, ((0, 1), (0, 0)))


def standardized(numbers: Floats) -> NDArray[np.float32]:
    """In standard deviations from the mean, which a missing number takes."""
    numbers = numbers / (np.abs(np.nan_to_num(numbers)).max() or 1)  # or squares may overflow
    present = numbers[~np.isnan(numbers)]
    if not len(present) or not (deviation := present.std()):
        scores = np.zeros_like(numbers)
    else:
        scores = np.nan_to_num(numbers - present.mean()) / deviation
    return scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).astype(np.float32)[:, None]
