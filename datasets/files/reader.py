"""From tables to interactions, with a reason for every row that is left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import compress, pairwise, starmap

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.cells import Distinct, as_texts, chosen
from tvdiff_pyg.datasets.files.columns import (
    CLICK,
    EVENT,
    ITEM,
    LABEL,
    ORDER,
    QUANTITY,
    RATING,
    TIME,
    TITLE,
    USER,
    WEIGHT,
    Role,
    label,
)
from tvdiff_pyg.datasets.files.gathering import add_while_reading, gathered
from tvdiff_pyg.datasets.files.ids import MISSING, IdColumn
from tvdiff_pyg.datasets.files.reshaping import explode, melt
from tvdiff_pyg.datasets.files.selection import Selection, select_columns
from tvdiff_pyg.datasets.files.table import ARROW_ROWS, BLOCK_ROWS, Block, Table
from tvdiff_pyg.datasets.files.times import TimeColumn
from tvdiff_pyg.datasets.files.titles import commonest_titles
from tvdiff_pyg.datasets.files.values import (
    EventColumn,
    LabelColumn,
    ParsedColumn,
    count_column,
    rating_column,
    sign,
    weight_column,
)
from tvdiff_pyg.datasets.meaning import apply_values
from tvdiff_pyg.datasets.rows import Mask, Rows
from tvdiff_pyg.errors import DataError, NoRowsError
from tvdiff_pyg.settings import DataSettings


class InteractionReader:
    """Reads the columns that the settings call for, in one pass and a few bytes a row."""

    def __init__(self, name: str, settings: DataSettings) -> None:
        self._name, self._settings = name, settings
        self._first: Selection | None = None
        self._ids = {USER: IdColumn(), ITEM: IdColumn()}
        self._values: dict[Role, ParsedColumn] = {}
        self._titles: Counter[tuple[str, str]] = Counter()
        self._pairs: list[NDArray[np.int32]] = []
        self._rows = self._tables = self._not_positive = 0
        self._dropped: Counter[str] = Counter()
        self._notes: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def layout(self) -> str | None:
        """That of the first table."""
        return self._first.table.layout if self._first else None

    def add(self, table: Table) -> None:
        """Append a table's rows. It must have the columns that were read from the first."""
        settings = self._settings
        if settings.layout == "wide":
            table = melt(table, settings.user_col)
        selection = select_columns(table, settings)
        if self._first is None:
            self._first, self._values = selection, self._value_columns(selection)
            if ORDER in selection.used:
                self._ids[ORDER] = IdColumn()
        self._first.check_alike(selection)
        columns: dict[Role, IdColumn | ParsedColumn] = {**self._ids, **self._values}
        for role, column in columns.items():
            column.where = f"{label(table, selection.used[role])} of {table.name}"

        roles = list(selection.used)
        ignored = [] if selection.ignored is None else [selection.ignored]
        table.allows_arrow = table.layout == "table" and not settings.item_sep
        blocks = gathered(table.read([*selection.used.values(), *ignored]))
        if sep := settings.item_sep:
            blocks = (explode(block, roles.index(ITEM), sep) for block in blocks)
        add_while_reading(blocks, partial(self._add_block, roles=[*roles, *[None] * len(ignored)]))
        self._tables += 1
        self._dropped += table.dropped
        for note in table.notes:
            self._notes[note].append(table.name)

    def finish(self) -> Rows:
        if self._first is None or not self._pairs:
            raise NoRowsError(f"{self._name} has no rows of data.")
        users, items, codes = self._ids[USER], self._ids[ITEM], np.concatenate(self._pairs, axis=1)
        rows = Rows(users.ids, items.ids, codes[:2])
        if ORDER in self._ids:
            rows.orders, rows.order_ids = codes[2], self._ids[ORDER].ids
            rows.order_column = self._first.table.columns[self._first.used[ORDER]]
        del codes
        self._pairs.clear()
        pa.default_memory_pool().release_unused()
        rows.is_adjacency = self.layout == "adjacency"
        rows.dropped, rows.notes = self._dropped, self._first.notes(self._not_positive)
        for note, names in self._notes.items():
            rows.notes.append(note if len(names) == self._tables else f"{names[0]}: {note}")
        rows.notes += [*users.doubts(), *items.doubts()]
        if TITLE in self._first.used:
            rows.titles = commonest_titles(self._titles)
        if isinstance(times := self._values.get(TIME), TimeColumn):
            rows.times, rows.date_order = times.seconds(), times.date_order
        apply_values(rows, self._values, self._first)
        return rows

    def _value_columns(self, selection: Selection) -> dict[Role, ParsedColumn]:
        settings = self._settings
        columns = {
            RATING: rating_column(settings.decimal, selection.table.sep),
            WEIGHT: weight_column(settings.decimal, selection.table.sep),
            EVENT: EventColumn(),
            QUANTITY: count_column(settings.decimal, selection.table.sep),
            CLICK: count_column(settings.decimal, selection.table.sep),
            TIME: TimeColumn(settings),
            LABEL: LabelColumn(),
        }
        return {role: column for role, column in columns.items() if role in selection.used}

    def _add_block(self, block: Block, roles: list[Role | None]) -> None:
        """The column with no role holds ratings that no threshold reads."""
        cells = dict(zip(roles, block.columns, strict=True))
        self._rows += len(block.row_numbers)
        if self._rows > limits.ROWS:
            raise DataError(f"{self._name} is over the limit of {limits.ROWS:,} rows. Use a part.")
        if not block.row_numbers:
            return
        pairs = np.stack([column.encode(cells[role]) for role, column in self._ids.items()])
        # A row with an order and no user is a guest's.
        no_user, no_item = (pairs[::2] == MISSING).all(0), pairs[1] == MISSING
        is_complete = ~(no_user | no_item)
        if not is_complete.all():
            self._dropped["no user"] += int((no_user & ~no_item).sum())
            self._dropped["no item"] += int((no_item & ~no_user).sum())
            self._dropped["no user and no item"] += int((no_user & no_item).sum())
            pairs = pairs.compress(is_complete, axis=1)
        self._pairs.append(pairs)

        values = Block(block.row_numbers, [cells[role] for role in self._values])
        # The first rows rule out most ways to read a column, which is cheaper on few of them.
        cuts = [0, *range(BLOCK_ROWS, len(is_complete), ARROW_ROWS), len(is_complete)]
        for part in starmap(slice, pairwise(cuts)):
            self._add_values(values.part(part), is_complete[part])
            if TITLE in cells:
                items, titles = (as_texts(cells[role][part]) for role in (ITEM, TITLE))
                self._titles.update(zip(items, titles, strict=True))
            if None in cells:
                texts, codes = Distinct.of(chosen(cells[None][part], is_complete[part]))
                self._not_positive += int((np.array([*map(sign, texts)]) <= 0)[codes].sum())

    def _add_values(self, block: Block, is_complete: Mask) -> None:
        """Many rows at once, unless they hold a fault or rule out a way to read a column.

        Those are met a few rows at a time, so that the size of a block has no say in a message.
        """
        if len(is_complete) > BLOCK_ROWS:
            trial = {role: column.fork() for role, column in self._values.items()}
            with suppress(DataError):
                _add_complete_rows(trial.values(), block, is_complete)
                if all(trial[role].parsers == self._values[role].parsers for role in trial):
                    self._values = trial
                    return
        for start in range(0, len(is_complete), BLOCK_ROWS):
            part = slice(start, start + BLOCK_ROWS)
            _add_complete_rows(self._values.values(), block.part(part), is_complete[part])


def _add_complete_rows(columns: Iterable[ParsedColumn], block: Block, is_complete: Mask) -> None:
    numbers = block.row_numbers
    if block.columns and not is_complete.all():
        numbers = list(compress(numbers, is_complete.tolist()))
    for column, cells in zip(columns, block.columns, strict=True):
        column.add(numbers, chosen(cells, is_complete))
