"""The settings that the embedding models share."""

from typing import Any

from pydantic import Field

from tvdiff_pyg.settings.base import DataSize, DiffusionSettings, GradientSettings

_LEAST_STEPS_IN_EPOCH = 32
_LEAST_BATCH = 64
_SMALL_DATA_PAIRS = 50_000


class EmbeddingSettings(GradientSettings):
    """A vector for each user and each item, trained on batches of pairs."""

    hidden: int = Field(default=64, ge=1)
    """The embeddings' width."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        batch_size = max(size.pairs // _LEAST_STEPS_IN_EPOCH, _LEAST_BATCH)
        values = {"batch_size": min(batch_size, cls.model_fields["batch_size"].default)}
        return values | (cls._for_small_data() if size.pairs < _SMALL_DATA_PAIRS else {})

    @classmethod
    def _for_small_data(cls) -> dict[str, Any]:
        return {"learning_rate": 5e-3, "patience": 20}


class BPRSettings(EmbeddingSettings):
    """The BPR loss, with a penalty on the embeddings."""

    penalty: float = Field(default=1e-4, ge=0)
    """The weight of the penalty on a batch's embeddings."""


class PropagationSettings(BPRSettings):
    """Embeddings that are smoothed over the graph."""

    layers: int = Field(default=3, ge=0)
    """Rounds of propagation. At 0 the model is matrix factorisation."""


class TwoStageSettings(EmbeddingSettings, DiffusionSettings):
    """A backbone, and then two denoisers on its frozen embeddings."""

    backbone_learning_rate: float | None = Field(default=None, gt=0)
    """The first stage's step size. Unset, learning_rate."""
    backbone_batch_size: int | None = Field(default=None, ge=1)
    """Rows in a step of the first stage. Unset, batch_size."""
    steps: int = Field(default=30, ge=1)
    """Diffusion steps, T."""
    extra_steps: int = Field(default=7, ge=0)
    """Reverse steps taken above T when scoring."""
    noise_scale: float = Field(default=1e-4, ge=0)
    """Scales the noise. At 0 there is none."""
    beta_min: float = Field(default=1e-4, ge=0)
    """The lower bound of the noise, before scaling."""
    outer_width: int = Field(default=1000, ge=1)
    """The width of a denoiser's first and third hidden layers."""
    inner_width: int = Field(default=200, ge=1)
    """The width of a denoiser's second hidden layer."""
    time_dim: int = Field(default=10, ge=2, multiple_of=2)
    """The width of the time code."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a noised embedding that is hidden from its denoiser in training."""
    reconstruction_weight: float = Field(default=0.3, ge=0, le=1)
    """The reconstruction term's share of the second stage's loss. Ranking has the rest."""

    @classmethod
    def _for_small_data(cls) -> dict[str, Any]:
        return {"outer_width": 256, "inner_width": 64, "patience": 20}
