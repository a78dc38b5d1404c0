"""``tvdiff-pyg recommend``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Allow, AllowItems, Deny, DenyItems, Length, Service, with_service
from tvdiff_pyg.errors import SettingsError


class Unknown(StrEnum):
    error = "error"
    skip = "skip"
    popularity = "popularity"


@with_service
def recommend(
    run: Run,
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="A user. Repeats.")] = None,
    users: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Users, one on each line.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user.")] = False,
    item: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="An item in a new user's basket. Repeats."),
    ] = None,
    k: Length = 10,
    unknown: Annotated[
        Unknown, typer.Option(help="What an unknown user gets, or a basket with no trained item.")
    ] = Unknown.error,
    include_seen: Annotated[
        bool,
        typer.Option("--include-seen", help="List seen items too.", rich_help_panel="Filters"),
    ] = False,
    allow: Allow = None,
    allow_items: AllowItems = None,
    deny: Deny = None,
    deny_items: DenyItems = None,
    *,
    service: Service,
) -> None:
    """List the best items for some users, for all, or for a new user's basket."""
    if sum(map(bool, (user or users, everyone, item))) != 1:
        raise SettingsError(
            "Say whom to recommend to, in one way: --user ID or --users FILE, --all, or --item ID "
            "for a new user's basket."
        )
    model = service.open(run)
    rules: dict[str, Any] = {
        "allow": service.items(allow_items, allow),
        "deny": service.items(deny_items, deny),
        "include_seen": include_seen,
        "unknown": unknown.value,
    }
    columns = ["user", "rank", "item", "score", *["source"] * (unknown is Unknown.popularity)]
    if item:
        service.write(model.recommend_basket(item, k, **rules), columns)
    else:
        service.write(model.stream(service.users(user, users), k, **rules), columns)
