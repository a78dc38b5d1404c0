"""What the commands that serve a run share: their flags, and how results reach the user."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device, Run
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import DataSettings

if TYPE_CHECKING:
    from tvdiff_pyg.serving import Recommender
    from tvdiff_pyg.serving.output import Output


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"
    parquet = "parquet"


class Unknown(StrEnum):
    error = "error"
    skip = "skip"
    popularity = "popularity"
    trend = "trend"

    @property
    def falls_back(self) -> bool:
        """Whether some rows may not be the model's own, so that each needs its source."""
        return self in (Unknown.popularity, Unknown.trend)


def flag(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


Length = Annotated[int, typer.Option("-k", min=1, help="The length of a list.")]
Allow = Annotated[Path | None, flag("Filters", "List only the items in it.", metavar="FILE")]
Deny = Annotated[Path | None, flag("Filters", "Never list the items in it.", metavar="FILE")]
AllowItems = Annotated[
    list[str] | None, flag("Filters", "An allowed item. Repeats.", "--allow-item", metavar="ID")
]
DenyItems = Annotated[
    list[str] | None, flag("Filters", "A denied item. Repeats.", "--deny-item", metavar="ID")
]

Where = Annotated[
    list[str] | None,
    flag("Filters", "List only items with this value. Repeats.", metavar="COLUMN=VALUE"),
]
MaxPer = Annotated[
    list[str] | None,
    flag("Filters", "The most items that may share a value. Repeats.", metavar="COLUMN=N"),
]
UserColumn = Annotated[str | None, typer.Option(help="The pairs' column of users, if unusual.")]
ItemColumn = Annotated[str | None, typer.Option(help="The pairs' column of items, if unusual.")]


@dataclass
class Service:
    """A run to ask, and a place for its answers. Each argument is a flag."""

    format: Annotated[
        Format | None,
        flag(
            "Output",
            "table, csv, jsonl or parquet. By default a table, or by the suffix.",
            metavar="NAME",
        ),
    ] = None
    output: Annotated[
        Path | None,
        flag("Output", "Write here instead of stdout.", "--output", "--out", metavar="FILE"),
    ] = None
    escape_formulas: Annotated[
        bool, flag("Output", "In CSV, keep text such as =1+1 from running in a spreadsheet.")
    ] = True
    titles: Annotated[
        Path | None, flag("Titles", "Item ids and titles, such as movies.csv.", metavar="FILE")
    ] = None
    title_col: Annotated[str | None, flag("Titles", "That file's column of titles.")] = None
    titles_id_col: Annotated[str | None, flag("Titles", "That file's column of ids.")] = None
    encoding: Annotated[str, typer.Option(help="Of the files of ids and titles.")] = "utf-8"
    device: Device = None

    _model: "Recommender" = field(init=False)
    _output: "Output" = field(init=False)

    def open(self, run: Path) -> "Recommender":
        from tvdiff_pyg.serving.output import Output

        self._output = Output.choose(self.output, self.format, self.escape_formulas)
        columns = {"title_col": self.title_col, "titles_id_col": self.titles_id_col}
        self._model = load(run, self.device, titles=self.titles, encoding=self.encoding, **columns)
        return self._model

    def users(self, named: list[str] | None, file: Path | None) -> list[str] | None:
        from tvdiff_pyg.serving.id_files import read_users

        if file is None:
            return named
        return [*(named or ()), *read_users(file, self._model.users, self.encoding)]

    def items(self, named: list[str] | None, file: Path | None) -> list[str] | None:
        from tvdiff_pyg.serving.id_files import read_items

        if file is None:
            return named
        return [*(named or ()), *read_items(file, self._model.items, self.encoding)]

    def pairs(
        self, file: Path, user_col: UserColumn, item_col: ItemColumn
    ) -> list[tuple[str, str]]:
        from tvdiff_pyg.serving.id_files import read_pairs

        reading = {"user_col": user_col, "item_col": item_col, "encoding": self.encoding}
        return read_pairs(file, self._model.users, DataSettings.parse(reading))

    def write(self, records: Iterable[Any], columns: Sequence[str], titled: bool = True) -> None:
        """Write these fields of each record, and its title if there are any."""
        columns = [*columns, "title"] if titled and self._model.titles else columns
        self._output.write(records, columns, typer.get_text_stream("stdout", encoding="utf-8"))
        if self.output:
            note(f"Wrote {self.output}")


def with_service(command: Callable[..., None]) -> Callable[..., None]:
    """Give :class:`Service`'s flags to a command that declares ``service: Service``."""
    flags = signature(Service).parameters

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        service = Service(**{name: arguments.pop(name) for name in flags})
        with warnings_as_notes():
            command(**arguments, service=service)

    own = [p for p in signature(command).parameters.values() if p.name != "service"]
    shared = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in flags.values()]
    with_flags.__signature__ = signature(command).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
    return with_flags


def column_rules(where: Where, max_per: MaxPer) -> dict[str, Any]:
    """``--where`` and ``--max-per``, as the keywords of the same names."""
    wanted: dict[str, list[str]] = {}
    for text in where or ():
        column, equals, value = text.partition("=")
        if not equals:
            raise SettingsError(f"--where takes COLUMN=VALUE, such as genre=Drama; got {text!r}.")
        wanted.setdefault(column.strip(), []).append(value)
    caps = {}
    for text in max_per or ():
        column, equals, most = text.rpartition("=")
        if not (equals and most.strip().isdecimal()):
            raise SettingsError(f"--max-per takes COLUMN=N, such as brand=2; got {text!r}.")
        caps[column] = int(most)
    return {"where": wanted, "max_per": caps}


def load(run: Run, device: Device, **titles: Any) -> "Recommender":
    from tvdiff_pyg.serving import Recommender

    model = Recommender.load(run, device=device or "auto", **titles)
    if RunFolder(run).result() is None:
        note("This run is unfinished: these are its best weights so far.")
    return model


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    from tvdiff_pyg.serving import ServingWarning

    with warnings.catch_warnings(action="always", category=ServingWarning):
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        yield
