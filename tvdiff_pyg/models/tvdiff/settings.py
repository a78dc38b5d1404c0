"""TV-Diff's settings. The defaults are the paper's model as released for Gowalla."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from tvdiff_pyg.models.tvdiff.presets import (
    ANY_DATA,
    FOR_HIDDEN_ITEMS,
    FOR_LARGE_DATA,
    IN_ORDER,
    PRESETS,
)
from tvdiff_pyg.settings.base import DataSize, DiffusionSettings
from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.ranker import RankerSettings

Auto = Literal["auto"]

# Finding the nearest items costs items x pairs, which is about a minute of one core at this size.
_LEAST_LARGE_NODES = 50_000


class PaperSettings(DiffusionSettings):
    """The settings that the paper's model has."""

    hidden: int = Field(default=1000, ge=1)
    """The denoiser's width."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a history that is hidden from the denoiser in training."""
    weight_decay: float = Field(default=0, ge=0)
    """An L2 penalty on all weights. The paper states 1e-4; its code has none."""

    entropy: Literal["bce", "bpr", "nll", "none"] = "bce"
    """View I: the entropy term of the loss."""
    temperature: float = Field(default=10, ge=0)
    """View I: the weight of the entropy term against the energy term."""
    normalize_scores: bool = False
    """View I: compare L1-normalised scores with x/degree, as the paper's text does. Slower."""
    energy_items: int | None = Field(default=None, ge=1)
    """View I: estimate the energy term from this many items a step. Unset, it is exact."""
    merge_equal_items: bool = False
    """View I: multiply equal rows of H once. It is exact, and faster on a long tail."""

    graph: Literal["symmetric", "left", "linkprop", "none"] = "symmetric"
    """View II: how the item branch normalises the graph. With none it is a free table."""
    time_dim: int = Field(default=64, ge=2, multiple_of=2)
    """View II: the width of the time code."""
    time_fusion: Literal["sum", "product", "gate"] = "sum"
    """View II: add the time embedding, multiply by it, or multiply by its sigmoid."""

    negatives: Literal["ar-gsp", "uniform"] = "ar-gsp"
    """View III: draw negatives among the best-scored items, or uniformly."""
    gamma: float = Field(default=0.2, gt=0, le=1)
    """View III: the share of items accepted as candidates."""
    epsilon: float = Field(default=1e-10, gt=0, lt=1)
    """View III: the probability given to a rejected item."""
    gumbel_decay: float = Field(default=3, ge=0)
    """View III: λ in the Gumbel temperature exp(−λ(1 − (t−1)/T))."""
    pool: int | None = Field(default=None, ge=1)
    """View III: rank at least this many random items. Unset, 200/gamma."""

    noise_rank: int = Field(default=16, ge=1)
    """Noise rows drawn in a step, of which each user gets a random mix."""
    inference_steps: PositiveInt | None = None
    """Reverse steps taken when scoring. Unset, all of them."""
    noisy_start: bool = False
    """Noise the history before the reverse chain, as the paper's Algorithm 2 does."""

    @model_validator(mode="after")
    def _chain_is_within_the_schedule(self) -> Self:
        if isinstance(self.inference_steps, int) and self.inference_steps > self.steps:
            raise ValueError(f"inference_steps={self.inference_steps} is above steps={self.steps}")
        return self


