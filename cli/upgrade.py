"""``tvdiff-pyg upgrade``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Run


def upgrade(
    run: Run, out: Annotated[Path, typer.Option(help="The new run's folder.", show_default=False)]
) -> None:
    """Copy a run of an older format, with the index that lets it open at once."""
    from tvdiff_pyg.training.upgrading import upgrade as upgrade_run

    note(f"Run folder: {upgrade_run(run, out).path}")
