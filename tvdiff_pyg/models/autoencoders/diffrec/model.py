"""DiffRec."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from tvdiff_pyg.models.autoencoders.base import RowModel
from tvdiff_pyg.models.autoencoders.diffrec.settings import INFO, DiffRecSettings
from tvdiff_pyg.models.autoencoders.diffrec.step_sampler import StepSampler
from tvdiff_pyg.models.autoencoders.layers import RowLinear, linear_scorer, xavier_normal
from tvdiff_pyg.models.base import Scorer, make_room
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.nn import NoiseSchedule, SparseMatrix, TimeEmbedding


@register_model(INFO)
class DiffRec(RowModel[DiffRecSettings]):
    """Wang et al., `Diffusion Recommender Model <https://arxiv.org/abs/2304.04971>`_, SIGIR 2023.

    A one-layer denoiser predicts a history from its noised form and the step. Its squared error
    is weighted by the step's fall in signal-to-noise ratio, and steps are drawn by their recent
    losses. Scoring walks the reverse chain from the clean history, exactly, at the hidden width.
    """

    step_blocks = 8

    step_weights: Tensor

    def build(self) -> None:
        s = self.settings
        self.time = TimeEmbedding(s.time_dim)
        self.input = RowLinear(self.num_items + s.time_dim, s.hidden)
        self.output = nn.Linear(s.hidden, self.num_items)
        xavier_normal(self.time.linear, self.input, self.output)
        self.step_sampler = StepSampler(s.steps)
        with torch.device("cpu"):  # The schedule reads its own constants, so it needs storage.
            self.schedule = NoiseSchedule(s.steps, s.noise_scale, s.beta_min, s.beta_max)
            weights = torch.ones(s.steps)
        if s.noise_scale:
            signal_to_noise = self.schedule.alpha_bar / (1 - self.schedule.alpha_bar)
            weights[1:] = -signal_to_noise.diff()
        self.register_buffer("step_weights", weights, persistent=False)

    def warm_start(self, earlier: Self) -> None:
        super().warm_start(earlier)
        make_room(self.input.weight, earlier.num_items, self.num_items)  # The time code follows.

    def forward(self, noised: Tensor, t: Tensor) -> Tensor:
        """The predicted histories, from dense ``[rows, items]`` ones at steps ``t``."""
        noised = functional.dropout(noised, self.settings.dropout, self.training)
        predicted: Tensor = self.output(self.input(torch.cat([noised, self.time(t)], 1)).tanh())
        return predicted

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        clean = self.graph.select(users).to_dense()
        t, correction = self.step_sampler(len(users))
        error = (clean - self(self.schedule.add_noise(clean, t), t)).square().mean(1)
        losses = self.step_weights[t - 1] * error
        if self.training:
            self.step_sampler.record(t, losses)
        return {"loss": (correction * losses).mean()}

    def scorer(self) -> Scorer:
        item_weight, time_weight = self.input.weight.tensor_split([self.num_items])
        steps = torch.arange(1, self.settings.steps + 1, device=self.device)
        offset = self.time(steps) @ time_weight + self.input.bias
        # The denoiser reads x_t only as x_t W, so the chain can run on that projection.
        feedback = self.output.weight.t() @ item_weight
        feedback_bias = self.output.bias @ item_weight

        def predict(projected: Tensor, t: int) -> Tensor:
            return torch.addmm(feedback_bias, (projected + offset[t - 1]).tanh(), feedback)

        def encode(history: SparseMatrix, _: Tensor | None) -> Tensor:
            projected = self.schedule.reverse(predict, history @ item_weight, stop=1)
            return torch.tanh(projected + offset[0])

        return linear_scorer(encode, self.output)
