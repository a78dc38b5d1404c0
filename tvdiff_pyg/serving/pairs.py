"""Pairs of a user and an item, in the forms that Python code holds them."""

from collections.abc import Mapping
from typing import Any

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.request import Pairs
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import as_list, as_text, is_several
from tvdiff_pyg.text import listed


def spell_pairs(run: ServedRun, pairs: Pairs) -> tuple[list[str], list[str]]:
    """The pairs' users and their items, as the run spells them."""
    users, items = _columns(pairs)
    return run.users.spell(users), run.items.spell(items)


def items_by_user(run: ServedRun, pairs: Pairs | None, where: str) -> dict[str, list[int]]:
    """The rows of each user's known items, with a warning about unknown ids."""
    if pairs is None:
        return {}
    users, items = spell_pairs(run, pairs)
    named = run.users.spell(pairs.keys()) if isinstance(pairs, Mapping) else users
    run.items.warn_of_unknown(items, where)
    if unknown := run.users.unknown(named):
        warn(f"In {where}: {run.users.describe_unknown(unknown)}")
    rows: dict[str, list[int]] = {user: [] for user in named}
    for user, item in zip(users, items, strict=True):
        if item in run.items.rows:
            rows[user].append(run.items.rows[item])
    return rows


def is_per_user(run: ServedRun, given: Any) -> bool:
    """Whether an allow or deny list is a dict of users' lists, and not one whose keys are items."""
    if not (isinstance(given, Mapping) and given and all(map(is_several, given.values()))):
        return False
    keys = list(map(as_text, given))
    return any(key in run.users.rows for key in keys) or run.items.rows.keys().isdisjoint(keys)


def _columns(pairs: Any) -> tuple[list[Any], list[Any]]:
    if hasattr(pairs, "columns"):
        return _frame_columns(pairs)
    if isinstance(pairs, Mapping):
        pairs = [(user, item) for user, items in pairs.items() for item in as_list(items)]
    elif hasattr(pairs, "tolist"):
        pairs = pairs.tolist()
    users, items = [], []
    for pair in pairs if is_several(pairs) else [pairs]:
        if not is_several(pair) or len(pair) != 2:
            raise SettingsError(
                f"A pair is (user, item); got {pair!r:.80}. Pass a list of pairs, a DataFrame, or "
                "a dict of each user's items."
            )
        user, item = pair
        users.append(user)
        items.append(item)
    return users, items


def _frame_columns(frame: Any) -> tuple[list[Any], list[Any]]:
    from tvdiff_pyg.datasets.files.columns import ITEM, USER, matches  # It imports Arrow.

    columns = list(frame.columns)
    names = list(map(str, columns))
    user, item = matches(names, USER), matches(names, ITEM)
    if len(names) == 2:  # A name settles both columns. With none, the user comes first.
        user = user or [1 - item[0] if item else 0]
        item = item or [1 - user[0]]
    if len(user) != 1 or len(item) != 1:
        raise SettingsError(
            f"Cannot tell the users' and the items' columns among {listed(names)}. Pass a frame "
            "of those two, named user and item."
        )
    return frame[columns[user[0]]].to_list(), frame[columns[item[0]]].to_list()
