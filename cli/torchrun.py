"""Commands that ``torchrun`` may start in several processes."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer


def under_torchrun() -> bool:
    """Whether torchrun started this process as one of several. It loads no torch to tell."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def data_parallel(command: Callable[..., None]) -> Callable[..., None]:
    """Under torchrun, rank 0 runs the command, and the other ranks share its training."""

    @wraps(command)
    def run(**options: Any) -> None:
        if not under_torchrun():
            command(**options)
            return
        from tvdiff_pyg.training.parallel.launch import run_data_parallel

        if not run_data_parallel(lambda: command(**options)):
            raise typer.Exit(1)

    return run
