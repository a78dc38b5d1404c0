"""Whether TV-Diff fits in memory at a given width, and if not, what width would."""

from bisect import bisect_right

import torch

from tvdiff_pyg.models.memory import free_memory, require_memory
from tvdiff_pyg.models.tvdiff.settings import TVDiffSettings

_FLOAT = 4
_TABLE_COPIES = 5  # The weights, their gradient, Adam's two moments, and the best epoch's.
_ITEM_ACTIVATIONS = 3
_BATCH_ACTIVATIONS = 8


def weight_bytes(shape: tuple[int, int], settings: TVDiffSettings, hidden: int) -> int:
    users, items = shape
    table_rows = items if settings.graph == "none" else users
    return _FLOAT * hidden * (items + table_rows + settings.time_dim)


def training_bytes(shape: tuple[int, int], settings: TVDiffSettings, hidden: int) -> int:
    """An estimate of the most that training holds at once, the weights included."""
    users, items = shape
    rows = settings.batch_size if settings.entropy == "bpr" else min(settings.batch_size, users)
    activations = hidden * (_ITEM_ACTIVATIONS * items + _BATCH_ACTIVATIONS * rows)
    # A reverse chain of several steps multiplies by a square matrix of the model's width.
    chain = 0 if 1 in (settings.inference_steps, settings.steps) else hidden**2
    return _TABLE_COPIES * weight_bytes(shape, settings, hidden) + _FLOAT * (activations + chain)


def require_room_for_weights(shape: tuple[int, int], settings: TVDiffSettings) -> None:
    """All that serving needs. The weights are made on the CPU, whatever the model's device."""
    _require(weight_bytes(shape, settings, settings.hidden), shape, settings, torch.device("cpu"))


def require_room_to_train(
    shape: tuple[int, int], settings: TVDiffSettings, device: torch.device
) -> None:
    _require(training_bytes(shape, settings, settings.hidden), shape, settings, device)


def _require(
    needed: int, shape: tuple[int, int], settings: TVDiffSettings, device: torch.device
) -> None:
    # A tenth is left spare, so that the advice still holds a moment later.
    room = 0.9 * free_memory(device)
    widths = range(1, settings.hidden)
    fits = bisect_right(widths, room, key=lambda width: training_bytes(shape, settings, width))
    advice = f"Set hidden={fits} or less." if fits else "No width fits: use a larger machine."
    require_memory(needed, device, f"A model of hidden={settings.hidden}", advice)
