"""Pairs of a user and an item, in the forms that Python code holds them."""

from collections.abc import Iterable, Mapping
from typing import Any

from tvdiff_pyg.datasets.files.columns import ITEM, USER, matches
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Id, Ids, as_texts, is_several
from tvdiff_pyg.text import listed

Pairs = Iterable[tuple[Id, Id]] | Mapping[Any, Ids]
"""(user, item) pairs, a DataFrame of them, or each user's items."""


def spell_pairs(run: ServedRun, pairs: Pairs) -> tuple[list[str], list[str]]:
    """The pairs' users and their items, as the run spells them."""
    users, items = _columns(pairs)
    return run.users.spell(users), run.items.spell(items)


def items_by_user(run: ServedRun, pairs: Pairs, where: str) -> dict[str, list[int]]:
    """The rows of each user's known items, with a warning about unknown ids."""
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


def _columns(pairs: Any) -> tuple[list[Any], list[Any]]:
    if hasattr(pairs, "columns"):
        return _frame_columns(pairs)
    if isinstance(pairs, Mapping):
        pairs = [(user, item) for user, items in pairs.items() for item in as_texts(items)]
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
