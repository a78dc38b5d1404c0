"""From tables to interactions, with a reason for every row that is left out."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvdiff_pyg.datasets.files import limits, values
from tvdiff_pyg.datasets.files.columns import (
    CLICK,
    CLOCK,
    EVENT,
    GUEST,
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
from tvdiff_pyg.datasets.files.dates import with_clocks
from tvdiff_pyg.datasets.files.distinct import TextColumn
from tvdiff_pyg.datasets.files.ids import MISSING, NULLS, IdColumn
from tvdiff_pyg.datasets.files.reshaping import explode, melt
from tvdiff_pyg.datasets.files.selection import SelectedColumns, select_columns
from tvdiff_pyg.datasets.files.table import Block, Cells, Table, as_cells
from tvdiff_pyg.datasets.files.times import TimeColumn
from tvdiff_pyg.datasets.files.titles import commonest_titles, describe_the_items
from tvdiff_pyg.datasets.meaning import apply_values
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError, NoRowsError
from tvdiff_pyg.settings import DataSettings


class InteractionReader:
    """Reads the columns that the settings call for, in one pass and a few bytes a row."""

    def __init__(self, name: str, settings: DataSettings) -> None:
        self._name, self._settings = name, settings
        self._first: SelectedColumns | None = None
        self._ids: dict[Role, IdColumn] = {}
        self._values: dict[Role, values.ParsedColumn] = {}
        self._titles = TextColumn()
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
            self._first = selection
            self._make_columns(selection)
        self._first.check_alike(selection)
        for role, column in (*self._ids.items(), *self._values.items()):
            column.where = f"{label(table, selection.used[role])} of {table.name}"

        roles = list(selection.used)
        ignored = [] if selection.ignored is None else [selection.ignored]
        blocks = table.read([*selection.used.values(), *ignored])
        for block in explode(blocks, roles.index(ITEM), settings.item_sep):
            if len(block.row_numbers):
                self._add_block(block, roles, self._first)
        self._tables += 1
        self._dropped += table.dropped
        for note in table.notes:
            self._notes[note].append(table.name)

    def finish(self) -> SourceRows:
        first = self._first
        if first is None or not self._rows:
            raise NoRowsError(f"{self._name} has no rows of data.")
        ids, doubts, codes = [], [], np.empty((len(self._ids), self._rows), np.int32)
        for side, role in enumerate(list(self._ids)):
            id_column = self._ids.pop(role)  # so that it is freed before the next is finished
            own, codes[side] = id_column.finish()
            ids.append(own)
            doubts += id_column.notes
        del id_column
        titles = commonest_titles(ids[1], codes[1], self._titles) if TITLE in first.used else None

        # A row with an order and no user is a guest's.
        no_user, no_item = (codes[::2] == MISSING).all(0), codes[1] == MISSING
        if not (is_complete := ~(no_user | no_item)).all():
            self._dropped["no user"] += int((no_user & ~no_item).sum())
            self._dropped["no item"] += int((no_item & ~no_user).sum())
            self._dropped["no user and no item"] += int((no_user & no_item).sum())
            codes = codes.compress(is_complete, axis=1)
            for column in self._values.values():
                column.keep(is_complete)

        rows = SourceRows.of(ids[0], ids[1], codes[:2])
        if ORDER in first.used:
            rows.set(order_key=codes[2])
            rows.order_ids = ids[2]
            rows.order_column = first.table.columns[first.used[ORDER]]
        rows.titles, rows.is_adjacency = titles, self.layout == "adjacency"
        rows.dropped, rows.notes = self._dropped, first.notes(self._not_positive)
        for note, names in self._notes.items():
            rows.notes.append(note if len(names) == self._tables else f"{names[0]}: {note}")
        rows.notes += dict.fromkeys(doubts)
        if isinstance(times := self._values.pop(TIME, None), TimeColumn):
            rows.set(timestamp=times.seconds())
            rows.date_order = times.date_order
        apply_values(rows, self._values, first)
        return rows

    def _make_columns(self, selection: SelectedColumns) -> None:
        settings, used = self._settings, selection.used
        marks = settings.decimal, selection.table.sep
        columns = {
            RATING: values.rating_column(*marks),
            WEIGHT: values.rating_column(*marks, "Weights must be finite numbers", "weight_col"),
            EVENT: values.EventColumn(),
            QUANTITY: values.count_column(*marks),
            CLICK: values.count_column(*marks),
            TIME: TimeColumn(settings),
            LABEL: values.LabelColumn(),
        }
        self._values = {role: column for role, column in columns.items() if role in used}
        self._ids = {r: IdColumn(missing=settings.nulls) for r in (USER, ITEM, ORDER) if r in used}

    def _add_block(self, block: Block, roles: list[Role], first: SelectedColumns) -> None:
        """A column after those with roles holds ratings that no threshold reads."""
        numbers, cells = block.row_numbers, dict(zip(roles, block.columns, strict=False))
        is_guessed = TITLE in cells and not self._settings.title_col and not self._rows
        if is_guessed and not describe_the_items(cells[ITEM], cells[TITLE]):
            del first.used[TITLE]
        self._rows += len(numbers)
        if self._rows > limits.ROWS:
            raise DataError(f"{self._name} is over the limit of {limits.ROWS:,} rows. Use a part.")
        if GUEST in cells:
            is_guest = pc.is_in(pc.utf8_trim_whitespace(cells[USER]), as_cells(["", *NULLS]))
            cells[USER] = pc.if_else(is_guest, cells[GUEST], cells[USER])
        if CLOCK in cells:
            cells[TIME] = with_clocks(cells[TIME], cells[CLOCK])
        for role, ids in self._ids.items():
            ids.add(numbers, cells[role])
        if TITLE in first.used:
            self._titles.add(numbers, cells.get(TITLE, pa.repeat("", len(numbers))))

        # What a footer or another row without ids holds in the other columns is no fault.
        has_owner = pc.or_(_is_filled(cells[USER]), _is_filled(cells.get(ORDER, cells[USER])))
        has_ids = pc.and_(has_owner, _is_filled(cells[ITEM]))
        for role, column in self._values.items():
            column.add(numbers, pc.if_else(has_ids, cells[role], ""))
        for ratings in block.columns[len(roles) :]:
            texts, counts = ratings.filter(has_ids).value_counts().flatten()
            signs = np.fromiter(map(values.sign, texts.to_pylist()), int)
            self._not_positive += int(counts.to_numpy()[signs <= 0].sum())


def _is_filled(cells: Cells) -> pa.Array:
    return pc.binary_length(cells).cast("bool")
