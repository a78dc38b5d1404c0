"""Settings of the networks on user rows. The defaults are those of each model's authors."""

import math
from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.settings.base import DataSize, GradientSettings, ModelInfo
from tvdiff_pyg.settings.filters import rank_for_size
from tvdiff_pyg.settings.tvdiff import DiffusionSettings

Optimizer = Literal["adam", "adamax", "adagrad"]

_ANNEAL_EPOCHS = 200


class RowSettings(GradientSettings):
    """A network that is trained on batches of users."""

    optimizer: Optimizer = "adam"
    """adam, adamax or adagrad."""
    weight_decay: float = Field(default=0, ge=0)
    """An L2 penalty on all weights."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """Few users get a smaller batch, so that an epoch is more than a step or two."""
        most = cls.model_fields["batch_size"].default
        return {"batch_size": min(max(size.users // 15, 32), most)}


class CDAESettings(RowSettings):
    """The paper trains one user a step and tunes the rest, so the step's settings are ours."""

    optimizer: Optimizer = "adagrad"
    """adam, adamax or adagrad."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The optimiser's step size."""
    batch_size: int = Field(default=256, ge=1)
    """Users in a training step."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """An L2 penalty on all weights, beside a loss that is summed over a user's items."""
    hidden: int = Field(default=50, ge=1)
    """The hidden layer's width."""
    activation: Literal["sigmoid", "identity", "relu"] = "sigmoid"
    """The hidden layer's activation."""
    dropout: float = Field(default=0.4, ge=0, lt=1)
    """q: the share of a history that is hidden in training."""
    targets: Literal["sampled", "all"] = "sampled"
    """Whether the loss covers a user's items and sampled negatives, or every item."""
    negatives: int = Field(default=5, ge=1)
    """Sampled negatives for each of a user's items."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """The loss is a mean over users, so with many of them a fixed penalty would drown it."""
        most = cls.model_fields["weight_decay"].default
        return super().for_size(size) | {"weight_decay": min(2 / max(size.users, 1), most)}


class MultiVAESettings(RowSettings):
    """The defaults are the authors' for MovieLens-20M."""

    batch_size: int = Field(default=500, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=600, ge=1)
    """The width of the encoder's and the decoder's hidden layer."""
    latent: int = Field(default=200, ge=1)
    """The width of the latent code."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a history that is hidden in training."""
    kl_weight: float = Field(default=0.2, ge=0)
    """β: the most weight that the KL term gets."""
    anneal_steps: int = Field(default=200_000, ge=1)
    """The KL term's weight rises by 1/anneal_steps a step, up to kl_weight."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """The ramp is set in epochs, as few users would never reach the end of the authors'."""
        values = super().for_size(size)
        steps = max(math.ceil(size.users / values["batch_size"]), 1)
        return values | {"anneal_steps": _ANNEAL_EPOCHS * steps}


class CODIGEMSettings(RowSettings):
    """The number of diffusion steps is not a setting, because it cannot change a score."""

    optimizer: Optimizer = "adamax"
    """adam, adamax or adagrad."""
    batch_size: int = Field(default=200, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=200, ge=1)
    """The width of the decoder's hidden layers."""
    layers: int = Field(default=5, ge=1)
    """The decoder's hidden layers."""
    beta: float = Field(default=1e-4, ge=0, lt=1)
    """The variance of a noising step."""


class DiffRecSettings(RowSettings, DiffusionSettings):
    """The defaults are the authors' for Yelp."""

    learning_rate: float = Field(default=1e-5, gt=0)
    """The optimiser's step size."""
    batch_size: int = Field(default=400, ge=1)
    """Users in a training step."""
    steps: int = Field(default=5, ge=1)
    """Diffusion steps, T."""
    noise_scale: float = Field(default=0.01, ge=0)
    """Scales the noise. At 0 there is none, and every step has the same weight in the loss."""
    hidden: int = Field(default=1000, ge=1)
    """The denoiser's width."""
    time_dim: int = Field(default=10, ge=2, multiple_of=2)
    """The width of the time code."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a noised history that is hidden in training."""


class GiffCFSettings(RowSettings):
    """The defaults are the authors' for Yelp."""

    batch_size: int = Field(default=100, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=200, ge=1)
    """The width of the item table."""
    steps: int = Field(default=3, ge=1)
    """Diffusion steps, T."""
    smoothing: float = Field(default=1.5, ge=0)
    """α: how far the last step moves a history towards its smoothed form."""
    rank: int = Field(default=200, ge=1)
    """The singular vectors that the smoother's low-pass term keeps."""
    low_pass_weight: float = Field(default=0.2, ge=0)
    """ω: the weight of the low-pass term in the smoother."""
    refinement: float = Field(default=0.5, ge=0, le=1)
    """ρ: the share of what a prediction leaves unexplained that a reverse step keeps."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a history that is hidden from the condition in training."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        rank = rank_for_size(size, cls.model_fields["rank"].default)
        return super().for_size(size) | {"rank": rank}


MODELS: tuple[ModelInfo, ...] = (
    ModelInfo(
        name="cdae",
        title="CDAE",
        paper="Wu et al., Collaborative Denoising Auto-Encoders for Top-N Recommender Systems, "
        "WSDM 2016",
        settings=CDAESettings,
        serves_baskets=True,
    ),
    ModelInfo(
        name="multivae",
        title="MultiVAE",
        paper="Liang et al., Variational Autoencoders for Collaborative Filtering, WWW 2018",
        settings=MultiVAESettings,
        serves_baskets=True,
    ),
    ModelInfo(
        name="codigem",
        title="CODIGEM",
        paper="Walker et al., Recommendation via Collaborative Diffusion Generative Model, "
        "KSEM 2022",
        settings=CODIGEMSettings,
        serves_baskets=True,
    ),
    ModelInfo(
        name="diffrec",
        title="DiffRec",
        paper="Wang et al., Diffusion Recommender Model, SIGIR 2023",
        settings=DiffRecSettings,
        serves_baskets=True,
    ),
    ModelInfo(
        name="giffcf",
        title="GiffCF",
        paper="Zhu et al., Graph Signal Diffusion Model for Collaborative Filtering, SIGIR 2024",
        settings=GiffCFSettings,
        serves_baskets=True,
    ),
)
