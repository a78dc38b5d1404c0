"""The one interface through which models are trained, evaluated and served."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models.stage import Stage, StaticLoss
from tvdiff_pyg.settings import ModelSettings
from tvdiff_pyg.settings.info import Presets, SearchSpace
from tvdiff_pyg.sparse import SparseMatrix

if TYPE_CHECKING:
    from tvdiff_pyg.ranking.blend import Blend
    from tvdiff_pyg.ranking.signals.denoiser import UserBranch

SettingsT = TypeVar("SettingsT", bound=ModelSettings)
ModelData: TypeAlias = Interactions | HeteroData | SparseMatrix
Distribution = Literal["clamp", "softmax"]
RowReduction = Literal["mean", "sum"] | None

Scorer = Callable[[SparseMatrix, Tensor | None], Tensor]
"""Maps histories and their users' row numbers (None for new users) to a fresh score block.

Both are on the model's device. A row's scores are the same in any block, and use no randomness
from outside the row.
"""


@dataclass(frozen=True)
class InnerProductScorer:
    """A scorer whose two sides can be exported to a vector index."""

    encode: Callable[[SparseMatrix, Tensor | None], Tensor]
    items: Tensor
    user_branch: "Callable[[], UserBranch] | None" = None
    """Gives ``encode`` as plain arrays, with which a stored index needs no model."""

    def __call__(self, history: SparseMatrix, users: Tensor | None) -> Tensor:
        return self.encode(history, users) @ self.items.t()


class Model(nn.Module, Generic[SettingsT]):
    """A recommender on a fixed training graph: a plain torch module.

    Whatever a model learns or accumulates is a parameter or a buffer, so that a checkpoint is
    complete. Whatever it derives from the graph is a ``cached_property``, which is dropped when
    the model changes device.

    Args:
        data: A graph with edges from users to items, its users x items matrix, or
            its :class:`Interactions`.
        settings: The model's hyperparameters. By default, those of its settings class.
    """

    settings_class: ClassVar[type[ModelSettings]] = ModelSettings

    # What register_model reads. A built-in model has these in the ModelInfo beside its settings.
    title: ClassVar[str] = ""
    """What tables call it. By default, its registered name."""
    paper: ClassVar[str] = ""
    serves_baskets: ClassVar[bool] = True
    """Whether it scores from a history alone, and so can serve a user it never saw."""
    presets: ClassVar[Presets] = {}
    """Values by preset, such as ``{"default": {"epochs": 50, "lastfm": {"hidden": 256}}}``."""
    search_space: ClassVar[SearchSpace] = {}
    """What ``tune`` searches, such as ``{"hidden": [32, 64], "layers": {"low": 1, "high": 4}}``."""

    scores_empty_history: ClassVar[bool] = False
    """Whether a user with no history gets its own scores, and not the most popular items."""
    has_denoiser: ClassVar[bool] = True
    """Whether a ranker or a blend reads its :meth:`scorer`."""
    row_reduction: ClassVar[RowReduction] = None
    """Whether every stage's batch is a tensor of rows, and its loss their mean or their sum.

    Only then can a batch be divided: among processes, or to fit a GPU's memory.
    """
    choices_interact: ClassVar[bool] = False
    """Whether :meth:`scoring_choices` must also be tried in pairs. List their values in order."""

    settings: SettingsT
    edge_index: Tensor

    def __init__(self, data: ModelData, settings: SettingsT | None = None) -> None:
        super().__init__()
        self._data = rows = Interactions.of(data)
        self.num_users, self.num_items = rows.shape
        edge_index = rows.edge_index if rows.is_plain else rows.history.edge_index
        self.settings = settings or self.settings_class()  # type: ignore[assignment]
        self.register_buffer("edge_index", edge_index, persistent=False)

    @classmethod
    def require_trainable(cls, data: Interactions, settings: Any) -> None:
        """Raise, before a run begins, if training on this data would not fit in memory."""

    @cached_property
    def interactions(self) -> Interactions:
        """The training rows, with whatever times, order and weights they have."""
        return self._data.to(self.device)

    @cached_property
    def graph(self) -> SparseMatrix:
        """The training pairs, as users x items ones. With order or weights it is a ``History``."""
        if not self._data.is_plain:
            return self.interactions.history
        return SparseMatrix.from_edge_index(self.edge_index, (self.num_users, self.num_items))

    @property
    def device(self) -> torch.device:
        return self.edge_index.device

    @property
    def distribution(self) -> Distribution:
        """How a score row becomes a distribution, for energy and entropy. It must suit the loss.

        ``clamp`` is for scores that reconstruct a history, and ``softmax`` for logits.
        """
        return "clamp"

    @property
    def temperature(self) -> float:
        """The weight of entropy in the reported free energy."""
        return 1.0

    def fit(self) -> None:
        """Compute what has a closed form, into buffers. It runs once, before any stage."""

    def stages(self) -> list[Stage]:
        """What is then learnt by gradient steps, in order."""
        return []

    def static_loss(self) -> StaticLoss:
        """For a model of one stage, what ``compile`` compiles. A subclass must define it anew."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        """Compute the item side once, for scoring many blocks. Call it under ``no_grad``."""
        raise NotImplementedError

    def blend(self) -> "Blend | None":
        """With no ranker, the fixed weights by which graph signals join its scores, if any."""
        return None

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        """Settings that only :meth:`scorer` reads, with values for the trainer to choose among."""
        return {}

    def choose(self, values: Mapping[str, Any]) -> None:
        """Adopt values from :meth:`scoring_choices`."""
        self.settings = self.settings.model_copy(update=values)

    def warm_start(self, earlier: Self) -> None:
        """Take over what a model of the first users and items has learnt, for ``update``.

        It is called under ``no_grad``, before :meth:`fit`. A model that has stages can be updated
        only if it defines this. :func:`copy_weights` is enough if new rows come last.
        """

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Load a state dict, in which the buffers that :meth:`fit` fills may have any shape."""
        for name, buffer in list(self.named_buffers()):
            if name in weights and weights[name].shape != buffer.shape:
                owner, _, attribute = name.rpartition(".")
                resized = torch.empty_like(weights[name], device=buffer.device)
                setattr(self.get_submodule(owner), attribute, resized)
        self.load_state_dict(weights)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        return self


def copy_weights(source: nn.Module, target: nn.Module) -> None:
    """Copy each parameter into the first rows of its namesake, and the buffers of equal shape."""
    weights, parameters = source.state_dict(), dict(target.named_parameters())
    for name, own in target.state_dict().items():
        if weights[name].shape == own.shape:
            own.copy_(weights[name])
        elif name in parameters:
            own[: len(weights[name])] = weights[name]


def make_room(table: Tensor, old: int, new: int) -> None:
    """After :func:`copy_weights`, for a table whose first part grew from ``old`` rows to ``new``.

    The second part moves down, and rows that are still fresh, from the end, fill the gap.
    """
    table[old:] = table[old:].roll(new - old, 0)


def shuffled_batches(rows: int, batch_size: int) -> Sequence[Tensor]:
    """Row numbers in random batches. They stay on the CPU, where their sizes can be read freely."""
    batches: Sequence[Tensor] = torch.randperm(rows).split(batch_size)
    return batches


def adam(
    parameters: Iterable[Tensor], learning_rate: float, weight_decay: float = 0.0, eps: float = 1e-8
) -> torch.optim.Adam:
    """Adam, fused into one pass over the weights."""
    return torch.optim.Adam(
        parameters, learning_rate, eps=eps, weight_decay=weight_decay, fused=True
    )
