"""The columns that one read takes from a table, and what to tell the user of them."""

import re
from dataclasses import dataclass

from tvdiff_pyg.datasets.files.advice import options, random_split_flatters
from tvdiff_pyg.datasets.files.columns import (
    CLICK,
    CLOCK,
    EVENT,
    GUEST,
    ITEM,
    LABEL,
    LOG_TITLE,
    ORDER,
    QUANTITY,
    RATING,
    TIME,
    TITLE,
    USER,
    WEIGHT,
    Keys,
    Role,
    candidates,
    choose,
    label,
    matches,
    simplified,
)
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.text import counted, listed


@dataclass(frozen=True)
class SelectedColumns:
    table: Table
    settings: DataSettings
    used: dict[Role, int]
    ignored: int | None
    """A column of ratings that no threshold reads."""

    def check_alike(self, other: "SelectedColumns") -> None:
        """Refuse a second file that holds something else, such as tags beside ratings."""
        if self._outline() != other._outline():
            raise DataError(
                f"{other.table.name} is not laid out like {self.table.name}: it has "
                f"{other._described()}, not {self._described()}. Give only files of one layout."
            )

    def notes(self, not_positive: int) -> list[str]:
        table, used, notes = self.table, self.used, []
        if table.layout == "table":
            sources = (f"{r.noun} from {label(table, used[r])}" for r in used if r is not LABEL)
            notes.append(f"Read {', '.join(sources)}.")
            if not table.has_header and not (self.settings.user_col or self.settings.item_col):
                first, second = (int(table.columns[used[role]]) for role in (USER, ITEM))
                notes.append(
                    "There is no header, so the order was assumed: users first, then items. To "
                    f"swap them, use {options(user_col=second, item_col=first)}."
                    + (f" For baskets, use {option('layout', 'baskets')}." if table.sep else "")
                )
        if GUEST in used:
            notes.append(
                f"A row with no user takes its id from {label(table, used[GUEST])}. To read only "
                f"one of the two, name it with {USER.flag}."
            )
        if self.ignored is not None:
            rows = counted(not_positive, "row")
            even = f", even {rows} where it is zero or negative" if not_positive else ""
            is_known = self.settings.rating_col or matches(table.columns, RATING) == [self.ignored]
            column = "" if is_known else f" and {option('rating_col', table.columns[self.ignored])}"
            notes.append(
                f"Ignored {label(table, self.ignored)}: every row counts as an interaction{even}. "
                f"For ratings, set a threshold with {option('min_rating')}{column}."
            )
        return notes

    def _outline(self) -> object:
        table = self.table
        if not table.has_header:
            return table.layout, len(table.columns)
        needed = (at for role, at in self.used.items() if role not in (TITLE, GUEST))
        read = {*needed, *matches(table.columns, RATING)}
        return {simplified(table.columns[at]) for at in read}

    def _described(self) -> str:
        if self.table.has_header:
            return f"the columns {listed(self.table.columns)}"
        if self.table.layout == "adjacency":
            return f"lists of items, as with {option('layout', 'adjacency')}"
        return f"{counted(len(self.table.columns), 'column')} and no header"


def key_columns(settings: DataSettings) -> Keys:
    return {USER: settings.user_col, ITEM: settings.item_col}


