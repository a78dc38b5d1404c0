"""The settings that the networks on user rows share."""

from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.settings.base import DataSize, GradientSettings

Optimizer = Literal["adam", "adamax", "adagrad"]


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
