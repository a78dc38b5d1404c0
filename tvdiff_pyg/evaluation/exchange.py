"""Lists that were made elsewhere, and TREC files for the tools that score ours."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.datasets.files.columns import ITEM, USER, Role, choose, matches
from tvdiff_pyg.datasets.files.lines import read_text
from tvdiff_pyg.datasets.files.opening import open_file, open_table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.evaluation.ranking import NO_ITEM
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import clean, listed, other_spelling, quoted

_RANK, _SCORE = Role("ranks", "", "rank"), Role("scores", "", "score")
_Row = tuple[str, str, str]


def read_lists(
    path: Path, ids: Ids, window: Window, users: Tensor, k: int
) -> tuple[Lists, list[str]]:
    """A file's lists for these users, exactly as they stand, and notes on what counts as a miss."""
    rows, sign = (_trec_rows(path), -1) if path.suffix == ".trec" else _table_rows(path)
    user_rows = {ids.users[user]: row for row, user in enumerate(users.tolist())}
    item_numbers = {id_: number for number, id_ in enumerate(ids.items)}
    found: dict[str, dict[str, float]] = {}
    for user, item, text in rows:
        own, item = found.setdefault(_spelt(user, user_rows), {}), _spelt(item, item_numbers)
        if item in own:
            raise DataError(f"{path} lists item {quoted(item)} twice for user {quoted(user)}.")
        own[item] = sign * _number(text, path)

    items, unknown = np.full((len(users), k), NO_ITEM), set[str]()
    for user in found.keys() & user_rows.keys():
        first = sorted(found[user], key=found[user].__getitem__)[:k]
        items[user_rows[user], : len(first)] = [item_numbers.get(item, NO_ITEM) for item in first]
        unknown.update(item for item in first if item not in item_numbers)
    if (items == NO_ITEM).all():
        raise DataError(
            f"{path} lists none of the run's items for any of its test users. Their ids look like "
            f"{listed([*user_rows], 3)}, and the items' like {listed(ids.items, 3)}."
        )

    history, lists = window.past.history, torch.from_numpy(items)
    seen = history.contains(users[:, None], lists.clamp(min=0)) & (lists != NO_ITEM)
    misses = {
        "Test users with no list, who score 0": len(user_rows.keys() - found.keys()),
        "Items that the run does not have, which are misses": len(unknown),
        "Places that hold an item of the user's training or validation pairs, which are misses": (
            0 if window.past.repeats else int(seen.sum())
        ),
    }
    notes = [f"{what}: {count:,}." for what, count in misses.items() if count]
    if (longest := max(map(len, found.values()))) < k:
        notes.append(f"No list is longer than {longest}, which lowers the figures at {k}.")
    return Lists(users, lists, window.future.select(users), history.column_sums()), notes


def write_trec(folder: Path, lists: Lists, ids: Ids) -> None:
    """The score is minus the rank, since each tool breaks ties in a way of its own."""
    users = [_trec_id(ids.users[user]) for user in lists.users.tolist()]
    items = [*map(_trec_id, ids.items)]
    run = (
        f"{user} Q0 {items[item]} {rank} {-rank} tvdiff-pyg\n"
        for user, own in zip(users, lists.items.tolist(), strict=True)
        for rank, item in enumerate(own, 1)
        if item != NO_ITEM
    )
    qrels = (
        f"{users[row]} 0 {items[item]} 1\n" for row, item in lists.wanted.edge_index.T.tolist()
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "run.trec", "".join(run))
    write_text(folder / "qrels.trec", "".join(qrels))


def _table_rows(path: Path) -> tuple[Iterable[_Row], int]:
    """Users, items and numbers, and the sign that puts the smallest number first."""
    with open_table(path, DataSettings(), {USER: None, ITEM: None}) as table:
        order = next((role for role in (_RANK, _SCORE) if matches(table.columns, role)), None)
        if order is None or any(len(matches(table.columns, r)) != 1 for r in (USER, ITEM, order)):
            raise DataError(
                f"{path} needs a header with user, item, and rank or score, each once. A TREC run "
                "needs a name that ends in .trec."
            )
        blocks = table.read([*choose(table, dict.fromkeys((USER, ITEM, order))).values()])
        cells = ([column.to_pylist() for column in block.columns] for block in blocks)
        rows = [row for block in cells for row in zip(*block, strict=True)]
        return rows, 1 if order is _RANK else -1


def _trec_rows(path: Path) -> Iterator[_Row]:
    with open_file(path) as file:
        text = "".join(read_text(path, file, DataSettings().encoding))
    for number, cells in enumerate(map(str.split, text.splitlines()), 1):
        if len(cells) == 6:
            yield unquote(cells[0]), unquote(cells[2]), cells[4]
        elif cells:
            raise DataError(f"Line {number} of {path} is not `user Q0 item rank score name`.")


def _number(text: str, path: Path) -> float:
    with suppress(ValueError):
        if not math.isnan(number := float(text.replace(",", "."))):
            return number
    raise DataError(f"{path} has {quoted(text)} as a rank or a score, which is no number.")


def _spelt(text: str, known: Container[str]) -> str:
    """An id as the run has it. Our CSV files put an apostrophe before a seeming formula."""
    if text in known:
        return text
    forms = (id_ := clean(text), other_spelling(id_), id_.removeprefix("'"))
    return next((form for form in forms if form in known), id_)


def _trec_id(id_: str) -> str:
    """Spaces separate the fields, so those of an id are written as in a URL."""
    return re.sub(r"[\s%]", lambda found: quote(found[0]), id_)
