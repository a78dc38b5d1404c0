"""``tvdiff-pyg plot``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.console import out as console
from tvdiff_pyg.cli.options import Device
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.text import plain


def plot(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Run folders, or a folder of them, to overlay."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="By default RUN/plots, or plots/ for several."),
    ] = None,
    file_format: Annotated[
        Literal["png", "svg", "pdf"], typer.Option("--format", help="The kind of file.")
    ] = "png",
    k: Annotated[int, typer.Option("-k", help="The cutoff of Recall and NDCG: 10 or 20.")] = 20,
    device: Device = None,
) -> None:
    """Draw runs' curves, and each user's original against reconstructed energy and entropy."""
    require_extra("matplotlib", "plot")
    from tvdiff_pyg.experiments.plots.curves import plot_runs

    folder = out or (runs[0] if len(runs) == 1 else Path()) / "plots"
    for path in plot_runs(runs, folder, file_format, k, device or "auto", note):
        console.print(plain(str(path)), soft_wrap=True)
