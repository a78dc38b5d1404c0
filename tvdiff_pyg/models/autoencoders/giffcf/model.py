"""GiffCF."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from tvdiff_pyg.models.autoencoders.base import RowModel
from tvdiff_pyg.models.autoencoders.giffcf.settings import INFO, GiffCFSettings
from tvdiff_pyg.models.autoencoders.layers import drop_entries
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.filters.spectral import checked_svd
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal

_TIME_DIM = 20
_MIXER_UNITS = 2


@register_model(INFO)
class GiffCF(RowModel[GiffCFSettings]):
    """Zhu et al., `Graph Signal Diffusion Model for Collaborative Filtering
    <https://arxiv.org/abs/2311.08744>`_, SIGIR 2024.

    The forward process smooths a history on the item graph, ``F_t(x) = x + (α t/T)(A(x) − x)``,
    and adds no noise. A denoiser recovers x from ``F_t(x)`` and a dropped-out copy of x, and the
    reverse chain sharpens ``F_T(x)`` with it. Dense blocks are ``[items, rows]`` throughout.
    """

    step_blocks = 24

    largest_singular: Tensor
    basis: Tensor

    def build(self) -> None:
        self.items = nn.Parameter(torch.empty(self.num_items, self.settings.hidden))
        nn.init.xavier_uniform_(self.items)
        self.code_time, self.score_time = _TimeScalar(), _TimeScalar()
        self.code_mixer, self.score_mixer = _Mixer(3), _Mixer(4)
        self.register_buffer("largest_singular", torch.ones(()))
        self.register_buffer("basis", torch.empty(self.num_items, 0))

    @cached_property
    def normalized(self) -> SparseMatrix:
        """``W = D_U^-¼ R D_I^-½``."""
        return self.graph.normalized(0.25, 0.5)

    def fit(self) -> None:
        s = self.settings
        singular, self.basis = checked_svd(self.normalized, s.rank if s.low_pass_weight else 1)
        if len(singular):
            self.largest_singular.copy_(singular[0])

    def smooth(self, signal: Tensor) -> Tensor:
        """``A = (WᵀW / s_1² + ω V Vᵀ) / (1 + ω)``."""
        weight = self.settings.low_pass_weight
        linear = item_product(self.normalized, signal) / self.largest_singular.square()
        return torch.addmm(linear, self.basis, self.basis.t() @ signal, alpha=weight) / (1 + weight)

    def denoise(self, latent: Tensor, condition: Tensor, smoothed: Tensor, t: Tensor) -> Tensor:
        """The predicted histories, from ``z_t``, a condition c, ``A(c)`` and each row's step."""
        table = self.items.t()
        from_condition = table @ condition / condition.sum(0).clamp(min=1)
        code = self.code_mixer(table @ latent / self.num_items, from_condition, self.code_time(t))
        scores: Tensor = self.score_mixer(
            self.items @ code, condition, smoothed, self.score_time(t)
        )
        return scores

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        s, history = self.settings, self.graph.select(users)
        clean = to_signal(history)
        t = torch.randint(1, s.steps + 1, (len(users),), device=self.device)
        condition = to_signal(drop_entries(history, s.dropout, self.training))
        latent = clean.lerp(self.smooth(clean).to(clean.dtype), s.smoothing * t / s.steps)
        predicted = self.denoise(latent, condition, self.smooth(condition), t)
        return {"loss": (clean - predicted).square().sum(0).mean()}

    def scorer(self) -> Scorer:
        s = self.settings
        pace = s.smoothing / s.steps

        def sharpened(history: SparseMatrix) -> Tensor:
            clean = to_signal(history)
            smoothed = self.smooth(clean)
            latent = clean.lerp(smoothed, s.smoothing)
            for t in range(s.steps, 0, -1):
                step = torch.full((1,), t, device=self.device)
                predicted = self.denoise(latent, clean, smoothed, step)
                # F_{t−1}(x̂) + ρ (z_t − F_t(x̂)), gathered by x̂ and A(x̂) − x̂.
                drift = self.smooth(predicted).sub_(predicted)
                latent = predicted.lerp_(latent, s.refinement)
                latent.add_(drift, alpha=pace * (t - 1 - s.refinement * t))
            return latent

        return lambda history, _: filter_rows(sharpened, history)


class _TimeScalar(nn.Module):
    """One learnt number for each step."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(_linear(_TIME_DIM, _TIME_DIM), nn.SiLU(), _linear(_TIME_DIM, 1))

    def forward(self, t: Tensor) -> Tensor:
        frequency = 10_000 ** (-torch.arange(0, _TIME_DIM, 2, device=t.device) / _TIME_DIM)
        angle = t.unsqueeze(1) * frequency
        scalars: Tensor = self.layers(torch.cat([angle.sin(), angle.cos()], dim=1))
        return scalars.squeeze(1)


class _Mixer(nn.Module):
    """One tiny MLP on every coordinate of its inputs, which broadcast and are never stacked."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first, self.second = _linear(inputs, _MIXER_UNITS), _linear(_MIXER_UNITS, 1)

    def forward(self, *inputs: Tensor) -> Tensor:
        mixed: Tensor = self.second.bias
        for unit in range(_MIXER_UNITS):
            total = self.first.bias[unit]
            # From the last input, the narrow time scalar, so that the sum stays small for longest.
            for place in reversed(range(len(inputs))):
                total = torch.addcmul(total, inputs[place], self.first.weight[unit, place])
            mixed = torch.addcmul(mixed, functional.silu(total), self.second.weight[0, unit])
        return mixed


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
