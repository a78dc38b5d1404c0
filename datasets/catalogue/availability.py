"""A catalogue's columns that say which items may be listed."""

import re
from collections.abc import Sequence

from tvdiff_pyg.datasets.files.columns import Role, choose, matches, simplified
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.text import quoted

_AVAILABLE = Role("availability", "available_col", "(is)?(instock|available|active)", position=1)
_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "instock", "available", "active"), True),
    **dict.fromkeys(("false", "f", "no", "n", "outofstock", "soldout"), False),
    **dict.fromkeys(("unavailable", "notavailable", "inactive", "discontinued"), False),
}
_COUNT = re.compile(r"[-+]?\d[\d,.]*")


def availability_columns(table: Table, name: str | None) -> list[int]:
    """The named column, or else all that have a usual name."""
    if name is None:
        return matches(table.columns, _AVAILABLE)
    return [] if name == OFF else [choose(table, {_AVAILABLE: name})[_AVAILABLE]]


def unavailable_rows(cells: Sequence[str], row_numbers: Sequence[int], where: str) -> list[int]:
    """An empty cell marks nothing: shops leave it so where they count no stock."""
    answers = {text: _is_available(text) for text in set(cells)}
    for row, text in zip(row_numbers, cells, strict=True):
        if answers[text] is None:
            raise DataError(
                f"In row {row:,}, {where}: {quoted(text)} does not say whether the item is "
                "available. Write true or false, yes or no, a count, or in stock or out of stock. "
                f"If the column says something else, use {option('available_col', OFF)}."
            )
    return [at for at, text in enumerate(cells) if not answers[text]]


def _is_available(text: str) -> bool | None:
    if _COUNT.fullmatch(text):  # Its sign and its digits tell, whatever the decimal mark.
        return not text.startswith("-") and bool(text.strip("+0,."))
    return _WORDS.get(simplified(text)) if text else True
