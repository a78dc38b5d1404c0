"""The embedding models."""

from tvdiff_pyg.models.lazy import lazy_exports

__all__, __getattr__ = lazy_exports(__name__, {"MODELS": "tvdiff_pyg.models.embedding.table"})
