"""The run form's fields, values and validation, all derived from the settings classes."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from tvdiff_pyg.database.address import is_database
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import (
    BENCHMARKS,
    DataSettings,
    DataSize,
    TrainingSettings,
    resolve_config,
)
from tvdiff_pyg.settings.base import Settings
from tvdiff_pyg.settings.benchmarks import DEMO
from tvdiff_pyg.settings.data import CATALOGUE_SETTINGS, ONLY_IN_PYTHON
from tvdiff_pyg.settings.models import model_table
from tvdiff_pyg.settings.plugins import OUTSIDE_SIGNALS
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.train_process import TrainRequest, as_text

BUILT_IN = (DEMO, *BENCHMARKS)
UNSET = "unset"
"""What is typed to take away a value that the preset gives to an optional setting."""
AT_THE_TOP = ("items", "split", "deploy", "device")
"""The settings that have a box of their own above the list."""

_DATA_SECTION = "Data"
# A preset's value depends on the data if it differs between these two.
SMALL_DATA, LARGE_DATA = DataSize(100, 100, 1_000), DataSize(10**7, 10**6, 10**9)
_TIMED_DATA = DataSize(10**4, 10**4, 10**5, ordered=True, timed=True)


@dataclass(frozen=True)
class Field:
    """One setting, as the form needs it."""

    name: str
    section: str
    help: str
    choices: tuple[str, ...]
    """Empty for a setting that is typed freely."""
    optional: bool
    several: bool
    """Whether it is a list, which is typed with commas."""


@lru_cache
def fields_of(model: str, preset: str = "default") -> Sequence[Field]:
    sections: dict[str, type[Settings]] = {"Training": TrainingSettings}
    if model in model_table():
        sections[model_table()[model].title_for(preset)] = model_table()[model].settings
    sections[_DATA_SECTION] = DataSettings
    fields = (field for section, group in sections.items() for field in _fields(section, group))
    return [field for field in fields if field.name not in ONLY_IN_PYTHON]


def _fields(section: str, group: type[Settings]) -> Iterator[Field]:
    for name, info in group.model_fields.items():
        union = get_origin(info.annotation) in (Union, UnionType)
        kinds = get_args(info.annotation) if union else (info.annotation,)
        options = [_choices(kind) for kind in kinds if kind is not NoneType]
        choices = tuple(as_text(choice) for option in options for choice in option)
        optional = NoneType in kinds or info.default in ("", ())
        help_text = " ".join((info.description or "").split())
        choices = choices + (UNSET,) * optional if all(options) else ()
        yield Field(name, section, help_text, choices, optional, get_origin(kinds[0]) is tuple)


def _choices(kind: Any) -> tuple[Any, ...]:
    if kind is bool:
        return True, False
    return get_args(kind) if get_origin(kind) is Literal else ()


def preset_names() -> tuple[str, ...]:
    """The presets of all models, for an outside one may have its own."""
    return tuple(
        dict.fromkeys(name for info in model_table().values() for name in info.preset_names)
    )


class FormState:
    """The text of each setting in the form. An empty one is left to the preset."""

    def __init__(self, start_from: TrainRequest) -> None:
        self.texts = {name: as_text(value) or UNSET for name, value in start_from.values.items()}
        self.texts["data"] = start_from.source
        for name, known in (("model", tuple(model_table())), ("preset", preset_names())):
            if self.texts.get(name) not in known:
                self.texts[name] = known[0]

    @property
    def fields(self) -> Sequence[Field]:
        fields = fields_of(self.texts["model"], self.texts["preset"])
        if (source := self.texts["data"]) in BUILT_IN:
            offered = _for_built_in(source)
            return [f for f in fields if f.section != _DATA_SECTION or f.name in offered]
        return fields

    @property
    def presets(self) -> dict[str, str]:
        """The preset's value of each setting, as text."""
        model, preset = self.texts["model"], self.texts["preset"]
        is_known = preset in model_table()[model].preset_names  # If not, error() says so.
        texts = _preset_texts(self.texts["data"], model, preset if is_known else "default")
        return texts | {"outside_signals": ",".join(OUTSIDE_SIGNALS) or UNSET}  # Plugins may come.

    def request(self) -> TrainRequest:
        values: dict[str, Any] = {name: self.texts[name] for name in ("model", "preset")}
        for field in self.fields:
            text = self.texts.get(field.name)
            if field.optional and text == UNSET:
                values[field.name] = ""
            elif text and field.several:
                values[field.name] = next(csv.reader([text], skipinitialspace=True))
            elif text:
                values[field.name] = text
        if "items" in values:
            values["items"] = os.path.expanduser(values["items"])  # noqa: PTH111
        return TrainRequest(os.path.expanduser(self.texts["data"]), values)  # noqa: PTH111

    def error(self) -> str:
        try:
            check_request(self.request())
        except SettingsError as error:
            return str(error)
        return ""


