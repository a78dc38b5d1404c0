"""``tvdiff-pyg forget``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.progress import showing_progress
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.runs import RunFolder


def forget(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="NEW", help="The new run's folder.")],
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A user to forget. It may be repeated.")
    ] = None,
    users: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file with one user's id on each line.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="That file's encoding.")] = "utf-8",
    device: Annotated[str | None, typer.Option(help="By default that of the old run.")] = None,
) -> None:
    """Write a new run without some users' ids, rows and weights.

    RUN does not change, so delete it afterwards.
    """
    if not (user or users):
        raise SettingsError("Say whom to forget, with --user or --users.")
    from tvdiff_pyg import training
    from tvdiff_pyg.datasets.files.id_lists import read_users

    listed = read_users(users, RunFolder(run).ids().users, encoding) if users else []
    with showing_progress(after_a_stop="Give the same command again.", doing="Writing") as show:
        training.forget(run, [*(user or []), *listed], out, device, show)
    note(f"Wrote {out}. {run} and the runs before it still hold these users: delete them.")
