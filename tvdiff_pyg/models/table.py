"""Every model's class, by its name."""

import tvdiff_pyg.models.builtin  # noqa: F401  Importing a model registers it.
from tvdiff_pyg.models.registry import MODELS as MODELS
