"""``tvdiff-pyg trim``."""

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.runs import RunFolder


def trim(run: Run) -> None:
    """Delete a finished run's optimiser state, which only `resume --epochs` needs."""
    freed = RunFolder(run).trim()
    note(f"Freed {freed / 1e6:,.1f} MB." if freed else "This run holds no optimiser state.")
