"""One HTML page about a run, for someone who runs the shop and not the model."""

from tvdiff_pyg.report.page import write_report

__all__ = ["write_report"]
