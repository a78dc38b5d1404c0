"""Stand-ins for outside models. A plugin loads torch, so a child process describes its models."""

import os
import subprocess
from functools import cache
from typing import Annotated, Any, Literal, Self, Union

from pydantic import BaseModel, Field, TypeAdapter, create_model

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings import DataSize, ModelInfo, ModelSettings
from tvdiff_pyg.settings.info import Presets
from tvdiff_pyg.settings.models import model_table
from tvdiff_pyg.settings.plugins import OUTSIDE_SIGNALS, VARIABLE, installed_plugins, named_plugins
from tvdiff_pyg.tui.state.form import LARGE_DATA, SMALL_DATA
from tvdiff_pyg.tui.state.train_process import PROGRAM, child_environment, last_error

_TYPES = {"integer": int, "number": float, "boolean": bool, "string": str, "null": None}
_BOUNDS = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}


class ModelDescription(BaseModel):
    """What the run form needs to know of a model."""

    name: str
    title: str
    paper: str
    serves_baskets: bool
    closed_form: bool
    presets: dict[str, dict[str, Any]]
    preset_changes: tuple[Presets, ...]
    defaults: dict[str, Any]
    fields: dict[str, dict[str, Any]]
    """Each setting's JSON schema."""
    for_small_data: dict[str, Any]
    for_large_data: dict[str, Any]

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        return cls(
            name=info.name,
            title=info.title,
            paper=info.paper,
            serves_baskets=info.serves_baskets,
            closed_form=info.closed_form,
            presets={name: dict(values) for name, values in info.presets.items()},
            preset_changes=info.preset_changes,
            defaults=info.settings().model_dump(mode="json"),
            fields=info.settings.model_json_schema()["properties"],
            for_small_data=info.settings.for_size(SMALL_DATA),
            for_large_data=info.settings.for_size(LARGE_DATA),
        )

    def stand_in(self) -> ModelInfo:
        """It checks types, choices and bounds. The training process applies any other rule."""
        small, large = self.for_small_data, self.for_large_data

        class Sized(ModelSettings):
            @classmethod
            def for_size(cls, size: DataSize) -> dict[str, Any]:
                return large if size == LARGE_DATA else small

        fields: dict[str, Any] = {
            name: (_type(schema), Field(self.defaults[name], description=schema.get("description")))
            for name, schema in self.fields.items()
        }
        return ModelInfo(
            self.name,
            self.title,
            self.paper,
            create_model("StandIn", __base__=Sized, **fields),
            self.serves_baskets,
            self.presets,
            self.preset_changes,
            has_stages=not self.closed_form,
        )


DESCRIPTIONS = TypeAdapter(tuple[list[ModelDescription], list[str]])
"""The outside models, and the names of the outside signals."""


def add_outside_models() -> None:
    """Enter a stand-in for each model and signal of the plugins, if there are any."""
    if named_plugins() or installed_plugins():
        models, signals = _describe(tuple(named_plugins()))
        for name in signals:
            OUTSIDE_SIGNALS.setdefault(name, object)
        for description in models:
            model_table().setdefault(description.name, description.stand_in())


def name_plugin(plugin: str) -> list[str]:
    """Add a plugin as ``--plugin`` would, unless it cannot be loaded. Returns its new models."""
    plugins, before = tuple(dict.fromkeys([*named_plugins(), plugin])), set(model_table())
    _describe(plugins)
    os.environ[VARIABLE] = os.pathsep.join(plugins)
    add_outside_models()
    return [name for name in model_table() if name not in before]


@cache
def _describe(named: tuple[str, ...]) -> tuple[list[ModelDescription], list[str]]:
    child = subprocess.run(
        [*PROGRAM, "describe-plugins"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=child_environment(*named),
    )
    if child.returncode == 0:
        return DESCRIPTIONS.validate_json(child.stdout)
    if named:
        raise SettingsError(last_error(child.stderr) or "The plugins could not be loaded.")
    return [], []  # A broken package must not keep the dashboard from opening.


def _type(schema: dict[str, Any]) -> Any:
    if "anyOf" in schema:
        return Union[tuple(map(_type, schema["anyOf"]))]  # noqa: UP007
    if "enum" in schema or "const" in schema:
        return Literal[tuple(schema.get("enum") or [schema["const"]])]
    kind = _TYPES.get(schema.get("type", ""), Any)
    bounds = {name: schema[key] for key, name in _BOUNDS.items() if key in schema}
    return Annotated[kind, Field(**bounds)] if bounds else kind
