"""Top-K lists, ranking metrics, energy and entropy."""

from tvdiff_pyg.evaluation.metrics import evaluate

__all__ = ["evaluate"]
