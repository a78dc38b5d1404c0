"""Whether a run can be updated, and with which settings. Nothing here reads a row."""

from collections.abc import Mapping
from typing import Any

from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.models import MODELS, Model
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.settings import DataSettings, RunConfig, TrainingSettings, model_info
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.settings.data import UPDATE_SETTINGS
from tvdiff_pyg.training.checks import require_no_update, resume_command


def require_updatable(run: RunFolder) -> None:
    manifest = run.manifest()
    name = manifest.config.model
    if not model_info(name).closed_form and MODELS[name].warm_start is Model.warm_start:
        raise RunError(
            f"{manifest.config.title} cannot be updated: it is trained in epochs, and its class "
            "has no warm_start() that takes over old weights. Add one, or train afresh."
        )
    if manifest.data.cold_start:
        raise RunError(
            f"{run.path} was trained with {option('split', 'items')}, to rank new items alone, and "
            f"cannot be updated. Train with {option('deploy', True)}."
        )
    require_finished(run)


def require_finished(run: RunFolder) -> None:
    run.manifest()  # or it is no run at all
    if run.is_live() and not run.result():
        raise RunError(f"{run.path} is still being trained. Wait for it.")
    if not run.result():
        require_no_update(run)
        raise RunError(
            f"{run.path} is unfinished, so it lacks the final weights that a new run starts from. "
            f"Continue it first, with {resume_command(run)}."
        )


def require_something_new(source: Any, given: Mapping[str, Any]) -> None:
    if source is None and given.keys().isdisjoint({"items", "titles", "drop_item", "drop_items"}):
        raise SettingsError(f"Give newer rows, or a newer catalogue with {option('items')}.")


def updated_config(run: RunFolder, given: Mapping[str, Any]) -> RunConfig:
    """The run's configuration, under the settings that were given for its update."""
    config, allowed = run.manifest().config, (*UPDATE_SETTINGS, "epochs", "device", "overlap")
    for name in given.keys() - {*allowed}:
        if name in config.flat():
            raise SettingsError(f"An update keeps the run's {name}. To change it, train afresh.")
        raise unknown("setting of an update", name, allowed)
    if "epochs" in given and model_info(config.model).closed_form:
        raise SettingsError(f"{config.title} has a closed form, so it is refitted, with no epochs.")
    _require_matching_catalogue(config.data, given)

    reading = {name: None if value == "" else value for name, value in given.items()}
    reading.pop("overlap", None)
    for choice in (("table", "query"), ("items_table", "items_query")):
        if not reading.keys().isdisjoint(choice):  # Either takes the place of the remembered one.
            reading = dict.fromkeys(choice) | reading
    training = {name: reading.pop(name) for name in ("epochs", "device") if name in given}
    checked = TrainingSettings.parse(config.training.model_dump() | training)
    return config.model_copy(
        update={
            "data": DataSettings.parse(config.data.model_dump() | reading),
            "training": config.training.model_copy(
                # An update is too short to repay compiling.
                update={"device": checked.device, "tensorboard": False, "compile": False}
            ),
        }
    )


def _require_matching_catalogue(old: DataSettings, given: Mapping[str, Any]) -> None:
    if "items" not in given:
        for name in given.keys() & {"items_id_col", "item_vectors", "items_keep", "available_col"}:
            raise SettingsError(f"{option(name)} needs a newer catalogue: give {option('items')}.")
    elif old.attributes or not old.items:
        had = "its data's own attributes" if old.attributes else "no catalogue"
        raise SettingsError(
            f"The run was trained with {had}, so its weights have no place for this one. Leave "
            f"out {option('items')}, or train afresh with it."
        )
