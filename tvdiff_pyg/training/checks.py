"""Whether a folder can take a new run, or continue its own. Nothing here changes a file."""

import shlex
from contextlib import suppress
from pathlib import Path

from tvdiff_pyg.distributed.group import current_process_group
from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.options import option, spells_flags
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.atomic import is_leftover
from tvdiff_pyg.runs.events import PHASES
from tvdiff_pyg.settings import RunConfig, model_info
from tvdiff_pyg.storage.checkpoint import Checkpoints, restore
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import build_model, model_class
from tvdiff_pyg.training.compiled import require_compilable
from tvdiff_pyg.training.parallel.placement import placement_of
from tvdiff_pyg.training.room import require_room


def resume_command(folder: RunFolder) -> str:
    """How the reader of a message would continue a run."""
    if spells_flags():
        return f"`tvdiff-pyg resume {shlex.quote(str(folder.path))}`"
    return f"`tvdiff_pyg.training.resume({str(folder.path)!r})`"


def require_vacant(folder: RunFolder) -> None:
    """Refuse a folder that holds anything but the leavings of a run that never saved weights."""
    if not folder.path.exists():
        return
    if folder.is_live():
        raise RunError(
            f"{folder.path} is being trained by another process. Give {_another_folder()}."
        )
    require_no_weights(folder)
    if not folder.path.is_dir() or not (
        folder.exists() or all(_is_from_set_up(folder, file) for file in folder.path.iterdir())
    ):
        raise RunError(f"{folder.path} already exists and is not empty. Give {_another_folder()}.")


def require_no_weights(folder: RunFolder) -> None:
    if folder.result_file.exists():
        raise RunError(
            f"{folder.path} holds a finished run. Give {_another_folder()}, or delete this one."
        )
    require_no_update(folder)
    if folder.last_file.exists() or folder.best_file.exists():
        raise RunError(
            f"{folder.path} holds an unfinished run. Continue it with {resume_command(folder)}, "
            f"or give {_another_folder()}."
        )


def is_update(folder: RunFolder) -> bool:
    with suppress(RunError, OSError):
        return folder.manifest().parent is not None
    return False


def require_no_update(folder: RunFolder) -> None:
    """An update is short and saves no checkpoint, so it is given again and never continued."""
    if not is_update(folder):
        return
    if folder.result_file.exists():
        raise RunError(
            f"{folder.path} is an update, which cannot be reopened. Update its parent again, with "
            f"more {option('epochs')}."
        )
    raise RunError(f"{folder.path} holds an unfinished update. Give the same update again.")


def require_set_up(folder: RunFolder) -> None:
    """Refuse a run that ended before it had written ``run.json``."""
    if folder.exists() or not folder.path.is_dir() or folder.is_live():
        return
    files = list(folder.path.iterdir())
    if files and all(_is_from_set_up(folder, file) for file in files):
        raise RunError(
            f"{folder.path} ended before its settings were saved, so there is nothing to resume. "
            f"Train again with {option('out', str(folder.path))}, which takes the folder as it is."
        )


def require_resumable(folder: RunFolder, config: RunConfig, data: RunData, new_cap: bool) -> None:
    """Refuse a run unless every checkpoint that it will go on from loads into its model."""
    if config.training.tensorboard:
        require_extra("tensorboard", "tensorboard")
    if model_info(config.model).closed_form:
        if new_cap:
            raise SettingsError(f"{config.title} has a closed form, so it has no epochs to add.")
        require_room(config, data)
        return
    if folder.result_file.exists() and not folder.last_file.exists():
        raise RunError(
            f"{folder.path} has no {folder.last_file.name}, which `trim` deletes, so it cannot be "
            f"given more epochs. It still serves. Train a new run, and give {_another_folder()}."
        )
    require_trainable(config, data)
    trained, *later = (Checkpoints(folder, phase) for phase in PHASES)
    if any(file.exists() for file in (folder.last_file, folder.best_file, folder.result_file)):
        try:
            _rehearse_restore(trained, config, data.rows_of("train"))
        except RunError as error:
            files = [file for checkpoints in (trained, *later) for file in checkpoints.files()]
            raise _refusal(folder, error, files) from None
    if new_cap:
        folder.verify(folder.best_file)
        _require_reopenable(folder, trained, config.training.epochs)
        return
    for phase, checkpoints in zip(PHASES[1:], later, strict=True):
        if checkpoints.last_file.exists():
            try:
                _rehearse_restore(checkpoints, config, data.rows_of(phase))
            except RunError as error:
                raise _refusal(folder, error, checkpoints.files()) from None


def require_trainable(config: RunConfig, data: RunData) -> None:
    """Refuse data that lacks what the model reads, or that it has no room for."""
    rows, needs = data.train_rows, model_info(config.model).needs
    by_time = f"{option('split', 'time')} or {option('deploy', True)}"
    met, remedy = {
        None: (True, ""),
        "times": (rows.time is not None, f"times. Give a file that has them, with {by_time}"),
        "order": (rows.ordered, f"an order. Give a file with times, or {option('ordered', True)}"),
        "repeats": (rows.repeats, f"repeated pairs. Give {option('repeats', True)}"),
        "features": (rows.features and rows.features.views, f"features. Give {option('items')}"),
    }[needs]
    if not met:
        raise SettingsError(f"{config.model} reads {remedy}.")
    require_compilable(config)
    model_class(config).require_trainable(rows, config.model_settings())
    require_room(config, data)


def _rehearse_restore(checkpoints: Checkpoints, config: RunConfig, rows: Interactions) -> None:
    """Load a checkpoint as the trainer will, into a model that is then dropped."""
    state, (last, best) = checkpoints.read_state(), checkpoints.load()
    with explaining_memory_errors(rows.edge_index.device):
        model = build_model(config, rows)
        stages = model.stages()
    own_part = placement_of(model, current_process_group()).own_part
    try:
        with explaining_memory_errors(rows.edge_index.device):
            own = {key: own_part(key, saved) for key, saved in last.items()}
            model.load_weights(restore(own, stages[state.stage].optimizer))
            model.load_weights({key: own_part(key, saved) for key, saved in best.items()})
    except (RuntimeError, LookupError, ValueError):
        raise RunError(f"The checkpoint in {checkpoints.last_file} is another model's") from None


def _refusal(folder: RunFolder, cause: RunError, unusable: list[Path]) -> RunError:
    if folder.result_file.exists():
        otherwise = f"train a new run and give {_another_folder()}"
    else:
        names = ", ".join(file.name for file in unusable)
        otherwise = f"delete {names} and resume, which trains those weights again from epoch 1"
    return RunError(
        f"{str(cause).rstrip('.')}. The run cannot be continued, and nothing was changed. "
        f"Restore the checkpoint from a copy, or {otherwise}."
    )


def _require_reopenable(folder: RunFolder, trained: Checkpoints, epochs: int) -> None:
    state, result = trained.state(), folder.result()
    if state is None:
        return
    if epochs < state.epoch:
        raise SettingsError(f"{option('epochs', epochs)}, but {state.epoch} are already trained.")
    if result and result.stopped_early:
        raise RunError(
            f"{folder.path} stopped early, at epoch {state.epoch}, so a higher cap changes "
            f"nothing. Train a new run with a higher {option('patience')}."
        )


def _is_from_set_up(folder: RunFolder, file: Path) -> bool:
    ours = (folder.ids_file, folder.pairs_file, folder.log.path, folder.lock_file, folder.stop_file)
    return file in ours or file.suffix == ".log" or is_leftover(file)


def _another_folder() -> str:
    return f"{option('out')} another folder"