class TVDiffSettings(RankerSettings, PaperSettings):
    """``entropy=none`` switches View I off, ``graph=none`` View II, ``negatives=uniform`` III."""

    entropy: Literal["bce", "bpr", "nll", "softmax", "none"] = "bce"  # type: ignore[assignment]
    """View I: the entropy term of the loss. softmax, on cosine scores, is not in the paper."""
    inference_steps: PositiveInt | Auto | None = None  # type: ignore[assignment]
    """Reverse steps taken when scoring. Unset, all of them; auto chooses on validation pairs."""

    energy_weight: float = Field(default=1, ge=0)
    """Extension: the weight of the energy term."""
    softmax_items: int = Field(default=4096, ge=1)
    """Extension: how many random items estimate the softmax's normaliser."""
    softmax_scale: float = Field(default=10, gt=0)
    """Extension: under softmax, the length that user vectors are given."""
    item_norm_power: float = Field(default=0.7, ge=0, le=1)
    """Extension: under softmax, divide item vectors by this power of their length."""
    history_power: float = Field(default=0, ge=0, le=1)
    """Extension: divide a history by this power of its length."""
    order_steps: int = Field(default=0, ge=0)
    """Extension: on ordered data, tell this many latest items apart, and learn what follows."""
    order_horizon: int = Field(default=1, ge=1)
    """Extension: with order_steps, how many of the items that follow count as the future."""
    item_features: bool = False
    """Extension: where items have features, add their message to the item branch."""
    feature_scale: float = Field(default=1, gt=0)
    """Extension: with item_features, multiply the features' message by this."""
    message_dropout: float = Field(default=0.3, ge=0, le=1)
    """Extension: with item_features, the share of items that a step sees by features alone."""
    fill_features: bool = False
    """Extension: with item_features, an item that has none gets the others' mean message."""
    spectral_init: float = Field(default=0, ge=0)
    """Extension: add this multiple of the graph's singular vectors to the first weights."""
    popularity_power: Annotated[float, Field(ge=-1, le=1)] | Auto = 0.0
    """Extension: multiply the denoiser's scores by this power of the item's degree, or auto."""
    filter_weight: Annotated[float, Field(ge=0, le=1)] | Auto = 0.0
    """Extension: the share of the score that comes from a graph filter, or auto."""
    filter_power: Annotated[float, Field(ge=0, le=1)] | Auto = 0.3
    """Extension: the power of the item degrees around that filter, or auto."""
    neighbor_weight: Annotated[float, Field(ge=0, le=1)] | Auto = 0.0
    """Extension: the share of the score that comes from each item's five nearest, or auto."""

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if self.energy_weight == 0 and (self.entropy == "none" or self.temperature == 0):
            raise ValueError("energy_weight=0 with no entropy term leaves nothing to minimise")
        return self

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A blend's weight asks for the fixed blend. The paper protocol has no validation."""
        blend = given.keys() & {"filter_weight", "filter_power", "neighbor_weight"}
        return {"ranker": False} if blend or given.get("protocol") == "paper" else {}

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """An epoch has about 15 steps at any size, so its cost grows in step with the data."""
        values = ANY_DATA | {
            "batch_size": min(max(size.users // 15, 128), 32_768),
        }
        if size.users + size.items >= _LEAST_LARGE_NODES:
            values |= FOR_LARGE_DATA
        if size.cold_start:
            return values | FOR_HIDDEN_ITEMS
        if not size.ordered:
            return values
        prefixes = min(size.pairs, 10 * size.users)
        batch_size = min(max(prefixes // 80, 128), 32_768)
        return (
            values | IN_ORDER | {"batch_size": batch_size, "order_horizon": 10 if size.timed else 1}
        )


INFO = ModelInfo(
    name="tvdiff",
    title="TV-Diff",
    paper="Chen et al., Towards A Tri-View Diffusion Framework for Recommendation, KDD 2026",
    settings=TVDiffSettings,
    serves_baskets=True,
    presets=PRESETS,
    preset_titles={"default": "TV-Diff+"},
    search_space={
        "learning_rate": {"low": 3e-4, "high": 1e-2, "log": True},
        "hidden": [128, 256, 512, 1000],
        "dropout": {"low": 0.1, "high": 0.8},
        "entropy": ["bce", "bpr", "nll"],
        "temperature": {"low": 0.1, "high": 15.0, "log": True},
        "gamma": {"low": 1e-2, "high": 1.0, "log": True},
        "noise_scale": {"low": 1e-5, "high": 0.1, "log": True},
    },
    search_space_when={
        "entropy=softmax": {
            "learning_rate": {"low": 3e-4, "high": 1e-2, "log": True},
            "hidden": [128, 256, 512, 1000],
            "dropout": {"low": 0.1, "high": 0.8},
            "softmax_scale": {"low": 4.0, "high": 20.0, "log": True},
            "item_norm_power": {"low": 0.3, "high": 1.0},
            "history_power": {"low": 0.0, "high": 1.0},
        },
    },
)
