"""``tvdiff-pyg similar``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Length, Service, with_service
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.request import Request, Rules


@with_service
def similar(
    run: Run,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="The item to compare with.")
    ] = None,
    every_item: Annotated[bool, typer.Option("--all", help="A list for every item.")] = False,
    k: Length = 10,
    *,
    rules: Rules,
    service: Service,
) -> None:
    """List the items that are most like this one, or like each."""
    if every_item == (item is not None):
        raise SettingsError("Say what to compare with, in one way: --item ID, or --all.")
    service.open(run)
    request = Request("similar", items=item, every=every_item, k=k, rules=rules)
    service.answer(request, [*["similar_to"] * every_item, "rank", "item", "score"])
