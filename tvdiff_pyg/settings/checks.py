"""Refusing an outside model's description when it is registered, and not halfway through a run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.settings.data import DataSettings
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.training import TrainingSettings

_RESERVED = {"model", "preset", *DataSettings.model_fields, *TrainingSettings.model_fields}


def check_info(info: ModelInfo) -> None:
    """Raise :class:`SettingsError` if a model's name, settings, presets or search space is bad."""
    # A name becomes part of a folder's, and an entry in the list that compare takes.
    if not re.fullmatch(r"\w[\w.+-]*", info.name) or info.name == "all":
        raise SettingsError(
            f"{info.name!r} cannot name a model. Use letters, digits, hyphens and underscores, "
            "and not the word all."
        )
    for problem in (*_of_settings(info), *_of_presets(info), *_of_search_space(info)):
        raise SettingsError(f"The model {info.name!r} cannot be registered. {problem}")


def _of_settings(info: ModelInfo) -> Iterator[str]:
    for name, field in info.settings.model_fields.items():
        if name in _RESERVED:
            yield f"Every run already has a setting called {name}, so rename the model's."
        if field.is_required():
            yield f"Its setting {name} needs a default."


def _of_presets(info: ModelInfo) -> Iterator[str]:
    known = {*info.settings.model_fields, *_RESERVED} - {"model", "preset"}
    tables = [entry for each in (info.presets, *info.preset_changes) for entry in each.items()]
    for preset, table in tables:
        if not isinstance(table, Mapping):
            yield f'Presets are written as {{"default": {{"{preset}": {table!r}}}}}.'
            return
    for preset, table in tables:
        for source in table:
            for name in info.preset_values(preset, source).keys() - known:
                yield f"Its preset {preset!r} is wrong. {unknown('setting', name, known)}"


def _of_search_space(info: ModelInfo) -> Iterator[str]:
    for name, entry in info.search_space.items():
        if name not in info.settings.model_fields:
            wrong = unknown("setting", name, info.settings.model_fields)
            yield f"Its search space is wrong. {wrong}"
        if not (isinstance(entry, list | tuple) and entry) and not _is_range(entry):
            yield (
                f"Its search space gives {name} as {entry!r}. Give a list of choices, or a range "
                'such as {"low": 0.1, "high": 10.0, "log": True}, which is positive if it has log.'
            )


def _is_range(entry: Any) -> bool:
    match entry:
        case {"low": int() | float() as low, "high": int() | float() as high, **rest}:
            return rest.keys() <= {"log"} and low <= high and (low > 0 or not rest.get("log"))
    return False
