"""How a user's file is read and prepared."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from math import inf
from os import PathLike, fspath
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings.base import Settings

Layout = Literal["auto", "table", "adjacency", "baskets", "wide", "jsonl", "parquet"]
Split = Literal["random", "time", "leave-last-out", "items", "none"]

OFF = "none"
"""In place of a column's name, it keeps a recognised column from being read."""

ONLY_IN_PYTHON = ("edge_type",)
"""Those that describe data in memory, and so have no flag."""
CATALOGUE_SETTINGS = (
    *("items_table", "items_query"),
    *("items", "items_id_col", "text_cols", "category_cols", "list_cols", "list_sep"),
    *("number_cols", "vector_col", "item_vectors", "items_keep", "available_col"),
)
UPDATE_SETTINGS = (
    *("drop_item", "drop_items"),
    *("table", "query", "items_table", "items_query", "edge_type"),
    *("user_col", "item_col", "time_col", "rating_col", "weight_col", "event_col", "event_weights"),
    *("title_col", "titles", "titles_id_col", "items", "items_id_col", "item_vectors"),
    *("items_keep", "layout", "sep", "encoding", "header", "skip_rows", "quotes", "escape"),
    *(
        "item_sep",
        "sheet",
        "time_format",
        "time_zone",
        "decimal",
        "missing_ids",
        "order_col",
        "orders",
    ),
    "available_col",
)
"""Those that an update may change. They say how files are read, and not what is learnt."""

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "backslash": "\\"}
_NOT_IN_LAYOUT = {
    "wide": ("item_col", "time_col", "rating_col", "item_sep", "event_weights", "ordered"),
    "baskets": (
        *("user_col", "item_col", "time_col", "rating_col", "item_sep", "min_rating"),
        *("weight_col", "event_weights"),
    ),
}


