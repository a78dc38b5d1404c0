"""``tvdiff-pyg similar``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import (
    Allow,
    AllowItems,
    Deny,
    DenyItems,
    Length,
    MaxPer,
    Service,
    Where,
    column_rules,
    with_service,
)
from tvdiff_pyg.errors import SettingsError


@with_service
def similar(
    run: Run,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="The item to compare with.")
    ] = None,
    every_item: Annotated[bool, typer.Option("--all", help="A list for every item.")] = False,
    k: Length = 10,
    allow: Allow = None,
    allow_items: AllowItems = None,
    deny: Deny = None,
    deny_items: DenyItems = None,
    where: Where = None,
    max_per: MaxPer = None,
    *,
    service: Service,
) -> None:
    """List the items that are most like this one, or like each."""
    if every_item == (item is not None):
        raise SettingsError("Say what to compare with, in one way: --item ID, or --all.")
    rules = column_rules(where, max_per)
    model = service.open(run)
    rules |= {
        "allow": service.items(allow_items, allow),
        "deny": service.items(deny_items, deny),
    }
    columns = ["rank", "item", "score"]
    if item is None:
        service.write(model.similar_all(k, **rules), ["similar_to", *columns])
    else:
        service.write(model.similar(item, k, **rules), columns)
