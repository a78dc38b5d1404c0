"""The flags for reading and splitting a file, shared by every command that takes DATA."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.data import CATALOGUE_SETTINGS, ONLY_IN_PYTHON

_PREPARING = (
    "drop_item",
    "drop_items",
    "min_rating",
    "min_user_items",
    "min_item_users",
    "split",
    "test_share",
    "test_from",
    "fold",
    "test",
    "split_seed",
    "ordered",
    "repeats",
)
_PANELS = {
    **dict.fromkeys(_PREPARING, "Filtering and splitting"),
    **dict.fromkeys((*CATALOGUE_SETTINGS, "attributes"), "Item features"),
}
_METAVARS = {
    "drop_item": "ID",
    "drop_items": "FILE",
    "items": "FILE",
    "item_vectors": "FILE",
    "items_keep": "WHICH",
    "test": "FILE",
    "titles": "FILE",
    "decimal": "MARK",
    "time_format": "FORMAT",
    "time_zone": "ZONE",
    "test_from": "TIME",
    "event_weights": "LIST",
    "missing_ids": "LIST",
    "sheet": "NAME",
    **dict.fromkeys(("table", "items_table"), "NAME"),
    **dict.fromkeys(("query", "items_query"), "SQL"),
}


def with_reading_options(
    command: Callable[..., None], names: Collection[str] = tuple(DataSettings.model_fields)
) -> Callable[..., None]:
    """Give a command one flag for each of these data settings.

    The command declares ``reading: dict[str, Any]``, and receives in it the settings that were
    given, so that the others can still come from a preset or a settings file.
    """
    names = [name for name in names if name not in ONLY_IN_PYTHON]

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = {name: arguments.pop(name, None) for name in names}
        given = {name: value for name, value in flags.items() if value not in (None, [])}
        command(**arguments, reading=given)

    own = signature(command, eval_str=True)
    parameters = [parameter for name, parameter in own.parameters.items() if name != "reading"]
    parameters += map(_flag, names)
    with_flags.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def _flag(name: str) -> Parameter:
    field = DataSettings.model_fields[name]
    kind: Any = field.annotation
    help_text = " ".join((field.description or "").split())
    metavar = {"col": "COLUMN", "cols": "COLUMNS"}.get(name.split("_")[-1], _METAVARS.get(name))
    if get_origin(kind) is Literal:
        # Spelled out in the help, since a column of choices would squeeze every other flag's text.
        help_text += f" One of: {', '.join(get_args(kind))}."
        metavar = "NAME"
    if get_origin(kind) is tuple:
        kind = list[str]
    else:
        kind = next((known for known in (bool, int, float) if kind in (known, known | None)), str)
    flag = name.replace("_", "-")
    option = typer.Option(
        f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
        help=help_text
        if field.default in (None, ())
        else f"{help_text} By default {field.default}.",
        metavar=metavar,
        show_default=False,
        rich_help_panel=_PANELS.get(name, "Reading a file"),
    )
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
