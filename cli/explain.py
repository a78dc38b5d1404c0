"""``tvdiff-pyg explain``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note, plain
from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Length, Service, with_service


@with_service
def explain(
    run: Run,
    user: Annotated[str, typer.Option(metavar="ID", help="Whose history to look at.")],
    item: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The item to explain. By default the user's first."),
    ] = None,
    k: Length = 10,
    *,
    service: Service,
) -> None:
    """Show which of a user's items caused a recommendation, by leaving each out in turn."""
    model = service.open(run)
    reasons = model.explain(user, item, k)
    item = reasons[0].recommended
    name = plain(model.titles.get(item, item))
    note(f"How far the score of {name} falls without each of the user's items:")
    service.write(reasons, ["recommended", "rank", "item", "effect"])
