"""TV-Diff+: the paper's model with extensions, each of which is off until a setting asks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.models.base import Distribution, InnerProductScorer, ModelData, Scorer
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.models.stage import StaticLoss
from tvdiff_pyg.models.tvdiff.content import WithFeatures
from tvdiff_pyg.models.tvdiff.memory import require_room_for_weights, require_room_to_train
from tvdiff_pyg.models.tvdiff.paper import PaperTVDiff, Prediction
from tvdiff_pyg.models.tvdiff.prefixes import Prefixes
from tvdiff_pyg.models.tvdiff.settings import INFO, TVDiffSettings
from tvdiff_pyg.models.tvdiff.shrink import shrink_rows
from tvdiff_pyg.models.tvdiff.static.model import PaddedLoss
from tvdiff_pyg.nn import HelmholtzLoss, PositionalSum
from tvdiff_pyg.nn.energy import WeightedItems
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.signals.denoiser import UserBranch
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.layout import Layout
from tvdiff_pyg.sparse.matrix import degree_power
from tvdiff_pyg.sparse.svd import truncated_svd

# What a setting of "auto" is chosen among. Until then, or with nothing held out, it is the first.
_CANDIDATES: dict[str, tuple[float, ...]] = {
    "inference_steps": (1, 2, 5),
    "popularity_power": (0.0, -0.1, -0.05, 0.05, 0.1),
    "filter_weight": (0.3, 0.0, 0.15, 0.45, 0.6),
    "filter_power": (0.3, 0.0, 0.15, 0.45),
    "neighbor_weight": (0.0, 0.15, 0.3, 0.45, 0.6),
}
# The ranker weighs the degrees and the item graphs itself.
_UNDER_A_RANKER = dict.fromkeys(_CANDIDATES, 0.0) | {"inference_steps": 1}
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

    order: PositionalSum | None
    features: WithFeatures | None

    def __init__(self, data: ModelData, settings: TVDiffSettings | None = None) -> None:
        s, rows = settings or TVDiffSettings(), Interactions.of(data)
        require_room_for_weights(rows.shape, s)
        super().__init__(rows, s)
        self.order, self.features = None, None
        if s.order_steps and rows.ordered:
            self.order = PositionalSum(s.order_steps, s.hidden, s.dropout)
        if s.item_features and rows.features:
            self.features = WithFeatures(
                rows.features, s.hidden, s.feature_scale, s.message_dropout, s.fill_features
            )
        self.criterion = HelmholtzLoss(
            s.entropy,
            s.temperature,
            s.energy_items,
            s.normalize_scores,
            s.energy_weight,
            s.softmax_items,
            contrastive=self.order is not None,
        )

    @classmethod
    def require_trainable(cls, data: Interactions, settings: TVDiffSettings) -> None:
        require_room_to_train(data.shape, settings, torch.device(data.device))

    @property
    def distribution(self) -> Distribution:
        return "softmax" if self.settings.entropy == "softmax" else "clamp"

    def user_vectors(self, projected: Tensor, time: Tensor) -> Tensor:
        users = super().user_vectors(projected, time)
        if self.settings.entropy != "softmax":
            return users
        return self._unit_rows(users) * self.settings.softmax_scale

    def item_vectors(self) -> Tensor:
        if self.features is None:
            items = super().item_vectors()
        else:
            items = self.features(self.denoiser.item_messages(self.edge_index))
        if self.settings.entropy != "softmax":
            return items
        return self._shrink_rows(items, self.settings.item_norm_power)

    def warm_start(self, earlier: Self) -> None:
        super().warm_start(earlier)
        self.choose({"spectral_init": 0})  # The singular vectors are for untrained weights.

    def fit(self) -> None:
        if self.settings.spectral_init:
            self._add_singular_vectors()

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        # Runs of formats 1 and 2 kept each item's nearest here, which are now in the index.
        retired = ("neighbors", "similarity")
        super().load_weights({name: w for name, w in weights.items() if name not in retired})

    def batches(self) -> Sequence[Tensor]:
        """As in the paper or, on ordered data, batches of prefixes."""
        if self.order is None:
            return super().batches()
        return self._prefixes.batches(self.settings.batch_size)

    def predict(self, history: SparseMatrix, positives: Tensor | None) -> Prediction:
        if self.order is None or positives is None:
            found = super().predict(history, positives)
        else:
            found = self._predict_following(History.of(history), positives)
        if self.features is None:
            return found
        # An item with no pair could only ever be a negative, which would count against it.
        (paired, number), target = self._paired_items, found.target
        layout = Layout(target.layout.rowptr, number[target.col], len(paired))
        return found._replace(
            items=found.items.index_select(0, paired),
            target=SparseMatrix(layout, target.value),
            positives=None if positives is None else number[positives],
        )

    def static_loss(self) -> StaticLoss:
        padded = PaddedLoss(self, ordered=self.order is not None)
        return StaticLoss(padded.shape.rows, padded.shape.pad, padded)

    def inputs(self, history: SparseMatrix) -> SparseMatrix:
        weight = history.weight if isinstance(history, History) else history.value
        return history.with_value(weight * self._length_scale(history)[history.row])

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        s = self.settings
        chain = sorted(
            {min(count, s.steps) for count in (*_CANDIDATES["inference_steps"], s.steps)}
        )
        choices: dict[str, Sequence[Any]] = {**_CANDIDATES, "inference_steps": chain}
        if s.ranker:
            choices = {name: [value] for name, value in _UNDER_A_RANKER.items()}
        return {name: values for name, values in choices.items() if getattr(s, name) == "auto"}

    def blend(self) -> Blend | None:
        blend = Blend(*map(self._setting, Blend._fields))
        is_blended = not self.settings.ranker and (blend.filter_weight or blend.neighbor_weight)
        return blend if is_blended else None

    def scorer(self) -> Scorer:
        """The denoiser's own scores, which a ranker or a blend then reads."""
        items, steps = self.item_vectors(), self._chain_steps
        start, project = self.chain_start(steps), self.projection_of_predictions(items)

        def encode(history: SparseMatrix, _: Tensor | None) -> Tensor:
            if self.order is not None:
                history = History.of(history).latest(self.settings.order_steps)
            scale = self._length_scale(history).unsqueeze(1)
            first = start(self.inputs(history))
            if isinstance(history, History) and self.order is not None:
                first = first + self._read_in_order(history, items)
            return self.reverse_chain(first, steps, lambda users: project(users).mul_(scale))

        if power := self._setting("popularity_power"):
            degree = self._degree if self.features is None else self._degree.clamp(min=1)
            scaled = items * degree_power(degree, power)[:, None]
            return InnerProductScorer(encode, scaled, self._user_branch)
        return InnerProductScorer(encode, items, self._user_branch)

    @cached_property
    def _distinct_items(self) -> WeightedItems | None:
        return super()._distinct_items if self.features is None else None

    def _rows(self, batch: Tensor) -> tuple[SparseMatrix, Tensor | None]:
        return super()._rows(batch) if self.order is None else self._prefixes[batch]

    def _predict_following(self, prefix: History, following: Tensor) -> Prediction:
        """On ordered data the denoiser predicts what follows a prefix, not the prefix itself."""
        t, items = self.schedule.sample_steps(len(following)), self.item_vectors()
        projected = self.noised(self.inputs(prefix), t) + self._read_in_order(prefix, items)
        users = self.user_vectors(projected, self.denoiser.time_branch(t))
        rows = torch.arange(len(following), device=self.device)
        wanted = SparseMatrix.from_entries(rows, following, prefix.shape)
        return Prediction(users, items, wanted, t, following)

    def _unit_rows(self, users: Tensor) -> Tensor:
        return functional.normalize(users, dim=1)

    def _shrink_rows(self, table: Tensor, power: float) -> Tensor:
        return shrink_rows(table, power)

    def _read_in_order(self, history: History, items: Tensor) -> Tensor:
        """An item's input is its own row plus the item branch's output for it."""
        assert self.order is not None
        own = self.denoiser.input_weight.index_select(0, history.col)
        x = (own + items.index_select(0, history.col)) * history.weight.unsqueeze(1)
        summed: Tensor = self.order(x, history.steps_back, history.row, history.shape[0])
        return summed

    @torch.no_grad()
    def _user_branch(self) -> UserBranch:
        s, inputs = self.settings, self.denoiser.input_weight
        time = self.denoiser.time_branch(torch.ones(1, dtype=torch.long, device=self.device))[0]
        gain = {"sum": torch.ones_like(time), "product": time, "gate": time.sigmoid()}
        bias = time * (s.time_fusion == "sum")
        positions = inputs[:0] if self.order is None else self.order.weight
        numbers = time.new_tensor([s.history_power, s.softmax_scale * (s.entropy == "softmax")])
        parts = (inputs, gain[s.time_fusion], bias, positions, numbers)
        return UserBranch(*(part.float().numpy(force=True) for part in parts))

    def _add_singular_vectors(self) -> None:
        s, denoiser, graph = self.settings, self.denoiser, self.graph.normalized(0.5, 0.5)
        singular, right = self._singular_vectors()
        table = right * singular if s.graph == "none" else (graph @ right) / singular
        inputs = 2 * right * degree_power(self._degree, -0.25).unsqueeze(1)
        with torch.no_grad():
            denoiser.table_weight[:, : len(singular)].add_(table, alpha=s.spectral_init)
            denoiser.input_weight[:, : len(singular)].add_(inputs, alpha=s.spectral_init)

    def _singular_vectors(self) -> tuple[Tensor, Tensor]:
        return truncated_svd(
            self.graph.normalized(0.5, 0.5), self.settings.hidden, _INITIAL_SVD_TOLERANCE
        )

    def _length_scale(self, history: SparseMatrix) -> Tensor:
        return history.degree.clamp(min=1).pow(-float(self.settings.history_power))

    @property
    def _chain_steps(self) -> int:
        return int(self._setting("inference_steps") or self.settings.steps)

    @cached_property
    def _prefixes(self) -> Prefixes:
        s = self.settings
        return Prefixes(self.interactions.history, s.order_steps, s.order_horizon)

    @cached_property
    def _degree(self) -> Tensor:
        return self.graph.column_sums()

    @cached_property
    def _paired_items(self) -> tuple[Tensor, Tensor]:
        """The items that have a pair, and each item's number among them."""
        paired = self._degree > 0
        return paired.nonzero().squeeze(1), (paired.cumsum(0) - 1).clamp(min=0)

    def _setting(self, name: str) -> Any:
        value = getattr(self.settings, name)
        return _CANDIDATES[name][0] if value == "auto" else value
