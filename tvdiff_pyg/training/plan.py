"""From what the user asked for to a resolved configuration and split data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tvdiff_pyg.datasets import RATES, LoadedData, load_data
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSize, RunConfig, model_info, resolve_config
from tvdiff_pyg.storage.run_data import RunData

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
    name, values = source_name(source), dict(values or {})
    draft = resolve_config(name, values)
    device = resolve_device(draft.training.device)
    if draft.training.tensorboard:
        require_extra("tensorboard", "tensorboard")
    loaded = loaded or load_data(source, draft.data)
    graph, notes = loaded.data, list(loaded.notes)

    validate = draft.training.protocol == "validation"
    if graph[RATES].edge_label_index.numel() == 0:
        if not validate:
            raise SettingsError(
                f"{option('protocol', 'paper')} chooses the epoch on test pairs; there are none."
            )
        validate = wants_refit(draft)
        if not validate:
            epochs = values.setdefault("epochs", _EPOCHS_WITH_NOTHING_HELD_OUT)
            notes.append(
                f"Nothing is held out, so training takes a fixed {epochs} epochs. With "
                f"{option('refit', True)}, their number is chosen on validation pairs first."
            )
    size = DataSize(graph["user"].num_nodes, graph["item"].num_nodes, graph[RATES].num_edges)
    config = resolve_config(name, values, size)
    data = RunData.split(loaded, validate, config.data.split_seed, device)
    return Plan(config, data, loaded.dropped, notes)
