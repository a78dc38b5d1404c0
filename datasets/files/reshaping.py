"""Layouts in which one row holds several interactions."""

from collections.abc import Iterator
from dataclasses import replace

from tvdiff_pyg.datasets.files.columns import USER, choose, is_surely_named, label
from tvdiff_pyg.datasets.files.table import Block, Table
from tvdiff_pyg.datasets.files.values import is_missing, sign
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import counted, quoted

_INDEX = "__index_level_0__"
"""Where pandas puts the unnamed index of a pivot in Parquet."""


def melt(table: Table, user_col: str | None) -> Table:
    """A table of users by items, as rows of a user, an item and the cell between them."""
    names = table.columns
    named = (at for at, name in enumerate(names) if is_surely_named(name, USER) or name == _INDEX)
    user_at = choose(table, {USER: user_col})[USER] if user_col else next(named, 0)
    item_positions = [at for at in range(len(names)) if at != user_at]
    if not item_positions:
        raise DataError(f"{table.name} has no columns of items.")

    def read(positions: list[int]) -> Iterator[Block]:
        for numbers, (users, *columns) in table.read([user_at, *item_positions]):
            rows = []
            for at, cells in zip(item_positions, columns, strict=True):
                filled = {cell for cell in set(cells) if not is_missing(cell)}
                zeros = {cell for cell in filled if sign(cell) == 0}
                table.dropped["stored zero"] += sum(map(cells.count, zeros))
                filled -= zeros
                rows += [
                    (user, names[at], cell, number)
                    for user, cell, number in zip(users, cells, numbers, strict=True)
                    if cell in filled
                ]
            if rows:
                *fields, row_numbers = zip(*rows, strict=True)
                yield Block(row_numbers, [fields[at] for at in positions])

    first, last = names[item_positions[0]], names[item_positions[-1]]
    table.notes.append(
        f"Read users from {label(table, user_at)}, and an item from each of "
        f"{counted(len(item_positions), 'column')}, {quoted(first)} to {quoted(last)}."
    )
    return replace(table, columns=["1", "2", "3"], has_header=False, read=read, layout="wide")


def explode(block: Block, position: int, sep: str) -> Block:
    """Repeat each row for every entry of the list in one of its cells."""
    lists = [
        [entry for entry in cell.split(None if sep == " " else sep) if entry.strip()] or [""]
        for cell in block.columns[position]
    ]
    rows = [row for row, entries in enumerate(lists) for _ in entries]
    columns = [[column[row] for row in rows] for column in block.columns]
    columns[position] = [entry for entries in lists for entry in entries]
    return Block([block.row_numbers[row] for row in rows], columns)
