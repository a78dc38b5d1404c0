"""Item titles, from a file of their own or from a column beside the interactions."""

from collections import Counter
from pathlib import Path

from tvdiff_pyg.datasets.files.columns import TITLE, TITLED_ITEM, Keys, choose
from tvdiff_pyg.datasets.files.opening import open_table, read_side_file
from tvdiff_pyg.datasets.files.progress import Progress
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import clean


def read_titles(path: Path, settings: DataSettings) -> dict[str, str]:
    """Titles by item id."""
    keys = {TITLED_ITEM: settings.titles_id_col, TITLE: settings.title_col}
    advice = (
        "Save the titles as a table under a header, and name its columns with "
        f"{option('titles_id_col')} and {option('title_col')}."
    )
    return read_side_file(lambda reading: _read(path, reading, keys), settings, advice)


def _read(path: Path, settings: DataSettings, keys: Keys) -> dict[str, str]:
    rows: Counter[tuple[str, str]] = Counter()
    with open_table(path, settings, keys, Progress()) as table:
        columns = choose(table, keys)
        if table.layout != "table" or max(columns.values()) >= len(table.columns):
            raise DataError(f"{path} is not a table of item ids and titles.")
        for _, (ids, titles) in table.read(list(columns.values())):
            rows.update(zip(ids, titles, strict=True))
    return commonest_titles(rows)


def commonest_titles(rows: Counter[tuple[str, str]]) -> dict[str, str]:
    """Each item's most frequent title, and the first in the alphabet among equals."""
    cleaned: Counter[tuple[str, str]] = Counter()
    for (id_, title), count in rows.items():
        cleaned[clean(id_), clean(title)] += count
    titles: dict[str, str] = {}
    for id_, title in sorted(cleaned, key=lambda row: (-cleaned[row], row)):
        if title:
            titles.setdefault(id_, title)
    return titles
