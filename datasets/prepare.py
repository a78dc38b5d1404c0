"""From rows to training and test pairs: filter, split, and number the users and items."""

from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.catalogue.features import ItemArrays
from tvdiff_pyg.datasets.cutting import Parts, keeps_every_row, split_rows, with_given_test
from tvdiff_pyg.datasets.files.titles import read_titles
from tvdiff_pyg.datasets.rows import Mask, Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Inferred
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, listed, quoted

_FEW_IDS = 5
_MANY_ROWS = 100


@dataclass(frozen=True)
class Prepared:
    """What ``LoadedData`` holds, in NumPy's arrays."""

    pairs: Parts
    """Each pair once: at its earliest time, and with its total weight."""
    settings: DataSettings
    dropped: dict[str, int]
    notes: list[str] = field(default_factory=list)
    test_is_history: bool = False
    rows: Parts | None = None
    """Every row, where they hold more than the pairs."""
    titles: list[str] | None = None
    features: ItemArrays | None = None
    inferred: Inferred = field(default_factory=Inferred)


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


def prepare(
    name: str,
    rows: Rows,
    test: Rows | None,
    settings: DataSettings,
    catalogue: Catalogue | None = None,
) -> Prepared:
    """Separate ``test`` rows have no say in its ids or its training pairs."""
    catalogued = catalogue.ids if catalogue else []
    is_cut_in_time = test is None and settings.split == "time"
    reuses_pairs = is_cut_in_time and rows.weights is None and not settings.repeats
    if test is None:
        parts = split_rows(name, rows, settings, catalogued)
        if not reuses_pairs:
            rows.keep(np.arange(0))  # only their account is still needed
    else:
        parts = with_given_test(name, rows, test, settings, catalogued)
    if catalogue or settings.is_ordered:
        _number(parts, catalogued, settings.is_ordered)
    if reuses_pairs:
        pairs = _by_earliest_time(rows, parts)
    else:
        pairs = _distinct(parts, settings.repeats) if keeps_every_row(rows, settings) else parts
    item_ids = parts.train.item_ids
    if catalogue:
        rows.titles = (settings.title_col and rows.titles) or catalogue.titles or rows.titles
        rows.notes += catalogue.notes
        if absent := len(item_ids) - len(set(catalogued).intersection(item_ids)):
            rows.notes.append(f"The catalogue has no row for {counted(absent, 'item')}.")
    titles = titles_of(rows, item_ids, settings)
    features = catalogue.describe(item_ids) if catalogue else None
    if features and not features.described.any():
        rows.notes.append("Warning: no two items share a feature, so the catalogue cannot help.")
    inferred = Inferred(
        date_order=rows.date_order,
        is_adjacency=rows.is_adjacency,
        column_kinds=dict(catalogue.kinds) if catalogue else None,
    )
    return Prepared(
        pairs=pairs,
        settings=settings,
        dropped=dict(+rows.dropped),
        notes=rows.notes,
        test_is_history=test is None,
        rows=parts if keeps_every_row(rows, settings) else None,
        titles=titles,
        features=features,
        inferred=inferred,
    )


def _number(parts: Parts, catalogued: list[str], is_ordered: bool) -> None:
    """Add the catalogue's items. In ordered data, no number in training depends on a test row."""
    train = parts.train
    users, items = train.user_ids, list(dict.fromkeys(train.item_ids + catalogued))
    if not train.numbered:
        items.sort(key=train.item_order)
        if is_ordered:
            has_user, has_item = train.used()
            early_items = {*catalogued, *_those(train.item_ids, has_item)}
            users = _those(users, has_user) + _those(users, ~has_user)
            items.sort(key=lambda id_: id_ not in early_items)
    for part in parts:
        part.adopt_ids(users, items)


def _those(ids: list[str], mask: Mask) -> list[str]:
    return list(compress(ids, mask.tolist()))


def _distinct(parts: Parts, repeats: bool) -> Parts:
    train, test = parts.train.distinct(), parts.test.distinct()
    return Parts(train, test if repeats else test[~test.among(train)])


def _by_earliest_time(pairs: Rows, parts: Parts) -> Parts:
    """What :func:`_distinct` gives for a cut in time, from pairs that are merged already."""
    assert pairs.times is not None
    assert parts.test.times is not None
    is_test = pairs.times >= parts.test.times.min(initial=np.inf)
    pairs.adopt_ids(parts.train.user_ids, parts.train.item_ids)
    train, test = pairs[~is_test], pairs[is_test]
    pairs.keep(np.arange(0))
    test.merge_repeats()  # to sort them: only users and items with no training row have moved
    return Parts(train, test)


def titles_of(rows: Rows, item_ids: list[str], settings: DataSettings) -> list[str] | None:
    """Each item's title, from the titles file if there is one, or else from the rows."""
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
