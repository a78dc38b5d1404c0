"""SASRec's settings, presets and search space."""

from typing import Any, Self

from pydantic import Field, model_validator

from tvdiff_pyg.settings.base import DataSize, GradientSettings
from tvdiff_pyg.settings.info import ModelInfo


class SASRecSettings(GradientSettings):
    """The network's defaults are those published for Amazon's sequences with a sampled softmax."""

    batch_size: int = Field(default=128, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=64, ge=1)
    """The width of the items' vectors and of every layer."""
    layers: int = Field(default=1, ge=1)
    """Blocks of self-attention."""
    heads: int = Field(default=1, ge=1)
    """Attention heads, which share the width."""
    length: int = Field(default=50, ge=1)
    """How many of a user's latest items are read."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """The share that is dropped of the inputs, the attention and the feed-forward layers."""
    negatives: int = Field(default=256, ge=1)
    """Uniform negatives in the softmax of each next item."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """Few users get a smaller batch, so that an epoch is more than a step or two."""
        return {"batch_size": min(max(size.users // 15, 16), 128)}

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(f"hidden={self.hidden} is not a multiple of heads={self.heads}")
        return self


INFO = ModelInfo(
    name="sasrec",
    title="SASRec (sampled softmax)",
    paper="Kang and McAuley, Self-Attentive Sequential Recommendation, ICDM 2018",
    settings=SASRecSettings,
    serves_baskets=True,
    needs="order",
    search_space={
        "learning_rate": {"low": 3e-4, "high": 5e-3, "log": True},
        "hidden": [64, 128, 256],
        "layers": {"low": 1, "high": 2},
        "heads": [1, 2, 4],
        "dropout": {"low": 0.1, "high": 0.6},
        "negatives": [64, 256, 1024],
    },
)
