"""TV-Diff."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from tvdiff_pyg.models.base import (
    BlendedScorer,
    InnerProductScorer,
    Model,
    Scorer,
    adam,
    shuffled_batches,
)
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.models.tvdiff.blend import Branch, blend, describe, filter_scores
from tvdiff_pyg.models.tvdiff.settings import INFO, TVDiffSettings
from tvdiff_pyg.models.tvdiff.shrink import shrink_rows
from tvdiff_pyg.nn import (
    AnisotropicDenoiser,
    ARGumbelSampler,
    HelmholtzLoss,
    NoiseSchedule,
    SparseMatrix,
    project_noised,
)
from tvdiff_pyg.sparse.filters import truncated_svd
from tvdiff_pyg.sparse.matrix import degree_power
from tvdiff_pyg.sparse.neighbors import nearest_items, neighbor_graph, neighbor_scores

# What a setting of "auto" is chosen among. Until then, or with nothing held out, it is the first.
_CANDIDATES: dict[str, tuple[float, ...]] = {
    "inference_steps": (1, 2, 5),
    "popularity_power": (0.0, -0.1, -0.05, 0.05, 0.1),
    "filter_weight": (0.3, 0.0, 0.15, 0.45, 0.6),
    "filter_power": (0.3, 0.0, 0.15, 0.45),
    "neighbor_weight": (0.0, 0.15, 0.3, 0.45, 0.6),
}
_NEIGHBORS = 5
_INITIAL_SVD_TOLERANCE = 0.05


@register_model(INFO)
class TVDiff(Model[TVDiffSettings]):
    """Chen et al., `Towards A Tri-View Diffusion Framework for Recommendation
    <https://arxiv.org/abs/2511.20122>`_, KDD 2026.

    A history is noised and dropped out, an :class:`AnisotropicDenoiser` reconstructs it, and a
    :class:`HelmholtzLoss` compares the two, with negatives from an :class:`ARGumbelSampler`.
    Training forms no rows x items block, and the reverse chain runs at the hidden width.

    Where the paper and its released code disagree this follows the code, except that AR-GSP is on
    and dropout is off when scoring. The settings marked as extensions are not in the paper, and
    are off by default. In a loop of one's own::

        model = TVDiff(Gowalla()[0], TVDiffSettings(hidden=256))
        for batch in model.batches():
            model.loss(batch)["loss"].backward()
    """

    settings_class = TVDiffSettings
    row_reduction = "mean"

    neighbors: Tensor
    similarity: Tensor

    def __init__(
        self, data: HeteroData | SparseMatrix, settings: TVDiffSettings | None = None
    ) -> None:
        super().__init__(data, settings)
        s = self.settings
        require_memory(
            4 * (self.num_users + self.num_items) * s.hidden,
            torch.device("cpu"),
            f"TV-Diff at hidden={s.hidden}",
            "Lower hidden.",
        )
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
        self.criterion = HelmholtzLoss(
            s.entropy,
            s.temperature,
            s.energy_items,
            s.normalize_scores,
            s.energy_weight,
            s.softmax_items,
        )
        gamma = s.gamma if s.negatives == "ar-gsp" else 1.0
        self.sampler = ARGumbelSampler(gamma, s.epsilon, s.gumbel_decay, s.pool)
        if s.neighbor_weight:
            self.register_buffer("neighbors", torch.empty(self.num_items, 0, dtype=torch.long))
            self.register_buffer("similarity", torch.empty(self.num_items, 0))

    @property
    def temperature(self) -> float:
        return self.settings.temperature

    def fit(self) -> None:
        """Prepare what the extensions ``spectral_init`` and ``neighbor_weight`` need."""
        if self.settings.spectral_init:
            self._add_singular_vectors()
        if self.settings.neighbor_weight:
            self.neighbors, self.similarity = nearest_items(self.graph, _NEIGHBORS)

    def _add_singular_vectors(self) -> None:
        s, denoiser, graph = self.settings, self.denoiser, self._normalized_graph
        singular, right = truncated_svd(graph, s.hidden, _INITIAL_SVD_TOLERANCE)
        table = right * singular if s.graph == "none" else (graph @ right) / singular
        inputs = 2 * right * degree_power(self._item_degree, -0.25).unsqueeze(1)
        with torch.no_grad():
            denoiser.table_weight[:, : len(singular)].add_(table, alpha=s.spectral_init)
            denoiser.input_weight[:, : len(singular)].add_(inputs, alpha=s.spectral_init)

    def stages(self) -> list[Stage]:
        s = self.settings
        optimizer = adam(self.parameters(), s.learning_rate, s.weight_decay)
        return [Stage(self.batches, self.loss, optimizer)]

    def batches(self) -> Sequence[Tensor]:
        """One epoch: batches of users or, under the ``bpr`` term, of training pairs."""
        rows = self.graph.nnz if self.settings.entropy == "bpr" else self.num_users
        return shuffled_batches(rows, self.settings.batch_size)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        """The ``loss`` of one of :meth:`batches`, and its ``energy`` and ``entropy`` terms."""
        s, denoiser = self.settings, self.denoiser
        positives = None
        if s.entropy == "bpr":
            positives = self.graph.col[batch.to(self.device, non_blocking=True)]
            batch = torch.searchsorted(self.graph.layout.host_degree.cumsum(0), batch, right=True)
        history = self.graph.select(batch)
        t = self.schedule.sample_steps(len(batch))

        projected = project_noised(
            self._weighted(history),
            denoiser.input_weight,
            self.schedule,
            t,
            s.dropout,
            s.noise_rank,
        )
        users = self._user_vectors(projected, denoiser.time_branch(t))
        items = self._item_vectors()
        negatives = None
        if self.criterion.needs_negatives:
            per_row = 1 if s.entropy == "bpr" else None
            negatives = self.sampler(users, items, history, (t - 1) / s.steps, per_row)
        return dict(self.criterion(users, items, history, negatives, positives)._asdict())

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        steps = self.settings.steps
        chain = sorted({min(count, steps) for count in (*_CANDIDATES["inference_steps"], steps)})
        return {
            name: candidates
            for name, candidates in {**_CANDIDATES, "inference_steps": chain}.items()
            if getattr(self.settings, name) == "auto"
        }

    def scorer(self) -> Scorer:
        items = self._item_vectors()
        encode = self._chain(items, self._setting("inference_steps") or self.settings.steps)
        if power := self._setting("popularity_power"):
            items = items * degree_power(self._item_degree, power).unsqueeze(1)
        vectors = InnerProductScorer(encode, items)
        branches = self._skip_branches()
        if not branches:
            return vectors

        def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
            scores = vectors(history, users)
            for branch in branches:
                scores = blend(scores, branch.score(history), branch.weight, history)
            return scores

        return BlendedScorer(score, vectors, describe(branches))

    def _skip_branches(self) -> list[Branch]:
        branches = []
        if weight := self._setting("filter_weight"):
            graph, power = self._normalized_graph, self._setting("filter_power")
            filtered = partial(filter_scores, graph, self._item_degree, power)
            branches.append(Branch("the graph filter", "filter_weight", weight, filtered))
        if weight := self._setting("neighbor_weight"):
            nearest = partial(neighbor_scores, neighbor_graph(self.neighbors, self.similarity))
            branches.append(Branch("the nearest items", "neighbor_weight", weight, nearest))
        return branches

    def _chain(self, items: Tensor, steps: int) -> Callable[[SparseMatrix, Tensor | None], Tensor]:
        """From histories to user vectors, by ``steps`` reverse steps.

        The denoiser reads x_t only as x_t W_I, so the chain runs on that projection, in which a
        prediction h Hᵀ is h (Hᵀ W_I).
        """
        time = self.denoiser.time_branch(torch.arange(1, steps + 1, device=self.device))
        start = self._chain_start(steps)
        if steps == 1:
            return lambda history, _: self._user_vectors(start(history), time[0])
        feedback = items.t() @ self.denoiser.input_weight

        def encode(history: SparseMatrix, _: Tensor | None) -> Tensor:
            brevity = self._brevity(history).unsqueeze(1)

            def predict(projected: Tensor, t: int) -> Tensor:
                return (self._user_vectors(projected, time[t - 1]) @ feedback).mul_(brevity)

            projected = self.schedule.reverse(predict, start(history), start=steps, stop=1)
            return self._user_vectors(projected, time[0])

        return encode

    def _chain_start(self, step: int) -> Callable[[SparseMatrix], Tensor]:
        """From histories to their projection at the chain's first step."""
        weight = self.denoiser.input_weight
        if not self.settings.noisy_start:
            return lambda history: self._weighted(history) @ weight
        # A history picks its own mix of fixed noise rows, so it scores alike in any block.
        shape = (2, self.num_items, self.settings.noise_rank)
        mixer, noise = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(weight)
        projected_noise = noise.t() @ weight

        def start(history: SparseMatrix) -> Tensor:
            mix = functional.normalize(history @ mixer, dim=1)
            t = torch.full((len(mix),), step, device=self.device)
            signal = self._weighted(history) @ weight
            return self.schedule.add_noise(signal, t, mix @ projected_noise)

        return start

    def _user_vectors(self, projected: Tensor, time: Tensor) -> Tensor:
        users = self.denoiser.user_branch(projected, time)
        if self.settings.entropy != "softmax":
            return users
        return functional.normalize(users, dim=1) * self.settings.softmax_scale

    def _item_vectors(self) -> Tensor:
        items = self.denoiser.item_branch(self.edge_index)
        if self.settings.entropy != "softmax":
            return items
        return shrink_rows(items, self.settings.item_norm_power)

    def _weighted(self, history: SparseMatrix) -> SparseMatrix:
        """A history as the denoiser reads it."""
        return history.with_value(history.value * self._brevity(history)[history.row])

    def _brevity(self, history: SparseMatrix) -> Tensor:
        return history.degree.clamp(min=1).pow(-float(self.settings.history_power))

    @cached_property
    def _item_degree(self) -> Tensor:
        return self.graph.column_sums()

    @cached_property
    def _normalized_graph(self) -> SparseMatrix:
        return self.graph.normalized(0.5, 0.5)

    def _setting(self, name: str) -> Any:
        value = getattr(self.settings, name)
        return _CANDIDATES[name][0] if value == "auto" else value