def select_columns(table: Table, settings: DataSettings) -> SelectedColumns:
    wanted = key_columns(settings)
    if table.layout == "wide":
        wanted[USER] = None  # it has already been moved to the front
    if order_col := _order_column(table, settings):
        wanted[ORDER] = order_col
        if settings.orders or not candidates(table, USER, settings.user_col):
            wanted[USER] = order_col
    if settings.min_rating is not None:
        wanted[RATING] = settings.rating_col
    if settings.weight_col:
        wanted[WEIGHT] = settings.weight_col
    if settings.event_weights or settings.event_col not in (None, OFF):
        wanted[EVENT] = settings.event_col
    times = [] if settings.orders else _time_columns(table, settings, wanted)
    day, clock = _day_and_clock(table, times) if times and not settings.time_col else (None, None)
    if (settings.split == "time" and not settings.orders) or (times and settings.is_ordered):
        wanted[TIME] = settings.time_col or day
    elif times and settings.splits_at_random:
        table.notes.append(random_split_flatters(label(table, times[0])))
    elif settings.time_col:
        unused = label(table, times[0])
        splits = f"{option('split', 'time')} and {option('split', 'leave-last-out')}"
        table.notes.append(f"Ignored {unused}: only {splits} use times.")
    if settings.title_col not in (None, OFF) and not settings.titles:
        wanted[TITLE] = settings.title_col
    used = choose(table, wanted)
    if TIME in used and clock is not None:
        used[CLOCK] = clock
    used |= _recognised(table, settings, used)
    if settings.rating_col == OFF:
        return SelectedColumns(table, settings, used, None)

    ratings = [] if RATING in used else candidates(table, RATING, settings.rating_col)
    if not ratings and len(table.columns) == 3:  # the third is a rating, whatever its name
        ratings = [at for at in range(3) if table.columns[at] and at not in times]
    ignored = next((at for at in ratings if at not in used.values()), None)
    return SelectedColumns(table, settings, used, ignored)


def _order_column(table: Table, settings: DataSettings) -> str | None:
    """The column of orders that was named, or else a recognised one that has no other job."""
    if table.layout != "table":
        return None
    if settings.order_col:
        return None if settings.order_col == OFF else settings.order_col
    roles = (USER, ITEM, TIME, RATING, WEIGHT, EVENT)
    named = {role: name for role in roles if (name := getattr(settings, role.setting))}
    taken = {at for role, name in named.items() for at in matches(table.columns, role, name)}
    taken |= {int(name) - 1 for name in named.values() if name.isdecimal()}
    free = ["" if at in taken else name for at, name in enumerate(table.columns)]
    found = matches(free, ORDER)
    if not (settings.orders or matches(free, TIME)) and (USER in named or matches(free, USER)):
        found = matches(free, ORDER, "order_number") or found  # it tells which came first
    if settings.orders and not found:
        raise DataError(
            f"Cannot tell which column of {table.name} holds the orders, by which "
            f"{option('orders')} is joined. Say which with {ORDER.flag}."
        )
    return table.columns[found[0]] if found else None


def _recognised(table: Table, settings: DataSettings, used: dict[Role, int]) -> dict[Role, int]:
    """The further columns that are read with no flag."""
    found = {}
    if not (settings.title_col or settings.titles):
        found[TITLE] = matches(table.columns, LOG_TITLE)
    if not (settings.user_col or settings.orders):
        found[GUEST] = matches(table.columns, GUEST)
    if settings.event_col != OFF:
        found[EVENT] = matches(table.columns, EVENT)
    if settings.rating_col != OFF:
        ratings = candidates(table, RATING, settings.rating_col)
        found[LABEL] = matches(table.columns, LABEL)
        found[CLICK] = [at for at in matches(table.columns, CLICK) if not ratings or at in ratings]
        found[QUANTITY] = matches(table.columns, QUANTITY)
    taken = {at for role, at in used.items() if role not in (RATING, WEIGHT)}
    return {
        role: columns[0]
        for role, columns in found.items()
        if columns and role not in used
        if columns[0] not in (taken if role is QUANTITY else used.values())
    }


def _day_and_clock(table: Table, times: list[int]) -> tuple[str | None, int | None]:
    """A column of dates with one called ``time`` beside it, which is no time by itself."""
    names = [simplified(name) for name in table.columns]
    if not table.has_header:
        return None, next(iter(candidates(table, CLOCK, None)), None)
    days = matches(["" if re.search("(?<!date)time$", name) else name for name in names], TIME)
    if len(days) == 1:
        own = (names[days[0]].removesuffix("date") + "time", "time", "timeofday")
        clock = next((names.index(name) for name in own if name in names), None)
        if clock in times or (clock is not None and names[days[0]].endswith("date")):
            return table.columns[days[0]], clock
    return None, None


def _time_columns(table: Table, settings: DataSettings, others: Keys) -> list[int]:
    """The columns that may hold times, unless a flag gives them another job."""
    taken = {at for role, name in others.items() if name for at in candidates(table, role, name)}
    found = candidates(table, TIME, settings.time_col)
    return found if settings.time_col else [at for at in found if at not in taken]
