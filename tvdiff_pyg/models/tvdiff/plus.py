"""TV-Diff+: the paper's model with extensions, each of which is off until a setting asks."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from tvdiff_pyg.models.base import Distribution, InnerProductScorer, Scorer
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.models.tvdiff.blend import Branch, blended, filter_scores
from tvdiff_pyg.models.tvdiff.memory import require_room_for_weights, require_room_to_train
from tvdiff_pyg.models.tvdiff.paper import PaperTVDiff
from tvdiff_pyg.models.tvdiff.settings import INFO, TVDiffSettings
from tvdiff_pyg.models.tvdiff.shrink import shrink_rows
from tvdiff_pyg.nn import HelmholtzLoss
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.matrix import degree_power
from tvdiff_pyg.sparse.neighbors import nearest_items, neighbor_graph, neighbor_scores
from tvdiff_pyg.sparse.svd import truncated_svd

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
class TVDiff(PaperTVDiff[TVDiffSettings]):
    """TV-Diff (Chen et al., `Towards A Tri-View Diffusion Framework for Recommendation
    <https://arxiv.org/abs/2511.20122>`_, KDD 2026), with the extensions that make it TV-Diff+.

    The settings marked as extensions are off by default, which leaves the paper's model. In a loop
    of one's own::

        model = TVDiff(Gowalla()[0], TVDiffSettings(hidden=256))
        for batch in model.batches():
            model.loss(batch)["loss"].backward()
    """

    settings_class = TVDiffSettings

    neighbors: Tensor
    similarity: Tensor

    def __init__(
        self, data: HeteroData | SparseMatrix, settings: TVDiffSettings | None = None
    ) -> None:
        s = settings or TVDiffSettings()
        require_room_for_weights(data, s)
        super().__init__(data, s)
        self.criterion = HelmholtzLoss(
            s.entropy,
            s.temperature,
            s.energy_items,
            s.normalize_scores,
            s.energy_weight,
            s.softmax_items,
        )
        if s.neighbor_weight:
            self.register_buffer("neighbors", torch.empty(self.num_items, 0, dtype=torch.long))
            self.register_buffer("similarity", torch.empty(self.num_items, 0))

    @classmethod
    def require_room_to_train(cls, graph: SparseMatrix, settings: TVDiffSettings) -> None:
        require_room_to_train(graph, settings)

    @property
    def distribution(self) -> Distribution:
        return "softmax" if self.settings.entropy == "softmax" else "clamp"

    def user_vectors(self, projected: Tensor, time: Tensor) -> Tensor:
        users = super().user_vectors(projected, time)
        if self.settings.entropy != "softmax":
            return users
        return functional.normalize(users, dim=1) * self.settings.softmax_scale

    def item_vectors(self) -> Tensor:
        items = super().item_vectors()
        if self.settings.entropy != "softmax":
            return items
        return shrink_rows(items, self.settings.item_norm_power)

    def fit(self) -> None:
        """Prepare what ``spectral_init`` and ``neighbor_weight`` need."""
        if self.settings.spectral_init:
            self._add_singular_vectors()
        if self.settings.neighbor_weight:
            self.neighbors, self.similarity = nearest_items(self.graph, _NEIGHBORS)

    def noised(self, history: SparseMatrix, t: Tensor) -> Tensor:
        return super().noised(self._length_normalized(history), t)

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        steps = self.settings.steps
        chain = sorted({min(count, steps) for count in (*_CANDIDATES["inference_steps"], steps)})
        return {
            name: candidates
            for name, candidates in {**_CANDIDATES, "inference_steps": chain}.items()
            if getattr(self.settings, name) == "auto"
        }

    def scorer(self) -> Scorer:
        return blended(self._denoiser_scorer(), self._skip_branches())

    def _denoiser_scorer(self) -> InnerProductScorer:
        items, steps = self.item_vectors(), self._setting("inference_steps") or self.settings.steps
        start, project = self.chain_start(steps), self.projection_of_predictions(items)

        def encode(history: SparseMatrix, _: Tensor | None) -> Tensor:
            scale = self._length_scale(history).unsqueeze(1)
            first = start(self._length_normalized(history))
            return self.reverse_chain(first, steps, lambda users: project(users).mul_(scale))

        if power := self._setting("popularity_power"):
            return InnerProductScorer(encode, items * degree_power(self._degree, power)[:, None])
        return InnerProductScorer(encode, items)

    def _skip_branches(self) -> list[Branch]:
        branches = []
        if weight := self._setting("filter_weight"):
            graph, power = self._normalized_graph, self._setting("filter_power")
            filtered = partial(filter_scores, graph, self._degree, power)
            branches.append(Branch("the graph filter", "filter_weight", weight, filtered))
        if weight := self._setting("neighbor_weight"):
            nearest = partial(neighbor_scores, neighbor_graph(self.neighbors, self.similarity))
            branches.append(Branch("the nearest items", "neighbor_weight", weight, nearest))
        return branches

    def _add_singular_vectors(self) -> None:
        s, denoiser, graph = self.settings, self.denoiser, self._normalized_graph
        singular, right = truncated_svd(graph, s.hidden, _INITIAL_SVD_TOLERANCE)
        table = right * singular if s.graph == "none" else (graph @ right) / singular
        inputs = 2 * right * degree_power(self._degree, -0.25).unsqueeze(1)
        with torch.no_grad():
            denoiser.table_weight[:, : len(singular)].add_(table, alpha=s.spectral_init)
            denoiser.input_weight[:, : len(singular)].add_(inputs, alpha=s.spectral_init)

    def _length_normalized(self, history: SparseMatrix) -> SparseMatrix:
        return history.with_value(history.value * self._length_scale(history)[history.row])

    def _length_scale(self, history: SparseMatrix) -> Tensor:
        return history.degree.clamp(min=1).pow(-float(self.settings.history_power))

    @cached_property
    def _degree(self) -> Tensor:
        return self.graph.column_sums()

    @cached_property
    def _normalized_graph(self) -> SparseMatrix:
        return self.graph.normalized(0.5, 0.5)

    def _setting(self, name: str) -> Any:
        value = getattr(self.settings, name)
        return _CANDIDATES[name][0] if value == "auto" else value
