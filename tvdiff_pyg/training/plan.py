"""From what the user asked for to a resolved configuration and split data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tvdiff_pyg.datasets.load import built_in_name, load_data
from tvdiff_pyg.datasets.loaded import LoadedData
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import RunConfig, model_info, resolve_config
from tvdiff_pyg.settings.plugins import load_named_plugins
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.text import counted

_EPOCHS_WITH_NOTHING_HELD_OUT = 30


@dataclass(frozen=True)
class Plan:
    """All that a run needs before its first epoch."""

    config: RunConfig
    data: RunData
    dropped: dict[str, int]
    notes: list[str]


def source_name(source: Any) -> str:
    """A benchmark's name or a file's path as given, or the type of data held in memory."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__


def wants_refit(config: RunConfig) -> bool:
    """A closed-form model always refits: it has no epochs to carry over, so nothing is risked."""
    closed_form = model_info(config.model).closed_form
    return config.training.protocol == "validation" and (config.training.refit or closed_form)


def make_plan(
    source: Any, values: Mapping[str, Any] | None = None, loaded: LoadedData | None = None
) -> Plan:
    """Check the settings, then load and split the data.

    Args:
        source: Whatever :func:`~tvdiff_pyg.datasets.load_data` takes.
        values: Flat settings, as for :func:`~tvdiff_pyg.settings.resolve_config`.
        loaded: The source, if it is already loaded under the same data settings.
    """
    load_named_plugins()
    name, values = source_name(source), dict(values or {})
    draft = resolve_config(name, values)
    device = resolve_device(draft.training.device)
    if draft.training.tensorboard:
        require_extra("tensorboard", "tensorboard")
    if extra := model_info(draft.model).extra:
        require_extra(extra, extra)
    is_open = not (draft.data.names_a_test or built_in_name(source))
    loaded = loaded or load_data(source, draft.data, prefer_time=is_open or draft.training.deploy)
    if is_open and loaded.test_is_history and draft.training.protocol == "validation":
        values.setdefault("deploy", True)
    values |= {"split": "time"} if loaded.settings.split == "time" else {}
    values |= {"attributes": True} if loaded.settings.attributes else {}
    notes, deploy = list(loaded.notes), resolve_config(name, values).training.deploy
    if deploy and loaded.settings.split == "items":
        raise SettingsError(
            f"{option('split', 'items')} trains a model of new items alone, which is not one to "
            f"deploy. Leave it out: {option('deploy', True)} serves new items too."
        )

    validate = draft.training.protocol == "validation"
    if not len(loaded.window.wanted):
        if not validate:
            raise SettingsError(
                f"{option('protocol', 'paper')} chooses the epoch on test pairs; there are none."
            )
        validate = wants_refit(draft) or deploy
    data = RunData.split(loaded, validate, draft.data.split_seed, device)
    is_monitored = draft.training.protocol == "paper" or len(data.validation_rows)
    if not (is_monitored or model_info(draft.model).closed_form):
        epochs = values.setdefault("epochs", _EPOCHS_WITH_NOTHING_HELD_OUT)
        advice = f" With {option('refit', True)}, their number is chosen on validation pairs first."
        notes.append(
            f"There are no validation pairs, so training takes a fixed {counted(epochs, 'epoch')}."
            + advice * (not validate)
        )
    if deploy:
        data = replace(data, test_is_history=True)
    return Plan(resolve_config(name, values, data.size), data, loaded.dropped, notes)
