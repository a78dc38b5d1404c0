"""``tvdiff-pyg split``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.cli import console
from tvdiff_pyg.cli.options import Data, Json
from tvdiff_pyg.cli.reading import with_reading_options
from tvdiff_pyg.cli.serving import warnings_as_notes
from tvdiff_pyg.text import counted, plain


@with_reading_options
def split(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the three files go.")],
    escape_formulas: Annotated[
        bool, typer.Option(help="Put ' before an id that a spreadsheet would compute.")
    ] = True,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write DATA's training, validation and test pairs, for another library to use."""
    from tvdiff_pyg.experiments.export import export_split

    with warnings_as_notes():
        written = export_split(data, reading, out.expanduser(), escape_formulas)
    for remark in written["notes"]:
        console.note(remark)
    if as_json:
        console.print_json(written)
        return
    for part, rows in written["rows"].items():
        console.out.print(plain(f"{out / part}.csv: {counted(rows, 'row')}"), soft_wrap=True)
