"""What the commands that serve a run share: their flags, and how results reach the user."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import wraps
from inspect import Parameter, signature
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device, Run
from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.progress import unheard
from tvdiff_pyg.serving import ServingWarning
from tvdiff_pyg.serving.lists import LIST_FIELDS, answer
from tvdiff_pyg.serving.output import DatabaseOutput, Output, require_no_source
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.request import Request, Rule, declared
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.shard import current_shard
from tvdiff_pyg.text import quoted

if TYPE_CHECKING:
    from tvdiff_pyg.serving.parts import PartsOutput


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
        str | None,
        flag("Output", "Write to this file or database.", "--output", "--out", metavar="FILE"),
    ] = None
    table: Annotated[
        str | None, flag("Output", "The database's table to replace.", metavar="NAME")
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

    _run: ServedRun = field(init=False)
    _output: "Output | DatabaseOutput | PartsOutput" = field(init=False)

    def open(self, run: Path) -> ServedRun:
        if current_shard().count == 1:
            self._output = Output.choose(self.output, self.format, self.escape_formulas, self.table)
            self._run = load(run, self.device)
        else:
            from tvdiff_pyg.serving.parts import PartsOutput, own_device, require_one_run

            self._output = PartsOutput.choose(self.output, self.format, self.table)
            self._run = ServedRun(run.expanduser(), own_device(self.device or "auto"))
            require_one_run(self._run.folder)
        require_no_source(self.table, self._run.config.data)
        columns = {"title_col": self.title_col, "titles_id_col": self.titles_id_col}
        self._run.use_titles(self.titles, encoding=self.encoding, **columns)
        return self._run

    def users(self, named: list[str] | None, file: Path | None) -> list[str] | None:
        if file is None:
            return named
        from tvdiff_pyg.datasets.files.id_lists import read_users

        return [*(named or ()), *read_users(file, self._run.users.ids, self.encoding)]

    def items(self, file: Path) -> list[str]:
        from tvdiff_pyg.datasets.files.id_lists import read_items

        return read_items(file, self._run.items.ids, self.encoding)

    def pairs(
        self, file: Path, user_col: UserColumn, item_col: ItemColumn
    ) -> list[tuple[str, str]]:
        from tvdiff_pyg.datasets.files.id_lists import read_pairs

        reading = {"user_col": user_col, "item_col": item_col, "encoding": self.encoding}
        return read_pairs(file, self._run.users.ids, DataSettings.parse(reading))

    def answer(self, request: Request, columns: Sequence[str]) -> None:
        """Write a request's lists. Any column that a list does not have names its subject."""
        files = {name: file for name, file in request.rules.items() if isinstance(file, _ItemFile)}
        read = {name: [*file.named, *self.items(file.path)] for name, file in files.items()}
        # Every process checks the whole request, and one that warns of it is enough.
        with collecting_notes([]) if current_shard().index else nullcontext():
            rows = answer(self._run, replace(request, rules={**request.rules, **read}))
        columns = self._titled(columns)
        fields = [LIST_FIELDS.index(name) if name in LIST_FIELDS else 0 for name in columns]
        self._write(map(itemgetter(*fields), rows), columns)

    def write(self, records: Iterable[Any], columns: Sequence[str], titled: bool = True) -> None:
        """Write these fields of each record, and its title if there are any."""
        columns = self._titled(columns) if titled else columns
        self._write(map(attrgetter(*columns), records), columns)

    def _titled(self, columns: Sequence[str]) -> list[str]:
        return [*columns, *["title"] * any(self._run.titles)]

    def _write(self, rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> None:
        with nullcontext() if self.output else unheard():  # A bar would break up the rows.
            self._output.write(rows, columns, typer.get_text_stream("stdout", encoding="utf-8"))
        if self.output and current_shard().index == 0:
            table = f"{quoted(self.table)} in " if self.table else ""
            note(f"Wrote {table}{without_password(self.output)}")


class _ItemFile(NamedTuple):
    """A file of items, which can be read only once the run is open, and some more by name."""

    path: Path
    named: list[str]


def with_service(command: Callable[..., None]) -> Callable[..., None]:
    """Give flags to a command that declares ``service: Service``, and perhaps ``rules: Rules``."""
    own = dict(signature(command).parameters)
    service_flags = signature(Service).parameters
    rules = declared(own.pop("rules").annotation) if "rules" in own else {}
    del own["service"]

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        service = Service(**{name: arguments.pop(name) for name in service_flags})
        if rules:
            given = {name: _take_rule(name, rule, arguments) for name, rule in rules.items()}
            arguments["rules"] = {name: value for name, value in given.items() if value is not None}
        with warnings_as_notes():
            command(**arguments, service=service)

    added = [p for named in rules.items() for p in _rule_flags(*named)] + [*service_flags.values()]
    flags = [*own.values(), *(p.replace(kind=Parameter.KEYWORD_ONLY) for p in added)]
    with_flags.__signature__ = signature(command).replace(parameters=flags)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in flags}
    return with_flags


def _rule_flags(name: str, rule: Rule) -> Iterator[Parameter]:
    def parameter(name: str, kind: Any, help: str, metavar: str | None) -> Parameter:
        option = flag("Rules", help, f"--{name.replace('_', '-')}", metavar=metavar)
        hint = Annotated[kind | None, option]
        return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)

    if rule.form == "FILE":
        yield parameter(name, Path, rule.help, "FILE")
        yield parameter(f"{name}_item", list[str], f"One more for --{name}. Repeats.", "ID")
    elif rule.form:
        yield parameter(name, list[str], f"{rule.help} Repeats.", rule.form)
    else:
        yield parameter(name, rule.json, rule.help, None)


def _take_rule(name: str, rule: Rule, arguments: dict[str, Any]) -> Any:
    value = arguments.pop(name)
    if rule.form == "FILE":
        named = arguments.pop(f"{name}_item")
        return named if value is None else _ItemFile(value, named or [])
    return rule.parse(value) if rule.form and value else value


def load(run: Run, device: Device) -> ServedRun:
    served = ServedRun(run.expanduser(), device or "auto")
    if served.folder.result() is None:
        note("This run is unfinished: these are its best weights so far.")
    return served


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(action="always", category=ServingWarning):
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        yield
