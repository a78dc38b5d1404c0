"""Closed-form recommenders: graph filters, a linear regression and nearest neighbours."""

from tvdiff_pyg.models.lazy import lazy_exports

__all__, __getattr__ = lazy_exports(__name__)
