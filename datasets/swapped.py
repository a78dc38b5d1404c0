"""Noticing that a later file has its users where the items should be."""

from collections.abc import Mapping
from math import log

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import listed

_ROWS_OF_A_NEW_ID = 1e-3
_DECISIVE = log(100)


def require_unswapped(
    old: tuple[Mapping[str, int], Mapping[str, int]],
    new: tuple[list[str], list[str]],
    name: str,
    is_named: bool,
) -> None:
    """Refuse ids that fit the run's other side better than their own.

    Numbered users and items share ids by chance, so there both columns must tell clearly, and
    naming both overrules the doubt.

    Args:
        old: How many rows each of the run's users has, and each of its items.
        new: The file's users and items.
        name: The file's.
        is_named: Whether flags named both of its columns.
    """
    (users, items), (new_users, new_items) = old, new
    odds = _log_odds(new_users, items, users), _log_odds(new_items, users, items)
    may_coincide = not users.keys().isdisjoint(items) or all(map(str.isdecimal, [*users, *items]))
    if min(odds) > _DECISIVE and not is_named if may_coincide else min(odds) >= 0 < max(odds):
        raise DataError(
            f"The users and the items of {name} seem to be swapped: its users, such as "
            f"{listed(new_users, 3)}, look like the run's items, and its items are "
            f"{listed(new_items, 3)}. Name the right columns with {option('user_col')} and "
            f"{option('item_col')}."
        )


def _log_odds(ids: list[str], first: Mapping[str, int], second: Mapping[str, int]) -> float:
    """How much likelier it is that these ids were drawn from the first's rows than the second's."""
    return sum(
        log((first.get(id_, 0) + _ROWS_OF_A_NEW_ID) / (second.get(id_, 0) + _ROWS_OF_A_NEW_ID))
        for id_ in ids
    )
