"""``tvdiff-pyg explain``."""

from typing import Annotated

import typer

from tvdiff_pyg.cli.console import note
from tvdiff_pyg.cli.options import Run
from tvdiff_pyg.cli.serving import Length, Service, with_service
from tvdiff_pyg.serving.explain import explained, leave_one_out, signal_effects
from tvdiff_pyg.text import plain


@with_service
def explain(
    run: Run,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Whose list it is.")] = None,
    cart: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An item of the cart. Repeats.")
    ] = None,
    item: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The item to explain. By default the list's first."),
    ] = None,
    k: Length = 10,
    signals: Annotated[
        bool, typer.Option("--signals", help="Give rows for the ranker's signals, not for items.")
    ] = False,
    *,
    service: Service,
) -> None:
    """Show which signals, and which of a user's or a cart's items, caused a recommendation."""
    served = service.open(run)
    query = explained(served, user, cart or None)
    if signals:
        columns = ["recommended", "rank", "signal", "effect"]
        service.write(signal_effects(served, query, item)[:k], columns, titled=False)
        return
    reasons = leave_one_out(served, query, item, k)
    item = reasons[0].recommended
    name = plain(served.titles[served.items.rows[item]] or item)
    if served.model.has_ranker and (effects := signal_effects(served, query, item)):
        lines = (f"{row.effect:+8.3f}  {row.signal}" for row in effects)
        note("\n".join([f"What each signal adds to the score of {name}:", *lines]))
    whose = "cart" if query.cart.items else "user"
    note(f"How far the score of {name} falls without each of the {whose}'s items:")
    service.write(reasons, ["recommended", "rank", "item", "effect"])
