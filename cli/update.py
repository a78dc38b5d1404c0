"""``tvdiff-pyg update``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.cli.options import Json, Run
from tvdiff_pyg.cli.progress import showing_progress
from tvdiff_pyg.cli.reading import with_reading_options
from tvdiff_pyg.cli.results import show_result
from tvdiff_pyg.settings.data import UPDATE_SETTINGS


@partial(with_reading_options, names=UPDATE_SETTINGS)
def update(
    run: Run,
    file: Annotated[
        str | None,
        typer.Argument(help="Newer rows. Those seen before change nothing. Optional with --items."),
    ] = None,
    *,
    out: Annotated[Path, typer.Option(metavar="NEW", help="The new run's folder.")],
    epochs: Annotated[
        int | None,
        typer.Option(help="Epochs from the old weights. By default a share of the first run's."),
    ] = None,
    device: Annotated[str | None, typer.Option(help="By default that of the old run.")] = None,
    overlap: Annotated[
        bool | None,
        typer.Option(
            "--overlap/--no-overlap",
            help="In a run with no times: whether a row that equals an old one is that one, or a "
            "repeat purchase.",
        ),
    ] = None,
    as_json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Write a new run that has also learnt FILE's rows.

    RUN does not change. FILE is read as RUN's data was, unless a flag says otherwise.
    """
    from tvdiff_pyg import training

    settings = reading | {"epochs": epochs, "device": device, "overlap": overlap}
    with showing_progress(after_a_stop="Give the same command again.") as show:
        folder = training.update(run, file, out, settings, show)
    show_result(folder, folder.finished_result(), as_json)
