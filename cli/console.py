"""Results go to stdout and notes to stderr. Neither reads users' text as markup."""

import io
import json
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tvdiff_pyg.text import plain

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def escape_what_cannot_be_encoded() -> None:
    """Print a character that stdout's encoding lacks as an escape, as Python does on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def print_json(content: Any) -> None:
    out.out(json.dumps(content))


def note(message: str, style: str | None = None) -> None:
    """Tell the user something, in lines that are never folded, so that paths can be copied."""
    err.print("\n".join(map(plain, message.split("\n"))), style=style, soft_wrap=True)


def simple_table(*columns: str, numeric: tuple[str, ...] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in (*columns, *numeric):
        table.add_column(column, justify="right" if column in numeric else "left", overflow="fold")
    return table
