"""Top-K lists, ranking metrics, energy and entropy."""

from tvdiff_pyg.evaluation.metrics import evaluate, register_metric

__all__ = ["evaluate", "register_metric"]
