"""``tvdiff-pyg together``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Length, Service, with_service
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.request import Request, Rules


@with_service
def together(
    run: Run,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The item in hand.")] = None,
    every_item: Annotated[bool, typer.Option("--all", help="A list for every item.")] = False,
    k: Length = 10,
    *,
    rules: Rules,
    service: Service,
) -> None:
    """List what is bought with this item, or with each, and in how many orders."""
    if every_item == (item is not None):
        raise SettingsError("Say which item, in one way: --item ID, or --all.")
    service.open(run)
    request = Request("together", items=item, every=every_item, k=k, rules=rules)
    service.answer(request, [*["bought_with"] * every_item, "rank", "item", "score", "orders"])
