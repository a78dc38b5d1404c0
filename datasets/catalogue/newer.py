"""A newer catalogue, laid over the one that a run holds."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.catalogue.cells import read_numbers
from tvdiff_pyg.datasets.catalogue.features import Catalogue
from tvdiff_pyg.datasets.files.values import Floats
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.text import counted


def laid_over(
    newer: Catalogue, ids: Ids, vectors: NDArray[np.float32], decimal: str | None
) -> Catalogue:
    """The newer rows, and the run's own for the items and the columns that those leave out.

    Args:
        newer: It has all of the run's columns of features, or none of them.
        ids: The run's.
        vectors: Its items' ``x``.
        decimal: The mark of the numbers in a run that stored only their text.
    """
    old = _stored(ids, vectors, newer, decimal)
    whole = old.rows_for(list(dict.fromkeys(newer.ids + old.ids)))
    listed = len(newer.ids)
    whole.kinds |= {name: kind for name, kind in newer.kinds.items() if name not in old.kinds}
    for name, cells in newer.values.items():
        whole.values[name] = cells + whole.values.get(name, [[]] * len(whole.ids))[listed:]
    for name, numbers in newer.numbers.items():
        whole.numbers[name][:listed] = numbers
    for name, block in newer.vectors.items():
        whole.vectors[name][:listed] = _on_the_scale_of(whole.vectors[name][:listed], block)
    whole.unavailable = newer.unavailable | (old.unavailable - {*newer.ids})
    notes = newer.notes.copy()
    if left_out := len(whole.ids) - listed:
        notes.append(f"Kept the old row for {counted(left_out, 'item')} that it leaves out.")
    return replace(whole, notes=notes)


def _stored(
    ids: Ids, vectors: NDArray[np.float32], newer: Catalogue, decimal: str | None
) -> Catalogue:
    old = Catalogue(ids.items, values=dict(ids.catalogue or {}))
    old.kinds |= ids.inferred.column_kinds or {}  # type: ignore[arg-type]
    old.unavailable = {ids.items[item] for item in ids.unavailable}
    for name, kind in old.kinds.items():
        if kind == "number":
            old.numbers[name] = _stored_numbers(ids, name, decimal)
    if newer.has_features:
        widths = {name: block.shape[1] for name, block in newer.blocks().items()}
        if (width := sum(widths.values())) != vectors.shape[1]:
            raise DataError(
                f"The newer catalogue has {counted(width, 'number')} an item, but the run's has "
                f"{vectors.shape[1]}. Give vectors of the same length, or train afresh."
            )
        blocks = dict(zip(widths, np.hsplit(vectors, np.cumsum([*widths.values()])), strict=False))
        old.vectors = {name: blocks[name] for name in newer.vectors}
    has_row = vectors.any(axis=1)
    for cells in old.values.values():
        has_row |= np.array([*map(bool, cells)])
    return old.rows_for([ids.items[item] for item in np.flatnonzero(has_row)])


def _stored_numbers(ids: Ids, name: str, decimal: str | None) -> Floats:
    if ids.numbers:
        return np.array(ids.numbers[name], dtype=np.float64)
    texts = ["".join(cell) for cell in (ids.catalogue or {})[name]]
    where = f"column {name!r} of the run's catalogue"
    return read_numbers(texts, range(1, len(texts) + 1), where, decimal, None)


def _on_the_scale_of(old: NDArray[np.float32], new: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each file's vectors were scaled as a whole. The items that are in both give the ratio."""
    before, after = (np.linalg.norm(block, axis=1) for block in (old, new))
    in_both = (before > 0) & (after > 0)
    return new * np.median(before[in_both] / after[in_both]) if in_both.any() else new
