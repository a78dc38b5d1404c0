"""What DDRM and HDRM share: a backbone, and then two denoisers on its frozen embeddings."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeVar

import torch
from torch import Tensor, nn

from tvdiff_pyg.models.base import ModelData, adam
from tvdiff_pyg.models.embedding.base import EmbeddingModel, in_batches
from tvdiff_pyg.models.embedding.settings import TwoStageSettings
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.nn import NoiseSchedule, SparseMatrix, TimeEmbedding

SettingsT = TypeVar("SettingsT", bound=TwoStageSettings)


class ConditionalDenoiser(nn.Module):
    """An MLP from a noised embedding, its step and its partner's embedding to the clean one."""

    def __init__(self, s: TwoStageSettings) -> None:
        super().__init__()
        self.dropout = nn.Dropout(s.dropout)
        self.time = TimeEmbedding(s.time_dim)
        widths = [2 * s.hidden + s.time_dim, s.outer_width, s.inner_width, s.outer_width, s.hidden]
        linears = [nn.Linear(*shape) for shape in pairwise(widths)]
        self.mlp = nn.Sequential(linears[0])
        for linear in linears[1:]:
            self.mlp.append(nn.ReLU(inplace=True)).append(linear)
        for linear in (self.time.linear, *linears):
            nn.init.xavier_normal_(linear.weight)
            nn.init.normal_(linear.bias, std=0.001)

    def forward(self, noised: Tensor, t: Tensor, condition: Tensor) -> Tensor:
        clean: Tensor = self.mlp(torch.cat([self.dropout(noised), self.time(t), condition], dim=1))
        return clean


class TwoStageModel(EmbeddingModel[SettingsT]):
    """:meth:`loss` trains the backbone, and :meth:`denoising_loss` then trains the denoisers.

    Attributes:
        is_frozen: Whether the second stage has begun. Until then the backbone alone scores.
        frozen: The backbone's final embeddings, from then on.
    """

    is_frozen: Tensor
    frozen: Tensor

    def __init__(self, data: ModelData, settings: SettingsT | None = None) -> None:
        super().__init__(data, settings)
        s = self.settings
        self.schedule = NoiseSchedule(s.steps, s.noise_scale, s.beta_min, s.beta_max)
        self.user_denoiser = ConditionalDenoiser(s)
        self.item_denoiser = ConditionalDenoiser(s)
        self.register_buffer("is_frozen", torch.tensor(False))
        self.register_buffer("frozen", torch.zeros_like(self.table))

    def warm_start(self, earlier: Self) -> None:
        super().warm_start(earlier)
        self.is_frozen.fill_(False)  # The backbone learns again.

    def stages(self) -> list[Stage]:
        s = self.settings
        self._require_training_memory(max(s.batch_size, s.backbone_batch_size or 0))
        backbone = self._backbone_optimizer(s.backbone_learning_rate or s.learning_rate)
        weights = [*self.user_denoiser.parameters(), *self.item_denoiser.parameters()]
        denoisers = adam(weights, s.learning_rate)
        return [
            Stage(self.batches, self.loss, backbone, "backbone"),
            Stage(self.denoising_batches, self.denoising_loss, denoisers, "denoiser", self.freeze),
        ]

    def batches(self) -> Sequence[Tensor]:
        s = self.settings
        return in_batches(self.triples.epoch(), s.backbone_batch_size or s.batch_size)

    def freeze(self) -> None:
        """End the first stage."""
        self.frozen.copy_(self.embeddings().detach())
        self.is_frozen.fill_(True)

    def denoising_batches(self) -> Sequence[Tensor]:
        return in_batches(self.triples.epoch(), self.settings.batch_size)

    def denoising_loss(self, batch: Tensor) -> dict[str, Tensor]:
        """The ``loss`` of one of :meth:`denoising_batches`, and its terms."""
        raise NotImplementedError

    def denoise(self, pairs: Tensor) -> Tensor:
        """Noise ``[pairs, (user, item), width]`` to one step a pair, and predict them again."""
        t = self.schedule.sample_steps(len(pairs))
        noised = self.schedule.add_noise(pairs, t.unsqueeze(1))
        users = self.user_denoiser(noised[:, 0], t, pairs[:, 1])
        return torch.stack([users, self.item_denoiser(noised[:, 1], t, pairs[:, 0])], dim=1)

    def ideal_items(self, history: SparseMatrix, users: Tensor) -> Tensor:
        """Noise the mean of each history's items, and denoise it as an item of that user."""
        last, condition = self.settings.steps, self.frozen[users]
        mean = history.normalized(1, 0) @ self.frozen[self.num_users :]
        x = self.schedule.add_noise(mean, torch.full_like(users, last), self._user_noise[users])
        for t in range(last + self.settings.extra_steps, 0, -1):
            a, b = self.schedule.reverse_weights(min(t, last))
            x = (b * x).add_(self.item_denoiser(x, torch.full_like(users, t), condition), alpha=a)
        return x

    @cached_property
    def _user_noise(self) -> Tensor:
        """A fixed draw for each user, who therefore scores alike in any block, on any device."""
        shape = (self.num_users, self.settings.hidden)
        return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(self.frozen)

    def _backbone_optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        return adam([self.table], learning_rate)

    def _step_floats(self, rows: int) -> int:
        s = self.settings
        return super()._step_floats(rows) + 4 * rows * (2 * s.outer_width + s.inner_width)
