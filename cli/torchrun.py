"""Commands that ``torchrun`` may start in several processes."""

import os
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import typer

Command = Callable[..., None]


def under_torchrun() -> bool:
    """Whether torchrun started this process as one of several. It loads no torch to tell."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def data_parallel(command: Command) -> Command:
    """Under torchrun, rank 0 runs the command, and the other ranks share its training."""

    @wraps(command)
    def run(**options: Any) -> None:
        if not under_torchrun():
            return command(**options)
        from tvdiff_pyg.training.parallel.handoff import work_for_rank_0

        advice = "Any checkpoint is intact: continue with `tvdiff-pyg resume`."
        return _run_ranks(partial(command, **options), work_for_rank_0, advice)

    return run


def dividing_users(command: Command) -> Command:
    """Under torchrun, every rank runs a command that is given ``--all``, for some of the users."""

    @wraps(command)
    def run(**options: Any) -> None:
        if not (under_torchrun() and options["everyone"]):
            return command(**options)
        own = partial(command, **options)
        return _run_ranks(own, own, "Any earlier lists are unchanged.")

    return run


def _run_ranks(main: Command, worker: Command, advice: str) -> None:
    from tvdiff_pyg.distributed.launch import run_ranks

    if not run_ranks(main, worker, advice):
        raise typer.Exit(1)
