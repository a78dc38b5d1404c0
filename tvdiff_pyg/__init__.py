"""TV-Diff, a diffusion recommender, on PyTorch Geometric."""

import warnings
from typing import TYPE_CHECKING, Any

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.version import __version__

if TYPE_CHECKING:
    from tvdiff_pyg.serving import Recommender

__all__ = ["Recommender", "TVDiffError", "__version__"]

# PyG calls it as it is imported, which no user can do anything about.
warnings.filterwarnings("ignore", r"`torch\.jit\.script` is (deprecated|not supported)")


def __getattr__(name: str) -> Any:
    # Lazy, so that --help and the dashboard never wait for torch.
    if name == "Recommender":
        from tvdiff_pyg.serving import Recommender

        return Recommender
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
