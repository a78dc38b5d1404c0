"""The terminal dashboard. It never loads torch: training and lookups are child processes."""

import gc
import os
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.tui.app import Dashboard
from tvdiff_pyg.tui.state.form import check_request
from tvdiff_pyg.tui.state.outside_models import add_outside_models
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.state.train_process import TrainRequest

DEFAULT_ROOT = Path("runs")


def watch(path: Path = DEFAULT_ROOT, light: bool = False) -> None:
    """Open the dashboard on a run, or on a folder of runs."""
    if path.is_file():
        raise RunError(f"{path} is a file. Give a run folder, or a folder of runs.")
    _require_terminal()
    _open(Dashboard(RunList(path), light=light))


def train_in_dashboard(source: str, values: dict[str, Any], out: Path | None) -> None:
    """Start a run in a process of its own, and open the dashboard on it."""
    request = TrainRequest(source, values)
    add_outside_models()
    check_request(request)
    if out and RunFolder(out).exists():
        raise RunError(f"{out} already holds a run. Resume it, or give another {option('out')}.")
    _require_terminal()
    run_list = RunList(out or DEFAULT_ROOT)
    _open(Dashboard(run_list, run_list.start(request, out)))


def _require_terminal() -> None:
    if not os.isatty(0):
        raise SettingsError("The dashboard needs a terminal. Over SSH, connect with `ssh -t`.")


def _open(dashboard: Dashboard) -> None:
    # A long log is many small objects that are all kept, so frequent collections only cost time.
    gc.set_threshold(100_000)
    dashboard.run()
