"""Item titles, from a file of their own or from a column beside the interactions."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from tvdiff_pyg.datasets.files.columns import TITLE, TITLED_ITEM, Keys, choose
from tvdiff_pyg.datasets.files.distinct import TextColumn
from tvdiff_pyg.datasets.files.ids import MISSING, IdColumn
from tvdiff_pyg.datasets.files.opening import open_table, read_side_file
from tvdiff_pyg.datasets.files.table import Cells, Integers
from tvdiff_pyg.datasets.files.values import free_text
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import other_spelling


def read_titles(path: Path, settings: DataSettings) -> dict[str, str]:
    """Titles by item id. A run may spell 17850 as 17850.0, so both are given."""
    keys = {TITLED_ITEM: settings.titles_id_col, TITLE: settings.title_col}
    advice = (
        "Save the titles as a table under a header, and name its columns with "
        f"{option('titles_id_col')} and {option('title_col')}."
    )
    titles = read_side_file(lambda reading: _read(path, reading, keys), settings, advice)
    return {other_spelling(id_): title for id_, title in titles.items()} | titles


def _read(path: Path, settings: DataSettings, keys: Keys) -> dict[str, str]:
    ids, titles = IdColumn(str(path), missing=()), TextColumn()
    with open_table(path, settings, keys) as table:
        columns = choose(table, keys)
        if table.layout != "table" or max(columns.values()) >= len(table.columns):
            raise DataError(f"{path} is not a table of item ids and titles.")
        for numbers, cells in table.read(list(columns.values())):
            ids.add(numbers, cells[0])
            titles.add(numbers, cells[1])
    return commonest_titles(*ids.finish(), titles)


def commonest_titles(ids: list[str], items: Integers, column: TextColumn) -> dict[str, str]:
    """Each item's most frequent title, and the first in the alphabet among equals."""
    spellings = list(map(free_text, column.texts))
    titles = sorted({"", *spellings})
    ranks = {title: rank for rank, title in enumerate(titles)}
    rows = np.array([ranks[title] for title in spellings], np.int64)[column.codes()]
    keys = (rows * len(ids) + items)[(rows > 0) & (items != MISSING)]
    keys, counts = np.unique(keys, return_counts=True)
    worst_first = keys[np.argsort(-counts, kind="stable")[::-1]].tolist()
    return {ids[key % len(ids)]: titles[key // len(ids)] for key in worst_first}


def describe_the_items(items: Cells, titles: Cells) -> bool:
    """Whether an item mostly keeps its title from row to row, as the title of a review does not."""
    pairs = pc.binary_join_element_wise(items, pc.utf8_trim_whitespace(titles), "\n")
    distinct = len(items.unique())
    return 2 * (len(pairs.unique()) - distinct) <= len(items) - distinct
