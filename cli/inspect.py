"""``tvdiff-pyg inspect``: what was read, and every dropped row by reason."""

from typing import Annotated, Any

import typer
from rich.table import Table

from tvdiff_pyg.cli.console import note, out, print_json
from tvdiff_pyg.cli.reading import with_reading_options
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import plain


@with_reading_options
def inspect(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA", help="A benchmark's name, demo, or files, folders and quoted patterns."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what `train` would read from the data, and every dropped row by reason."""
    settings = DataSettings.parse(reading)

    from tvdiff_pyg.datasets.load import load_data

    summary = load_data(data, settings, prefer_time=True).summary()
    if as_json:
        print_json(summary)
        return

    table = Table.grid(padding=(0, 2))
    table.add_column()
    table.add_column(justify="right")
    for name in ("rows", "users", "items", "interactions", "train_pairs", "test_pairs"):
        table.add_row(name.replace("_", " ").capitalize(), f"{summary[name]:,}")
    for name in (
        "orders",
        "guest_orders",
        "items_with_features",
        "new_items",
        "tokens",
        "vector_width",
    ):
        if name in summary:
            table.add_row(name.replace("_", " ").capitalize(), f"{summary[name]:,}")
    for reason, rows in summary["dropped"].items():
        table.add_row(f"Dropped: {reason}", f"{rows:,}")
    out.print(table)
    for kind in ("users", "items"):
        out.print(plain(f"First {kind}: {', '.join(summary[f'first_{kind}'])}"))
    for remark in summary["notes"]:
        note(remark)
