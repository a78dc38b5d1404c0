"""``tvdiff-pyg recommend``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import (
    Allow,
    AllowItems,
    Deny,
    DenyItems,
    ItemColumn,
    Length,
    MaxPer,
    Service,
    Unknown,
    UserColumn,
    Where,
    column_rules,
    flag,
    with_service,
)
from tvdiff_pyg.errors import SettingsError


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
        typer.Option(
            metavar="ID",
            help="An item in a new user's basket, or a newest item of the one --user. Repeats, "
            "with the latest last.",
        ),
    ] = None,
    weight: Annotated[
        list[float] | None,
        typer.Option(metavar="NUMBER", help="How much an --item counts. Give one for each."),
    ] = None,
    k: Length = 10,
    unknown: Annotated[
        Unknown, typer.Option(help="What an unknown user gets, or a basket with no trained item.")
    ] = Unknown.error,
    include_seen: Annotated[
        bool, flag("Filters", "List seen items too.", "--include-seen")
    ] = False,
    exclude_seen: Annotated[
        bool,
        flag("Filters", "Leave them out, even in a run trained with --repeats.", "--exclude-seen"),
    ] = False,
    allow: Allow = None,
    allow_items: AllowItems = None,
    deny: Deny = None,
    deny_items: DenyItems = None,
    allow_pairs: Annotated[
        Path | None,
        flag("Filters", "Limit each user in this table to their items in it.", metavar="FILE"),
    ] = None,
    deny_pairs: Annotated[
        Path | None,
        flag("Filters", "Never list this table's items to their users.", metavar="FILE"),
    ] = None,
    where: Where = None,
    max_per: MaxPer = None,
    user_col: UserColumn = None,
    item_col: ItemColumn = None,
    *,
    service: Service,
) -> None:
    """List the best items for some users, for all, or for a new user's basket."""
    has_recent = item and len(user or ()) == 1 and not users
    if sum(map(bool, (user or users, everyone, item and not has_recent))) != 1:
        raise SettingsError(
            "Say whom to recommend to, in one way: --user ID or --users FILE, --all, or --item ID "
            "for a new user's basket. With one --user, --item gives their newest items."
        )
    if weight and not item:
        raise SettingsError("--weight says how much an --item counts, and there is none.")
    if item and not user and (allow_pairs or deny_pairs):
        raise SettingsError("A basket has no user to look up in pairs. Use --allow or --deny.")
    rules = column_rules(where, max_per)
    model = service.open(run)
    rules |= {
        "allow": service.items(allow_items, allow),
        "deny": service.items(deny_items, deny),
        "include_seen": include_seen,
        "exclude_seen": exclude_seen,
        "unknown": unknown.value,
    }
    for name, file in {"allow_pairs": allow_pairs, "deny_pairs": deny_pairs}.items():
        if file:
            rules[name] = service.pairs(file, user_col, item_col)
    columns = ["user", "rank", "item", "score", *["source"] * unknown.falls_back]
    if item and user:
        service.write(model.recommend(user, k, recent=item, weights=weight, **rules), columns)
    elif item:
        service.write(model.recommend_basket(item, k, weights=weight, **rules), columns)
    else:
        service.write(model.stream(service.users(user, users), k, **rules), columns)