def _for_built_in(source: str) -> set[str]:
    """Built-in data comes read and split, so few of the data settings apply to it."""
    offered = {"split_seed", *CATALOGUE_SETTINGS}
    if source in BENCHMARKS:
        offered.add("ordered")
        if BENCHMARKS[source].sequences:
            offered |= {"attributes", "split", "test_share"}
    return offered


@lru_cache
def _preset_texts(source: str, model: str, preset: str) -> dict[str, str]:
    small, large = (
        resolve_config(source, {"model": model, "preset": preset}, size).flat()
        for size in (SMALL_DATA, LARGE_DATA)
    )
    return {
        name: (as_text(value) or UNSET) if value == large[name] else "by data size"
        for name, value in small.items()
    }


def check_request(request: TrainRequest) -> None:
    """Raise :class:`SettingsError` for what the ``train`` command would refuse at once."""
    if not request.source:
        raise SettingsError("Name the data: a file, demo, or a benchmark such as lastfm.")
    is_there = os.path.exists(request.source) or is_database(request.source)  # noqa: PTH110
    if request.source not in BUILT_IN and not is_there:
        raise SettingsError(f"The data is neither a file nor one of {', '.join(BUILT_IN)}.")
    resolve_config(request.source, request.values, SMALL_DATA)


def request_for(run: WatchedRun) -> TrainRequest:
    """A request that trains this run again, holding only what differs from its preset."""
    if run.config is None:
        return run.request or TrainRequest()
    return changes_from_preset(run.config.source, run.config.flat(), run.size)


def changes_from_preset(
    source: str, values: Mapping[str, Any], size: DataSize | None = None
) -> TrainRequest:
    """Without the data's ``size``, a value that the preset decides by it counts as a change."""
    named = {name: values.get(name) for name in ("model", "preset")}
    presets: list[dict[str, Any]] = [{}]
    if named["model"] in model_table():  # Looking up another name would import the plugins.
        with suppress(SettingsError):  # a preset that only a later release has
            sizes = [size] if size else [SMALL_DATA, LARGE_DATA, _TIMED_DATA]
            presets = [resolve_config(source, named, each).flat() for each in sizes]
    changed = {k: v for k, v in values.items() if any(v != preset.get(k) for preset in presets)}
    if source not in BUILT_IN and not values.get("test"):  # With no split, a file's run deploys.
        changed["split"] = values["split"]
    return TrainRequest(source, named | changed)


def complete_source(typed: str) -> str | None:
    """The first built-in data set, or else the first path, that begins with what was typed."""
    return next((name for name in BUILT_IN if name.startswith(typed)), None) or complete_path(typed)


def complete_path(typed: str) -> str | None:
    folder, start = os.path.split(typed)
    with suppress(OSError, RuntimeError, ValueError):
        for path in sorted(Path(folder).expanduser().iterdir()):
            if path.name.startswith(start) and path.name.isprintable():
                return typed + path.name[len(start) :] + os.sep * path.is_dir()
    return None
