"""The largest entries of wide rows."""

import torch
from torch import Tensor

_RUN_LENGTH = 32


def largest(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """``topk``, several times faster on wide rows: it looks only inside the best k runs."""
    rows, width = scores.shape
    runs = width // _RUN_LENGTH
    if runs < 4 * k:
        return scores.topk(k)
    whole = runs * _RUN_LENGTH
    best_runs = scores[:, :whole].unflatten(1, (runs, _RUN_LENGTH)).amax(2).topk(k).indices
    within = torch.arange(_RUN_LENGTH, device=scores.device)
    rest = torch.arange(whole, width, device=scores.device).expand(rows, -1)
    candidates = torch.cat([(best_runs.unsqueeze(2) * _RUN_LENGTH + within).flatten(1), rest], 1)
    values, places = scores.gather(1, candidates).topk(k)
    return values, candidates.gather(1, places)
