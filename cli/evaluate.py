"""``tvdiff-pyg evaluate``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Device, Json, Run
from tvdiff_pyg.cli.results import show_result
from tvdiff_pyg.runs import RunFolder


def evaluate(
    run: Run,
    cutoffs: Annotated[
        list[int] | None,
        typer.Option("-k", min=1, help="A list length to measure besides 10 and 20. Repeats."),
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Measure a run on its test pairs, beside the popularity baseline."""
    from tvdiff_pyg.storage.trained import evaluate_run

    folder = RunFolder(run)
    result = evaluate_run(run, cutoffs or (), device or "auto")
    if folder.result() is None:
        note("This run is unfinished: these are its best weights so far.")
    show_result(folder, result, as_json)
