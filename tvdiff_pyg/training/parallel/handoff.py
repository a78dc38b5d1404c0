"""How rank 0 hands a run to the other ranks, which read no files."""

import signal
from collections.abc import Callable

import torch

from tvdiff_pyg.distributed.group import ProcessGroup, current_process_group
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.hardware import explaining_memory_errors, resolve_device
from tvdiff_pyg.models import MODELS, Model
from tvdiff_pyg.models.tvdiff.sharded.model import ShardedTVDiff
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import Note
from tvdiff_pyg.runs.manifest import DataSummary, Ids
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import model_class
from tvdiff_pyg.training.protocol import run_protocol
from tvdiff_pyg.training.room import require_room


def require_divisible(config: RunConfig) -> None:
    """Refuse a run that the current process group would get wrong."""
    if current_process_group().world_size == 1:
        return
    model = MODELS[config.model]
    if model.stages is not Model.stages and model.row_reduction is None:
        raise SettingsError(
            f"{config.model}'s loss is not a sum over the rows of a batch, so it cannot be divided "
            "among processes. Train it without torchrun."
        )
    if config.training.device.startswith("cuda:"):
        raise SettingsError(
            f"{option('device', config.training.device)} is one GPU, and each process needs its "
            f"own. Use {option('device', 'cuda')}, and choose the GPUs with CUDA_VISIBLE_DEVICES."
        )


def send_run(config: RunConfig, data: RunData, emit: Callable[[Note], None]) -> None:
    """Set the other ranks, if there are any, to work on a run."""
    group = current_process_group()
    if group.world_size == 1:
        return
    how = ", each with its columns of the tables" if model_class(config) is ShardedTVDiff else ""
    emit(Note(message=f"Sharing the work among {group.world_size} processes{how}"))
    _defer_signals(group)
    group.broadcast_json(
        {
            "config": config.model_dump(mode="json"),
            "ids": data.ids.model_dump(mode="json", include={"users", "items"}),
            "about": data.summary({}).model_dump(mode="json"),
            "on_gpu": data.train_rows.device != "cpu",
        }
    )
    group.broadcast_tensors({name: torch.from_numpy(each) for name, each in data.arrays().items()})
    group.barrier()  # A rank with no device is missed here, before NCCL could wait for it.


def work_for_rank_0() -> None:
    """All that another rank does in a run."""
    config, data = _receive_run(current_process_group())
    with explaining_memory_errors(torch.device(data.train_rows.device)):
        run_protocol(config, data, emit=lambda _: None)


def _receive_run(group: ProcessGroup) -> tuple[RunConfig, RunData]:
    """What :func:`send_run` sent, on this rank's own device."""
    run, tensors = group.broadcast_json(None), group.broadcast_tensors({})
    _defer_signals(group)
    device = resolve_device(f"cuda:{group.local_rank}" if run["on_gpu"] else "cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    data = RunData.from_arrays(Ids(**run["ids"]), arrays, DataSummary(**run["about"]), device)
    config = RunConfig.model_validate(run["config"])
    if group.local_rank == 0:
        require_room(config, data)
    group.barrier()
    return config, data


def _defer_signals(group: ProcessGroup) -> None:
    """From now on a signal only asks for a stop, which all ranks then make at one step."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(group, "interrupted", True))
