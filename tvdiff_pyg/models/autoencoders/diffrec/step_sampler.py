"""Importance sampling of diffusion steps."""

import torch
from torch import Tensor, nn

_UNIFORM_SHARE = 1e-3


class StepSampler(nn.Module):
    """Draws a step in proportion to the root mean square of its latest losses.

    Steps are uniform until each has ``memory`` losses. Nothing here waits for a GPU.
    """

    losses: Tensor
    """``[steps, memory]``: each row is a ring."""
    counts: Tensor

    def __init__(self, steps: int, memory: int = 10) -> None:
        super().__init__()
        self.register_buffer("losses", torch.zeros(steps, memory))
        self.register_buffer("counts", torch.zeros(steps, dtype=torch.long))

    def probabilities(self) -> Tensor:
        steps, memory = self.losses.shape
        size = self.losses.double().square().mean(1).sqrt()
        skewed = (1 - _UNIFORM_SHARE) * size / size.sum() + _UNIFORM_SHARE / steps
        ready = (self.counts >= memory).all() & skewed.isfinite().all()
        return torch.where(ready, skewed, 1 / steps).to(self.losses.dtype)

    def forward(self, rows: int) -> tuple[Tensor, Tensor]:
        """A step from 1 to T for each row, and the weight that keeps a mean loss unbiased."""
        probabilities = self.probabilities()
        uniform = torch.rand(rows, device=probabilities.device)
        index = torch.searchsorted(probabilities.cumsum(0)[:-1], uniform, right=True)
        return index + 1, 1 / (len(probabilities) * probabilities[index])

    @torch.no_grad()
    def record(self, t: Tensor, losses: Tensor) -> None:
        """Remember each row's loss at its step, in the order of the rows."""
        (steps, memory), index = self.losses.shape, t - 1
        at_step = index.unsqueeze(1) == torch.arange(steps, device=t.device)
        place = self.counts[index] + at_step.cumsum(0).gather(1, index.unsqueeze(1)).squeeze(1) - 1
        self.counts += at_step.sum(0)
        # A loss that a later row of this batch would overwrite goes to a spare last slot.
        slot = torch.where(
            place >= self.counts[index] - memory, index * memory + place % memory, -1
        )
        rings = nn.functional.pad(self.losses.flatten(), (0, 1))
        rings[slot] = losses.to(rings.dtype)
        self.losses.copy_(rings[:-1].view(steps, memory))
