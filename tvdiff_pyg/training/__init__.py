"""One trainer for every model."""

from tvdiff_pyg.training.session import resume, train
from tvdiff_pyg.training.updating.forgetting import forget
from tvdiff_pyg.training.updating.session import update

__all__ = ["forget", "resume", "train", "update"]
