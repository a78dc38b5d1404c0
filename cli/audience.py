"""``tvdiff-pyg audience``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Length, Service, with_service
from tvdiff_pyg.serving.audience import best_users


@with_service
def audience(
    run: Run,
    item: Annotated[list[str], typer.Option(metavar="ID", help="The item to offer. Repeats.")],
    k: Length = 10,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="List users who have it too.")
    ] = False,
    exclude_seen: Annotated[
        bool,
        typer.Option(
            "--exclude-seen", help="Leave them out, even in a run trained with --repeats."
        ),
    ] = False,
    *,
    service: Service,
) -> None:
    """List the users who are likeliest to have an item soon."""
    seen = {"include_seen": include_seen, "exclude_seen": exclude_seen}
    users = best_users(service.open(run), item, k, **seen)
    service.write(users, ["item", "rank", "user", "score"])
