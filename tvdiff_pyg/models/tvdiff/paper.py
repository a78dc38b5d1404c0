"""TV-Diff, as its paper has it."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import NamedTuple, Self, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from tvdiff_pyg.models.base import (
    InnerProductScorer,
    Model,
    ModelData,
    Scorer,
    adam,
    copy_weights,
    shuffled_batches,
)
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.models.tvdiff.distinct import distinct_items
from tvdiff_pyg.models.tvdiff.settings import PaperSettings
from tvdiff_pyg.nn import (
    AnisotropicDenoiser,
    ARGumbelSampler,
    HelmholtzLoss,
    NoiseSchedule,
    project_noised,
)
from tvdiff_pyg.nn.energy import WeightedItems
from tvdiff_pyg.sparse import SparseMatrix

SettingsT = TypeVar("SettingsT", bound=PaperSettings)

_CELLS_AT_USUAL_EPS = 1.25e9  # The paper's largest data sets have just under this many.


class Prediction(NamedTuple):
    """h and H, what h Hᵀ should be, each row's step and, for a batch of pairs, its item."""

    users: Tensor
    items: Tensor
    target: SparseMatrix
    t: Tensor
    positives: Tensor | None


class PaperTVDiff(Model[SettingsT]):
    """Chen et al., `Towards A Tri-View Diffusion Framework for Recommendation
    <https://arxiv.org/abs/2511.20122>`_, KDD 2026.

    A history x is noised to x_t. The denoiser predicts it back as h Hᵀ, where
    h = tanh(x_t W_I + e_t) and H = tanh(R̄ᵀ W_U) (View II). The loss is energy plus temperature
    times entropy (View I), with negatives that grow harder as t falls (View III).

    The denoiser reads x_t only as x_t W_I, so both the noising and the reverse chain run on that
    projection, and no rows x items block is formed until the final scores.

    Where the paper and its released code disagree this follows the code, except that AR-GSP is on
    and dropout is off when scoring.
    """

    settings_class = PaperSettings
    row_reduction = "mean"

    def __init__(self, data: ModelData, settings: SettingsT | None = None) -> None:
        super().__init__(data, settings)
        s = self.settings
        self.schedule = NoiseSchedule(s.steps, s.noise_scale, s.beta_min, s.beta_max)
        self.denoiser = AnisotropicDenoiser(
            self.num_users,
            self.num_items,
            hidden=s.hidden,
            time_dim=s.time_dim,
            norm=None if s.graph == "none" else s.graph,
            fusion=s.time_fusion,
            dropout=s.dropout,
        )
        self.criterion = HelmholtzLoss(s.entropy, s.temperature, s.energy_items, s.normalize_scores)
        gamma = s.gamma if s.negatives == "ar-gsp" else 1.0
        self.sampler = ARGumbelSampler(gamma, s.epsilon, s.gumbel_decay, s.pool)

    @property
    def temperature(self) -> float:
        return self.settings.temperature

    def user_vectors(self, projected: Tensor, time: Tensor) -> Tensor:
        """h, from x_t W_I and e_t."""
        return self.denoiser.user_branch(projected, time)

    def item_vectors(self) -> Tensor:
        """H."""
        return self.denoiser.item_branch(self.edge_index)

    def warm_start(self, earlier: Self) -> None:
        copy_weights(earlier, self)

    # Training: the paper's Algorithm 1.

    def stages(self) -> list[Stage]:
        s = self.settings
        # The loss is a mean over users x items, so on large data a row's gradient would sink
        # below a fixed ε, and Adam would stand still.
        eps = 1e-8 * min(1, _CELLS_AT_USUAL_EPS / (self.num_users * self.num_items))
        optimizer = adam(self.parameters(), s.learning_rate, s.weight_decay, eps)
        return [Stage(self.batches, self.loss, optimizer)]

    def batches(self) -> Sequence[Tensor]:
        """One epoch: batches of users or, under the ``bpr`` term, of training pairs."""
        rows = self.graph.nnz if self.settings.entropy == "bpr" else self.num_users
        return shuffled_batches(rows, self.settings.batch_size)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        """The ``loss`` of one of :meth:`batches`, and its ``energy`` and ``entropy`` terms."""
        return self.free_energy(self.predict(*self._rows(batch)), self.sampler)

    def predict(self, history: SparseMatrix, positives: Tensor | None) -> Prediction:
        """Noise each row to a random step, and denoise it."""
        t = self.schedule.sample_steps(history.shape[0])
        projected = self.noised(self.inputs(history), t)
        users = self.user_vectors(projected, self.denoiser.time_branch(t))
        return Prediction(users, self.item_vectors(), history, t, positives)

    def free_energy(self, prediction: Prediction, sampler: ARGumbelSampler) -> dict[str, Tensor]:
        """How far h Hᵀ is from its target, against negatives that suit each row's step."""
        users, items, target, t, positives = prediction
        negatives = None
        if self.criterion.needs_negatives:
            per_row = None if positives is None else 1
            negatives = sampler(users, items, target, (t - 1) / self.settings.steps, per_row)
        terms = self.criterion(users, items, target, negatives, positives, self._distinct_items)
        return dict(terms._asdict())

    def inputs(self, history: SparseMatrix) -> SparseMatrix:
        """x, from histories."""
        return history

    def noised(self, x: SparseMatrix, t: Tensor) -> Tensor:
        """Dropout(x_t) W_I."""
        s, weight = self.settings, self.denoiser.input_weight
        return project_noised(x, weight, self.schedule, t, s.dropout, s.noise_rank)

    @cached_property
    def _distinct_items(self) -> WeightedItems | None:
        """The rows of H that differ, if a row depends on nothing but its item's users."""
        s = self.settings
        return distinct_items(self.graph) if s.merge_equal_items and s.graph != "none" else None

    def _rows(self, batch: Tensor) -> tuple[SparseMatrix, Tensor | None]:
        """A batch's histories and, if it is a batch of pairs, the item of each."""
        if self.settings.entropy != "bpr":
            return self.graph.select(batch), None
        users = torch.searchsorted(self.graph.layout.host_degree.cumsum(0), batch, right=True)
        return self.graph.select(users), self.graph.col[batch.to(self.device, non_blocking=True)]

    # Scoring: the paper's Algorithm 2.

    def scorer(self) -> Scorer:
        items, steps = self.item_vectors(), self.settings.inference_steps or self.settings.steps
        start, project = self.chain_start(steps), self.projection_of_predictions(items)
        return InnerProductScorer(
            lambda history, _: self.reverse_chain(start(history), steps, project), items
        )

    def reverse_chain(
        self, projected: Tensor, steps: int, project: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """h at the last step, from x_t W_I at t = ``steps``."""
        time = self.denoiser.time_branch(torch.arange(1, steps + 1, device=self.device))

        def predict(projected: Tensor, t: int) -> Tensor:
            return project(self.user_vectors(projected, time[t - 1]))

        projected = self.schedule.reverse(predict, projected, start=steps, stop=1)
        return self.user_vectors(projected, time[0])

    def projection_of_predictions(self, items: Tensor) -> Callable[[Tensor], Tensor]:
        """From h to (h Hᵀ) W_I. A chain of one step never pays for Hᵀ W_I."""
        feedback = cache(lambda: items.t() @ self.denoiser.input_weight)
        return lambda users: users @ feedback()

    def chain_start(self, step: int) -> Callable[[SparseMatrix], Tensor]:
        """From histories to x_t W_I at the chain's first step."""
        weight = self.denoiser.input_weight
        if not self.settings.noisy_start:
            return lambda history: history @ weight
        # A history picks its own mix of fixed noise rows, so it scores alike in any block.
        shape = (2, self.num_items, self.settings.noise_rank)
        mixer, noise = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(weight)
        projected_noise = noise.t() @ weight

        def start(history: SparseMatrix) -> Tensor:
            mix = functional.normalize(history @ mixer, dim=1)
            t = torch.full((len(mix),), step, device=self.device)
            return self.schedule.add_noise(history @ weight, t, mix @ projected_noise)

        return start
