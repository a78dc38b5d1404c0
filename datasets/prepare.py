"""From rows to a graph: merge repeats, apply the minimum counts, and split."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.datasets.files.table import counted, listed, quoted
from tvdiff_pyg.datasets.files.titles import read_titles
from tvdiff_pyg.datasets.graph import LoadedData, build_graph
from tvdiff_pyg.datasets.interactions import Integers, Interactions, Mask
from tvdiff_pyg.datasets.splits import mark_test_pairs
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings

_FEW_IDS = 5
_MANY_ROWS = 100


def column_warnings(rows: Interactions) -> list[str]:
    """Signs that the wrong column was read, with which a model would score well and be useless."""
    check = f"Check the columns, and name them with {option('user_col')} and {option('item_col')}."
    warnings = [
        f"Warning: there is only one {noun}, {listed(ids)}. {check}"
        if len(ids) == 1
        else f"Warning: there are only {len(ids)} {noun}s, {listed(ids)}. {check}"
        for noun, ids in (("user", rows.user_ids), ("item", rows.item_ids))
        if len(ids) == 1 or (len(ids) <= _FEW_IDS and len(rows) >= _MANY_ROWS)
    ]
    if not warnings and len(rows.item_ids) == len(rows) > 2:
        warnings.append(
            f"Warning: no item occurs twice. {check} If a cell lists several items, say what "
            f"separates them, as in {option('item_sep', 'space')}."
        )
    return warnings


def prepare(
    name: str, rows: Interactions, test: Interactions | None, settings: DataSettings
) -> LoadedData:
    """Build the graph. Separate ``test`` rows have no say in its ids or its training pairs."""
    _filter(name, rows, settings)
    if test is None:
        try:
            is_test = mark_test_pairs(rows, settings)
        except DataError as error:
            raise DataError(f"{error}{_account(rows)}") from None
        rows.notes += _split_notes(rows, is_test, settings)
        train_pairs, test_pairs = rows.pairs[:, ~is_test], rows.pairs[:, is_test]
    else:
        _align(test, rows)
        train_pairs, test_pairs = rows.pairs, test.pairs

    titles = _titles(rows, settings)
    graph = build_graph(
        rows.user_ids, rows.item_ids, _tensor(train_pairs), _tensor(test_pairs), titles
    )
    return LoadedData(graph, test is None, dict(+rows.dropped), rows.notes)


def _filter(name: str, rows: Interactions, settings: DataSettings) -> None:
    if rows.times is not None:
        rows.drop(np.isnan(rows.times), "no time")
    if not rows.numbered:
        rows.renumber()
    rows.merge_repeats()
    if settings.min_user_items > 1 or settings.min_item_users > 1:
        rows.keep_core(settings.min_user_items, settings.min_item_users)
        rows.renumber()
    if not len(rows):
        raise DataError(f"No interaction is left in {name}.{_account(rows)}")


def _align(test: Interactions, train: Interactions) -> None:
    test.adopt_ids(train)
    test.merge_repeats()
    test.drop(np.isin(test.keys(), train.keys(), assume_unique=True), "also a training pair")
    if not len(test):
        raise DataError(f"No test pair is left.{_account(test)}")
    train.dropped.update({f"test: {reason}": rows for reason, rows in test.dropped.items()})
    train.notes += [f"Test file: {note}" for note in test.notes if note not in train.notes]


def _account(rows: Interactions) -> str:
    reasons = ", ".join(f"{reason} ({count:,})" for reason, count in (+rows.dropped).items())
    if not reasons:
        return ""
    dropped = rows.dropped.total()
    verb = "was" if dropped == 1 else "were"
    return (
        f" {dropped:,} of the {counted(dropped + len(rows), 'row')} {verb} dropped: {reasons}. "
        "Check the columns and the filters."
    )


def _split_notes(rows: Interactions, is_test: Mask, settings: DataSettings) -> list[str]:
    if settings.split != "none" and not is_test.any():
        return ["No user has enough items to spare one, so there are no test pairs."]
    if settings.split == "time":
        users = rows.pairs[0]
        if late := np.count_nonzero(np.bincount(users)) - np.count_nonzero(
            np.bincount(users[~is_test])
        ):
            return [f"The test period has {counted(int(late), 'user')} with no earlier pair."]
    return []


def _titles(rows: Interactions, settings: DataSettings) -> list[str] | None:
    known = rows.titles
    if settings.titles:
        known = read_titles(Path(settings.titles).expanduser(), settings)
        if known.keys().isdisjoint(rows.item_ids):
            raise DataError(
                f"{settings.titles} has a title for none of the items, such as "
                f"{quoted(rows.item_ids[0])}. Check {option('titles_id_col')} and "
                f"{option('title_col')}."
            )
    if known is None:
        return None
    # Half of an emoji, where a title was cut short, could be neither stored nor shown.
    titles = [known.get(id_, "").encode(errors="replace").decode() for id_ in rows.item_ids]
    if untitled := titles.count(""):
        rows.notes.append(f"Found no title for {counted(untitled, 'item')}.")
    return titles


def _tensor(pairs: Integers) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(pairs, dtype=np.int64))
