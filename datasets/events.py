"""How much each kind of event counts."""

import re
from collections.abc import Mapping, Sequence

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import listed

RETURN, DISLIKE = -1.0, -2.0
"""Stand in for the weights of the events that take something back."""

_USUAL = {
    "(page|product|item|detail)?view(ed|item)?|pv|detail|click(ed)?|selectitem|play(ed)?|"
    "watch(ed)?|listen(ed)?|read": 1.0,
    "liked?|fav(ou?rite)?|(addto)?wishlist|save|bookmark|share|comment|follow|rate|review": 2.0,
    "(add(ed)?(to)?)?(cart|basket)|cartadd|add": 3.0,
    "(begin)?checkout": 4.0,
    "purchased?|buy|bought|order(ed)?|transaction|sale": 5.0,
    "remove(d)?(from)?(cart|basket|wishlist)?|cartremove|impression|viewitemlist|skip": 0.0,
    "return(ed)?|refund(ed)?|cancel(l?ed)?": RETURN,
    "disliked?|hide": DISLIKE,
}


def usual_weight(kind: str) -> float | None:
    word = re.sub(r"[\W_]", "", kind.casefold())
    return next((weight for names, weight in _USUAL.items() if re.fullmatch(names, word)), None)


def event_weights(kinds: Sequence[str], given: Mapping[str, float], where: str) -> list[float]:
    """Given weights replace the usual ones that count, since their scales may differ."""
    usual = {kind: usual_weight(kind) for kind in kinds}
    known = {k: w for k, w in usual.items() if w is not None and (w <= 0 or not given)} | {**given}
    if unknown := [kind for kind in kinds if kind not in known]:
        guesses = {kind: known.get(kind, usual[kind] or 1) for kind in kinds[:30]} | {**given}
        line = ",".join(f"{kind}={weight:g}" for kind, weight in guesses.items() if weight >= 0)
        raise DataError(
            f"There is no weight for {listed(unknown)} in {where}. Say how much each event counts, "
            f"with 0 to leave its rows out, as in {option('event_weights', line)}. If these are "
            f"not events, use {option('event_col', 'none')}."
        )
    return [known[kind] for kind in kinds]
