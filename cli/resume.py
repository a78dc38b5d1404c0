"""``tvdiff-pyg resume``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Compile, Device, Json, Precision, Run
from tvdiff_pyg.cli.progress import showing_progress
from tvdiff_pyg.cli.results import show_result
from tvdiff_pyg.cli.torchrun import data_parallel
from tvdiff_pyg.runs import RunFolder


@data_parallel
def resume(
    run: Run,
    epochs: Annotated[
        int | None,
        typer.Option(help="A new cap. Reopens a run that hit the old one, and discards its refit."),
    ] = None,
    device: Device = None,
    matmul_precision: Precision = None,
    compile: Compile = None,
    as_json: Json = False,
) -> None:
    """Continue a stopped run from its last checkpoint."""
    from tvdiff_pyg import training

    was_finished = RunFolder(run).result_file.exists()
    with showing_progress() as show:
        folder = training.resume(
            run, epochs, device, show, matmul_precision=matmul_precision, compile=compile
        )
    if was_finished and epochs is None and not folder.finished_result().update:
        note("This run has already finished. To train it further, give --epochs.")
    show_result(folder, folder.finished_result(), as_json)
