"""The settings that the spectral filters share."""

from typing import Any

from pydantic import Field

from tvdiff_pyg.settings.base import DataSize, ModelSettings


def rank_for_size(size: DataSize, most: int) -> int:
    """A rank that is still low: near the graph's own, a low-pass filter passes everything."""
    fewer, more = sorted((size.users, size.items))
    return max(min(fewer // 8, more // 40, most), 2)


class SpectralSettings(ModelSettings):
    """A graph filter with an ideal low-pass term."""

    rank: int = Field(default=256, ge=1)
    """The singular vectors that the low-pass term keeps."""
    low_pass_weight: float = Field(default=0.3, ge=0)
    """The weight of the low-pass term. At 0 no SVD is computed."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        return {"rank": rank_for_size(size, cls.model_fields["rank"].default)}
