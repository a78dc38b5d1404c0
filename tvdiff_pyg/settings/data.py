"""How a user's file is read and prepared."""

from collections.abc import Collection
from os import PathLike, fspath
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings.base import Settings

Layout = Literal["auto", "table", "adjacency", "baskets", "wide", "jsonl", "parquet"]
Split = Literal["random", "time", "leave-last-out", "none"]

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "backslash": "\\"}
_NOT_IN_LAYOUT = {
    "wide": ("item_col", "time_col", "rating_col", "item_sep"),
    "baskets": ("user_col", "item_col", "time_col", "rating_col", "item_sep", "min_rating"),
}


class DataSettings(Settings):
    """Options for reading, filtering and splitting interactions."""

    user_col: str | None = None
    """The column of users: its name, or its number from 1."""
    item_col: str | None = None
    """The column of items."""
    time_col: str | None = None
    """The column of times, for the splits that need them."""
    rating_col: str | None = None
    """The column that the least rating applies to."""
    title_col: str | None = None
    """The column of item titles, in the titles file if there is one."""
    titles: str | None = None
    """A file of item ids and titles, such as movies.csv."""
    titles_id_col: str | None = None
    """The column of item ids in the titles file."""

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
    time_format: str | None = None
    """How dates are written, such as %d/%m/%Y %H:%M."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of ratings, where 1,234 could be read in two ways."""

    min_rating: float | None = None
    """Keep only rows with at least this rating."""
    min_user_items: int = Field(default=1, ge=1)
    """Keep only users with at least this many items."""
    min_item_users: int = Field(default=1, ge=1)
    """Keep only items with at least this many users."""

    split: Split = "random"
    """Test on a random share of each user's items, the latest pairs, each user's last, or none."""
    test_share: float = Field(default=0.2, gt=0, lt=1)
    """The share of pairs that the random and time splits hold out."""
    test: str | None = None
    """A file of test pairs, used instead of a split."""
    split_seed: int = Field(default=0, ge=0)
    """Seeds the random test split, the validation pairs and the monitored users."""

    @property
    def needs_times(self) -> bool:
        return self.split in ("time", "leave-last-out")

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

    @field_validator("test", "titles", mode="before")
    @classmethod
    def _path_as_text(cls, path: Any) -> Any:
        return fspath(path) if isinstance(path, PathLike) else path

    @field_validator(
        "user_col",
        "item_col",
        "time_col",
        "rating_col",
        "title_col",
        "titles_id_col",
        "sheet",
        mode="before",
    )
    @classmethod
    def _number_as_text(cls, column: Any) -> Any:
        return str(column) if type(column) is int else column

    @field_validator("sep", "item_sep", "escape", mode="before")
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
        if self.test and {"split", "test_share"} & {*changed}:
            both = f"{option('split')} and {option('test_share')}"
            raise ValueError(f"A test file replaces the split: leave out {both}")
        if "test_share" in changed and self.split not in ("random", "time"):
            split = option("split", self.split)
            raise ValueError(f"{option('test_share')} does not apply to {split}")
        if self.titles_id_col and not self.titles:
            raise ValueError(f"{option('titles_id_col')} needs a titles file")
        if self.escape and (self.escape in (self.sep or ",;|\t ")):
            raise ValueError(f"{option('escape')} cannot be a separator")
        if unused := [name for name in _NOT_IN_LAYOUT.get(self.layout, ()) if name in changed]:
            raise ValueError(f"{option(unused[0])} does not apply to {layout}")
        if self.layout in _NOT_IN_LAYOUT and self.needs_times:
            raise ValueError(f"{layout} has no times for {option('split', self.split)}")
        return self
