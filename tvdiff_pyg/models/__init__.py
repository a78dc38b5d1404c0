"""Recommenders, as plain torch modules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tvdiff_pyg.settings.models import built_in_modules

if TYPE_CHECKING:
    from tvdiff_pyg.models.base import InnerProductScorer as InnerProductScorer
    from tvdiff_pyg.models.base import Model as Model
    from tvdiff_pyg.models.base import Scorer as Scorer
    from tvdiff_pyg.models.base import copy_weights as copy_weights
    from tvdiff_pyg.models.builtin import *  # noqa: F403
    from tvdiff_pyg.models.registry import MODELS as MODELS
    from tvdiff_pyg.models.registry import register_model as register_model
    from tvdiff_pyg.models.stage import Stage as Stage
    from tvdiff_pyg.models.stage import StaticLoss as StaticLoss
else:
    # A name is imported on first use, so that a model's settings load without torch.
    _INTERFACE = {
        "base": ("InnerProductScorer", "Model", "Scorer", "copy_weights"),
        "registry": ("MODELS", "register_model"),
        "stage": ("Stage", "StaticLoss"),
    }
    _MODULES = built_in_modules() | {
        name: f"{__name__}.{module}" for module, names in _INTERFACE.items() for name in names
    }
    __all__ = sorted(_MODULES.keys() - {"MODELS"})

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
