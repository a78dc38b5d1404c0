"""``tvdiff-pyg evaluate``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device, Json, Run
from tvdiff_pyg.cli.results import show_lists, show_result
from tvdiff_pyg.runs import RunFolder


def evaluate(
    run: Run,
    cutoffs: Annotated[
        list[int] | None,
        typer.Option("-k", min=1, help="A list length to measure besides 10 and 20. Repeats."),
    ] = None,
    lists: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Lists made elsewhere: user, item, and rank or score."),
    ] = None,
    trec: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write the lists and test pairs as TREC files."),
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Measure a run, or lists from elsewhere, on its test pairs, beside the baselines."""
    from tvdiff_pyg.storage.judging import evaluate_run

    folder = RunFolder(run)
    result = evaluate_run(run, cutoffs or (), device or "auto", lists, trec, note)
    if lists:
        show_lists(folder, result, as_json)
        return
    if folder.result() is None:
        note("This run is unfinished: these are its best weights so far.")
    show_result(folder, result, as_json)
