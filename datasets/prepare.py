"""From rows to a graph: filter, split, and number the users and items."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.cutting import Parts, split_rows, with_given_test
from tvdiff_pyg.datasets.files.table import counted, listed, quoted
from tvdiff_pyg.datasets.files.titles import read_titles
from tvdiff_pyg.datasets.graph import RATED_BY, RATES, LoadedData, build_graph
from tvdiff_pyg.datasets.rows import Integers, Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings

_FEW_IDS = 5
_MANY_ROWS = 100


def column_warnings(rows: Rows) -> list[str]:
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


def prepare(name: str, rows: Rows, test: Rows | None, settings: DataSettings) -> LoadedData:
    """Build the graph. Separate ``test`` rows have no say in its ids or its training pairs."""
    if test is None:
        parts = split_rows(name, rows, settings)
    else:
        parts = with_given_test(name, rows, test, settings)
    if settings.is_ordered and not rows.numbered:
        _number_the_past_first(parts)
    graph = _graph(parts, _titles(rows, parts.train.item_ids, settings), settings)
    train_and_test = None
    if settings.keeps_every_row:
        train_and_test = (_interactions(parts.train, settings), _interactions(parts.test, settings))
    return LoadedData(
        graph, test is None, dict(+rows.dropped), rows.notes, settings, train_and_test
    )


def _number_the_past_first(parts: Parts) -> None:
    """Then no number that training sees depends on a test row."""
    train = parts.train
    numberings = []
    for nodes, ids in zip(train.pairs, (train.user_ids, train.item_ids), strict=True):
        is_late = np.bincount(nodes, minlength=len(ids)) == 0
        numberings.append([ids[number] for number in is_late.argsort(kind="stable")])
    for part in parts:
        part.adopt_ids(*numberings)


def _graph(parts: Parts, titles: list[str] | None, settings: DataSettings) -> HeteroData:
    """The graph has each pair once: at its earliest time, and with its total weight."""
    train, test = parts
    if settings.keeps_every_row:
        train, test = train.distinct(), test.distinct()
        if not settings.repeats:
            test = test[~np.isin(test.keys(), train.keys(), assume_unique=True)]
    graph = build_graph(
        train.user_ids, train.item_ids, _tensor(train.pairs), _tensor(test.pairs), titles
    )
    for edges in (graph[RATES], graph[RATED_BY]):
        edges.time, edges.edge_weight = _floats(train.times), _floats(train.weights)
    graph[RATES].edge_label_time = _floats(test.times)
    return graph


def _interactions(rows: Rows, settings: DataSettings) -> Interactions:
    return Interactions(
        _tensor(rows.pairs),
        (len(rows.user_ids), len(rows.item_ids)),
        _floats(rows.times),
        _floats(rows.weights),
        ordered=settings.is_ordered,
        repeats=settings.repeats,
    )


def _titles(rows: Rows, item_ids: list[str], settings: DataSettings) -> list[str] | None:
    known = rows.titles
    if settings.titles:
        known = read_titles(Path(settings.titles).expanduser(), settings)
        if known.keys().isdisjoint(item_ids):
            raise DataError(
                f"{settings.titles} has a title for none of the items, such as "
                f"{quoted(item_ids[0])}. Check {option('titles_id_col')} and "
                f"{option('title_col')}."
            )
    if known is None:
        return None
    # Half of an emoji, where a title was cut short, could be neither stored nor shown.
    titles = [known.get(id_, "").encode(errors="replace").decode() for id_ in item_ids]
    if untitled := titles.count(""):
        rows.notes.append(f"Found no title for {counted(untitled, 'item')}.")
    return titles


def _floats(values: NDArray[np.floating] | None) -> Tensor | None:
    return None if values is None else torch.from_numpy(values)


def _tensor(pairs: Integers) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(pairs, dtype=np.int64))
