"""What a run folder says about itself."""

import time

from pydantic import Field

from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.settings.base import DataSize
from tvdiff_pyg.settings.config import RunConfig

FORMAT_VERSION = 3


class DataSummary(Record):
    """The data that a run was made from."""

    users: int
    items: int
    train_pairs: int
    validation_pairs: int
    test_pairs: int
    test_is_history: bool
    """Whether the test pairs were split off the user's own file, and so are served as seen."""
    dropped: dict[str, int]
    """Rows of the source that were left out, by reason."""
    fingerprint: str
    """A SHA-256 of the ids and the pairs."""
    ordered: bool = False
    """Whether each user's rows are stored from the first to the latest."""
    timed: bool = False
    repeats: bool = False
    orders: bool = False
    guests: int = 0
    """How many of the users stand for one order with no customer."""
    cold_start: bool = False
    """Whether whole items were hidden, and only they are ranked."""

    @property
    def size(self) -> DataSize:
        counts = self.users, self.items, self.train_pairs
        return DataSize(*counts, self.ordered, self.timed, self.cold_start)


class Parent(Record):
    """The run that an update started from."""

    path: str
    """Where it was then, with links resolved."""
    created: float
    fingerprint: str


class Manifest(Record):
    """The content of ``run.json``."""

    format: int = FORMAT_VERSION
    created: float = Field(default_factory=time.time)
    config: RunConfig
    data: DataSummary
    versions: dict[str, str]
    parent: Parent | None = None
    checksums: dict[str, str] = Field(default_factory=dict)
    """Of a finished run's files, by name. Formats 1 and 2 have none."""


class Inferred(Record):
    """What reading worked out from the first files, and a later, smaller one may leave open."""

    date_order: str | None = None
    """How to read 01/02/2024: ``dmy``, ``mdy`` or ``ymd``."""
    is_adjacency: bool = False
    column_kinds: dict[str, str] | None = None
    """The columns of the catalogue that were read, each with its kind."""
    dropped_items: tuple[str, ...] = ()
    """The ids that are no items, from the flags and files of this run and of its ancestors."""


class Ids(Record):
    """The user's own ids, by row number: the content of ``ids.json``."""

    users: list[str]
    items: list[str]
    titles: list[str] | None = None
    """A readable name for each item, or an empty string."""
    catalogue: dict[str, list[list[str]]] | None = None
    """For each column of the catalogue, each item's values."""
    numbers: dict[str, list[float | None]] | None = None
    """Its columns of numbers once more, as numbers."""
    unavailable: list[int] = Field(default_factory=list)
    """The items that it marks as not available."""
    tokens: list[str] | None = None
    """The catalogue's words and categories, by their numbers in the items' features."""
    inferred: Inferred = Inferred()
