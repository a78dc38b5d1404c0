"""Ids that are no items at all, such as postage."""

from pathlib import Path

import numpy as np

from tvdiff_pyg.datasets.files.id_lists import read_items
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import clean, other_spelling


def items_to_drop(settings: DataSettings, known: list[str]) -> tuple[str, ...]:
    """Those that the settings name, and those of their file, in the spelling of ``known``."""
    named, own = [*map(clean, settings.drop_item)], set(known)
    if settings.drop_items:
        named += read_items(Path(settings.drop_items), known, settings.encoding)
    return tuple(sorted({id_ if id_ in own else _respelled(id_, own) for id_ in named}))


def drop_items(source: SourceRows, items: tuple[str, ...]) -> None:
    gone = set(items)
    is_gone = np.array([id_ in gone for id_ in source.item_ids], bool)
    if is_gone.any():
        source.drop(is_gone[source.rows.item], "not an item")
        source.adopt_ids(source.user_ids, [id_ for id_ in source.item_ids if id_ not in gone])


def _respelled(id_: str, known: set[str]) -> str:
    return other if (other := other_spelling(id_)) in known else id_
