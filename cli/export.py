"""``tvdiff-pyg export``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.console import out, print_json
from tvdiff_pyg.cli.options import Device, Json, Run
from tvdiff_pyg.cli.serving import load, warnings_as_notes
from tvdiff_pyg.serving.export import export_vectors
from tvdiff_pyg.text import counted, plain


def export(
    run: Run,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--out", metavar="FOLDER", help="Where to write. By default RUN/vectors."
        ),
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Write user and item vectors with their ids, for a vector index."""
    folder = output or run / "vectors"
    with warnings_as_notes():
        about = export_vectors(load(run, device), folder.expanduser())
    if as_json:
        print_json({"folder": str(folder), **about})
    else:
        out.print(
            f"Wrote {about['users']:,} user and {counted(about['items'], 'item vector')} of "
            f"width {about['width']:,} to {plain(str(folder))}",
            soft_wrap=True,
        )
