"""Networks that reconstruct a user's whole history: autoencoders and diffusion models."""

from tvdiff_pyg.models.lazy import lazy_exports

__all__, __getattr__ = lazy_exports(__name__)
