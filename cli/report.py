"""``tvdiff-pyg report``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device, Run
from tvdiff_pyg.cli.serving import load


def report(
    run: Run,
    out: Annotated[
        Path, typer.Option("--out", "--output", metavar="FILE", help="The page.")
    ] = Path("report.html"),
    titles: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Item ids and titles, such as movies.csv.")
    ] = None,
    device: Device = None,
) -> None:
    """Write one HTML page about a run, for someone who does not know what NDCG is."""
    from tvdiff_pyg.report import write_report

    served = load(run, device)
    served.use_titles(titles)
    write_report(served, out)
    note(f"Wrote {out}")
