"""Advice that several of the reader's messages share."""

from typing import Any

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option, spells_flags


class LayoutError(DataError):
    """Keeps its cause apart from its advice, which does not suit a titles file."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


class QuoteError(LayoutError):
    """Quotes do not pair up."""


def options(**values: Any) -> str:
    """Several options, ready to paste."""
    return (" " if spells_flags() else ", ").join(map(option, values, values.values()))


def random_split_flatters(times: str) -> str:
    return (
        f"Ignored {times}: a random split flatters the figure, since the model learns from the "
        f"future. To test on the latest rows, use {option('split', 'time')}."
    )


def list_layouts() -> str:
    return (
        f"If each line is a basket of items, use {option('layout', 'baskets')}; if it is a user "
        f"and all its items, use {option('layout', 'adjacency')}."
    )
