"""``tvdiff-pyg recommend``."""

from pathlib import Path
from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import (
    ItemColumn,
    Length,
    Service,
    Unknown,
    UserColumn,
    flag,
    with_service,
)
from tvdiff_pyg.cli.torchrun import dividing_users
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.request import Request, UserRules


@dividing_users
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
            help="An item in the cart of a visitor, or of the one --user. Repeats, latest last.",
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
    allow_pairs: Annotated[
        Path | None,
        flag("Rules", "Limit each user in this table to their items in it.", metavar="FILE"),
    ] = None,
    deny_pairs: Annotated[
        Path | None,
        flag("Rules", "Never list this table's items to their users.", metavar="FILE"),
    ] = None,
    user_col: UserColumn = None,
    item_col: ItemColumn = None,
    *,
    rules: UserRules,
    service: Service,
) -> None:
    """List the best items for some users, for all, or for a cart."""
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
    service.open(run)
    request = Request(
        users=service.users(user, users),
        items=item or None,
        weights=weight or None,
        every=everyone,
        k=k,
        rules=rules,
        unknown=unknown.value,
        allow_pairs=service.pairs(allow_pairs, user_col, item_col) if allow_pairs else None,
        deny_pairs=service.pairs(deny_pairs, user_col, item_col) if deny_pairs else None,
    )
    service.answer(request, ["user", "rank", "item", "score", *["source"] * unknown.falls_back])