class DataSettings(Settings):
    """Options for reading, filtering and splitting interactions."""

    table: str | None = None
    """The table or view to read, if the data is a database."""
    query: str | None = None
    """A SELECT statement to read instead."""
    edge_type: str | None = None
    """Of a HeteroData's edge types, the one from users to items, or its relation's name."""
    user_col: str | None = None
    """The column of users: its name, or its number from 1."""
    item_col: str | None = None
    """The column of items."""
    order_col: str | None = None
    """The column of orders, baskets or sessions, or none. With it, users are optional."""
    orders: str | None = None
    """A second file that gives each order's user and time."""
    time_col: str | None = None
    """The column of times, for the splits that need them."""
    rating_col: str | None = None
    """The column that the least rating applies to. With none, quantities and clicks are unread."""
    weight_col: str | None = None
    """The column that says how much a row counts, such as a quantity."""
    event_col: str | None = None
    """The column that says what kind of event a row is, or none."""
    event_weights: str | None = None
    """How much each kind of event counts, as in view=1,purchase=5,remove=0."""
    title_col: str | None = None
    """The column of item titles, in the titles file if there is one, or none."""
    titles: str | None = None
    """A file of item ids and titles, such as movies.csv."""
    titles_id_col: str | None = None
    """The column of item ids in the titles file."""

    items: str | None = None
    """The catalogue: a file of item ids and their features. It may hold items that nobody has had.
    Unless some of its columns are named, all are used."""
    items_table: str | None = None
    """The table or view to read, if the catalogue is a database."""
    items_query: str | None = None
    """A SELECT statement to read instead."""
    items_id_col: str | None = None
    """The catalogue's column of item ids."""
    text_cols: str | None = None
    """Its columns of free text, with commas between their names."""
    category_cols: str | None = None
    """Its columns that hold one category each."""
    list_cols: str | None = None
    """Its columns that hold several categories each, as in a|b."""
    list_sep: str = Field(default="|", min_length=1, max_length=4)
    """What separates those categories."""
    number_cols: str | None = None
    """Its columns of numbers."""
    vector_col: str | None = None
    """Its column of vectors, such as sentence embeddings."""
    item_vectors: str | None = None
    """A .npy array with a vector for each of the catalogue's rows."""
    items_keep: Literal["first"] | None = None
    """Give first to take the first value where an id has several, which is otherwise an error."""
    available_col: str | None = None
    """Its column that says which items may be listed, or none. By default in_stock, available and
    active."""
    attributes: bool = False
    """Use the item features that come with a next-item benchmark. A graph's are used unasked."""

    layout: Layout = "auto"
    """The kind of file. A line is a user and its items (adjacency), only items (baskets), or a
    user and a cell for each item (wide)."""
    sep: str | None = Field(default=None, min_length=1, max_length=4)
    """What separates fields, such as ; or :: or tab or space."""
    encoding: str = "utf-8"
    """The text's encoding, such as cp1252, latin-1 or utf-16."""
    header: bool | None = None
    """Whether the first row names the columns."""
    skip_rows: int | None = Field(default=None, ge=0)
    """Lines to skip above the table."""
    quotes: bool = True
    """Whether double quotes enclose fields, or are ordinary characters."""
    escape: str | None = Field(default=None, min_length=1, max_length=1)
    """The character that stands before a quote inside a field, such as backslash."""
    item_sep: str | None = Field(default=None, min_length=1, max_length=4)
    """What separates several items in one cell, such as space or |."""
    sheet: str | None = None
    """The sheet of an .xlsx workbook, if not the first."""
    missing_ids: str | None = None
    """The ids that stand for a missing one, as in 0,guest, or none. By default NULL, NA and the
    like do, where they stand out."""
    time_format: str | None = None
    """How dates are written, such as %d/%m/%Y %H:%M."""
    time_zone: str | None = None
    """The zone of the times that name none, such as UTC or Europe/Paris."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of ratings, where 1,234 could be read in two ways."""

    drop_item: tuple[str, ...] = ()
    """An id that is no item at all, such as postage. It may be repeated, and lasts in updates."""
    drop_items: str | None = None
    """A file of such ids, one on each line."""
    min_rating: float | None = None
    """Keep only rows with at least this rating."""
    min_user_items: int = Field(default=1, ge=1)
    """Keep only users with at least this many items."""
    min_item_users: int = Field(default=1, ge=1)
    """Keep only items with at least this many users."""

    split: Split = "random"
    """Test on a random share of each user's items, the latest pairs, each user's last, all pairs
    of some items, or none."""
    test_share: float = Field(default=0.2, gt=0, lt=1)
    """The share of the pairs, or of the items, that is held out."""
    test_from: str | None = None
    """Test on every row from this time on, such as 2024-11-01. It implies the time split."""
    fold: int | None = Field(default=None, ge=1)
    """Test on this window of time, where 1 is the latest, and leave out the rows after it."""
    test: str | None = None
    """A file of test pairs, used instead of a split."""
    split_seed: int = Field(default=0, ge=0)
    """Seeds the random test split, the validation pairs and the monitored users."""
    ordered: bool = False
    """Let models read each user's order: that of the times, or with none, that of the lines."""
    repeats: bool = False
    """What a user already has may be recommended again, and counts as a hit."""

    @property
    def needs_times(self) -> bool:
        """Whether the split goes by time."""
        return self.split in ("time", "leave-last-out")

    @property
    def is_ordered(self) -> bool:
        return self.ordered or self.needs_times

    @property
    def nulls(self) -> list[str] | None:
        """The ids that are missing, or None if that is to be told from the data."""
        if self.missing_ids in (None, OFF):
            return None if self.missing_ids is None else []
        return [id_.strip() for id_ in str(self.missing_ids).split(",") if id_.strip()]

    @property
    def has_minimums(self) -> bool:
        return self.min_user_items > 1 or self.min_item_users > 1

    @property
    def has_fixed_window(self) -> bool:
        """Whether the test period is named, so that nothing before it may depend on later rows."""
        return self.test_from is not None or self.fold is not None

    @property
    def names_a_test(self) -> bool:
        return "split" in self.model_fields_set or bool(self.test)

    @property
    def splits_at_random(self) -> bool:
        return self.split == "random" and not self.test

    @property
    def weight_by_event(self) -> dict[str, float]:
        return _event_weights(self.event_weights) if self.event_weights else {}

    def changed(self) -> list[str]:
        """The names of the settings that differ from their defaults."""
        fields = type(self).model_fields
        return [name for name, field in fields.items() if getattr(self, name) != field.default]

    def refuse(self, names: Collection[str], reason: str) -> None:
        """Raise :class:`SettingsError` if any of these settings was given."""
        given = {name: getattr(self, name) for name in self.changed() if name in names}
        if given:
            spelled = ", ".join(map(option, given, given.values()))
            raise SettingsError(f"{reason}: leave out {spelled}.")

    @model_validator(mode="before")
    @classmethod
    def _a_window_implies_the_time_split(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and any(
            values.get(name) is not None for name in ("test_from", "fold")
        ):
            return {"split": "time", **values}
        return values

    @field_validator("test_from", mode="before")
    @classmethod
    def _moment_as_text(cls, moment: Any) -> Any:
        return str(moment) if isinstance(moment, date | int | float) else moment

    @field_validator("edge_type", mode="before")
    @classmethod
    def _edge_type_as_text(cls, kind: Any) -> Any:
        return "__".join(map(str, kind)) if isinstance(kind, tuple | list) else kind

    @field_validator("event_weights", mode="before")
    @classmethod
    def _usable_event_weights(cls, weights: Any) -> Any:
        if isinstance(weights, Mapping):
            weights = ",".join(f"{event}={weight}" for event, weight in weights.items())
        if isinstance(weights, str):
            _event_weights(weights)
        return weights

    @field_validator("drop_item", mode="before")
    @classmethod
    def _ids_as_texts(cls, ids: Any) -> Any:
        is_several = isinstance(ids, Iterable) and not isinstance(ids, str)
        return () if ids is None else tuple(map(str, ids if is_several else [ids]))

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        try:
            return zone and ZoneInfo(zone).key
        except (LookupError, ValueError, OSError):
            raise ValueError("use a name such as UTC or Europe/Paris") from None

    @field_validator(
        "test", "orders", "titles", "items", "item_vectors", "drop_items", mode="before"
    )
    @classmethod
    def _path_as_text(cls, path: Any) -> Any:
        return without_password(fspath(path)) if isinstance(path, str | PathLike) else path

    @field_validator(
        "user_col",
        "item_col",
        "order_col",
        "time_col",
        "rating_col",
        "weight_col",
        "event_col",
        "title_col",
        "titles_id_col",
        "items_id_col",
        "vector_col",
        "available_col",
        "sheet",
        mode="before",
    )
    @classmethod
    def _number_as_text(cls, column: Any) -> Any:
        return str(column) if type(column) is int else column

    @field_validator(
        "text_cols", "category_cols", "list_cols", "number_cols", "missing_ids", mode="before"
    )
    @classmethod
    def _columns_as_text(cls, columns: Any) -> Any:
        if isinstance(columns, list | tuple):
            return ",".join(map(str, columns)) or None
        return str(columns) if type(columns) is int else columns

    @field_validator("sep", "item_sep", "list_sep", "escape", mode="before")
    @classmethod
    def _named_character(cls, name: Any) -> Any:
        return _CHARACTER_NAMES.get(name, name) if isinstance(name, str) else name

    @field_validator("sep", "escape")
    @classmethod
    def _usable_in_csv(cls, characters: str | None) -> str | None:
        if characters and {*characters} & {*'"\r\n'}:
            raise ValueError("it cannot be a quote or a line end")
        return characters

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("use a name such as utf-8, cp1252, latin-1 or utf-16") from None
        return encoding

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        changed, layout = self.changed(), option("layout", self.layout)
        for name in {"test_from", "fold"} & {*changed}:
            if self.test or self.split != "time":
                other = option("test") if self.test else option("split", self.split)
                raise ValueError(f"{option(name)} splits by time: leave out {other}")
        if self.test_from is not None and (other_cuts := {"fold", "test_share"} & {*changed}):
            raise ValueError(f"{option('test_from')} replaces {option(min(other_cuts))}")
        if self.fold and self.fold * self.test_share >= 1:
            raise ValueError(
                f"{self.fold} windows of {self.test_share:.0%} each leave nothing to train on: "
                f"lower {option('test_share')}"
            )
        for column, needs in (
            ("event_col", "event_weights"),
            ("rating_col", "min_rating"),
            ("order_col", "orders"),
        ):
            if getattr(self, column) == OFF and needs in changed:
                raise ValueError(f"{option(needs)} does not go with {option(column, OFF)}")
        if self.test and {"split", "test_share"} & {*changed}:
            both = f"{option('split')} and {option('test_share')}"
            raise ValueError(f"A test file replaces the split: leave out {both}")
        if "test_share" in changed and self.split not in ("random", "time", "items"):
            split = option("split", self.split)
            raise ValueError(f"{option('test_share')} does not apply to {split}")
        if not self.items and (unused := [name for name in CATALOGUE_SETTINGS if name in changed]):
            raise ValueError(f"{option(unused[0])} needs a catalogue: give {option('items')}")
        if self.split == "items" and not (self.items or self.attributes):
            raise ValueError(
                f"{option('split', 'items')} tests on items that only their features describe: "
                f"give {option('items')}"
            )
        for table, query in (("table", "query"), ("items_table", "items_query")):
            if table in changed and query in changed:
                raise ValueError(f"Give {option(table)} or {option(query)}, not both")
        if self.titles_id_col and not self.titles:
            raise ValueError(f"{option('titles_id_col')} needs a titles file")
        if self.escape and (self.escape in (self.sep or ",;|\t ") or not self.escape.isascii()):
            raise ValueError(f"{option('escape')} must be ASCII, and cannot be a separator")
        if unused := [name for name in _NOT_IN_LAYOUT.get(self.layout, ()) if name in changed]:
            raise ValueError(f"{option(unused[0])} does not apply to {layout}")
        if (self.layout == "wide" and self.needs_times) or (
            self.layout == "baskets" and self.split == "time"
        ):
            raise ValueError(f"{layout} has no times for {option('split', self.split)}")
        return self


def _event_weights(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for entry in filter(str.strip, text.split(",")):
        event, _, number = (part.strip() for part in entry.rpartition("="))
        try:
            weight = float(number)
        except ValueError:
            weight = -1
        if not event or not 0 <= weight < inf:
            raise ValueError("give each event a number from 0 up, as in view=1,purchase=5,remove=0")
        if weights.setdefault(event, weight) != weight:
            raise ValueError(f"{event!r} has two weights")
    if not any(weights.values()):
        raise ValueError("some event must have a weight above 0")
    return weights
