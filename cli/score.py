"""``tvdiff-pyg score``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import ItemColumn, Service, Unknown, UserColumn, with_service
from tvdiff_pyg.serving.scoring import score_pairs


@with_service
def score(
    run: Run,
    pairs: Annotated[Path, typer.Option(metavar="FILE", help="A table of users and items.")],
    user_col: UserColumn = None,
    item_col: ItemColumn = None,
    unknown: Annotated[
        Unknown,
        typer.Option(help="How to score an unknown user. All but error skip an unknown item."),
    ] = Unknown.error,
    *,
    service: Service,
) -> None:
    """Score given pairs of a user and an item."""
    scored = score_pairs(service.open(run), service.pairs(pairs, user_col, item_col), unknown.value)
    service.write(scored, ["user", "item", "score", *["source"] * unknown.falls_back])
