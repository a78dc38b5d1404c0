"""From a source's rows to training and test rows: filter, split, and number the users and items."""

from dataclasses import replace
from functools import reduce
from itertools import compress
from pathlib import Path

import numpy as np

from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.cutting import find_test_period, mark_test_rows, require_splittable
from tvdiff_pyg.datasets.files.titles import read_titles
from tvdiff_pyg.datasets.filters import core, drop_impossible_times
from tvdiff_pyg.datasets.loaded import LoadedData
from tvdiff_pyg.datasets.rows import REPEAT, SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.outliers import outsized
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.interactions.splits import from_moment
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids, Inferred
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, listed, quoted


def prepare(
    name: str,
    source: SourceRows,
    test: SourceRows | None,
    settings: DataSettings,
    catalogue: Catalogue | None = None,
) -> LoadedData:
    """Separate ``test`` rows have no say in its ids or its training pairs."""
    dropped = set(settings.drop_item)
    catalogued = [id_ for id_ in catalogue.ids if id_ not in dropped] if catalogue else []
    if test is None:
        require_splittable(source, settings)
    drop_impossible_times(source)
    total = source.count() + source.dropped.total()
    _arrange(source, settings)
    waiting, start = _filter(name, source, settings)
    is_test = np.zeros(len(source), bool)
    if test is None:
        is_test = mark_test_rows(source, settings, start, {*catalogued})
    is_sparse = _sparse_before(source, is_test, settings)
    _number(source, is_test | is_sparse, catalogued, settings)
    ids = _ids(source, settings, catalogue)

    # Times are kept only if no test row is before a training row.
    if test is None and settings.split not in ("time", "none"):
        source.set(timestamp=None)
    sparse = source.rows[is_sparse] if is_sparse.any() else None
    if sparse is not None:
        source.keep(~is_sparse)
        is_test = is_test[~is_sparse]
    window = Window.cut(source.rows, is_test)
    if test is not None:
        window = _with_given_test(source, window.past, test)
    if window.past.is_plain:  # The graph's edges then share these pairs' memory.
        window = replace(
            window, past=replace(window.past, pairs=window.past.pairs.astype(np.int64))
        )
    loaded = LoadedData(ids, window, test is None, {}, source.notes, settings, waiting, sparse)

    own = (window.past, window.later) if test is None else (window.past,)
    if source.rows.quantity is not None and window.past.is_plain:
        source.dropped["returned"] += sum(len(rows.had().merged()) - len(rows) for rows in own)
    elif source.rows.quantity is not None:
        source.dropped["returned"] += source.count() - sum(map(len, own))
    pairs = len(window.known) + (len(window.fresh) if test is None else 0)
    source.dropped[REPEAT] += total - source.dropped.total() - pairs
    if test is not None:
        source.dropped.update({f"test: {reason}": n for reason, n in test.dropped.items()})
    if not len(window.past):
        raise DataError(f"No interaction is left in {name}.{source.account()}")
    loaded.dropped.update(+source.dropped)
    loaded.notes.extend(_remarks(loaded))
    return loaded


def titles_of(source: SourceRows, settings: DataSettings) -> list[str] | None:
    """Each item's title, from the titles file if there is one, or else from the rows."""
    known = source.titles
    if settings.titles:
        known = read_titles(Path(settings.titles).expanduser(), settings)
        if known.keys().isdisjoint(source.item_ids):
            raise DataError(
                f"{settings.titles} has a title for none of the items, such as "
                f"{quoted(source.item_ids[0])}. Check {option('titles_id_col')} and "
                f"{option('title_col')}."
            )
    if known is None:
        return None
    # Half of an emoji, where a title was cut short, could be neither stored nor shown.
    titles = [known.get(id_, "").encode(errors="replace").decode() for id_ in source.item_ids]
    if untitled := titles.count(""):
        source.notes.append(f"Found no title for {counted(untitled, 'item')}.")
    return titles


def _arrange(source: SourceRows, settings: DataSettings) -> None:
    """Put the ids and the rows in order. Bare pairs are kept once each."""
    source.set(ordered=settings.is_ordered, repeats=settings.repeats)
    if settings.is_ordered and source.rows.timestamp is None and source.rows.order_key is None:
        source.notes.append(
            "There are no times, so each user's items are taken in the order given."
        )
    if not source.numbered:
        source.renumber()
    if source.rows.ordered:
        source.rows = source.rows.sorted()
    elif source.rows.is_plain and source.rows.quantity is None:
        source.rows = source.rows.merged()


def _filter(
    name: str, source: SourceRows, settings: DataSettings
) -> tuple[SourceRows | None, float]:
    """Apply the minimum counts. Returns the rows that wait for later ones, and the test's start."""
    aside, start = [], np.inf

    def keep_among(users: Mask, items: Mask) -> None:
        is_kept = users[source.rows.user] & items[source.rows.item]
        if not is_kept.all():
            aside.append(source.rows[~is_kept])
            source.keep(is_kept)

    if settings.has_minimums:
        users, items, lost = core(source.rows, settings)
        source.dropped += lost
        keep_among(users, items)
    if not source.count():
        raise DataError(f"No interaction is left in {name}.{source.account()}")
    if settings.split == "time":
        start, end = find_test_period(source, settings)
        if end < np.inf:
            pairs = source.rows.had().is_first.sum()
            source.keep(~from_moment(source.rows, end))
            source.dropped["after the test window"] += int(pairs - source.rows.had().is_first.sum())
    if source.rows.quantity is not None and not source.numbered:
        keep_among(*source.rows.had().used())  # A return or a dislike alone makes no user or item.
    waiting = None
    if aside:
        log = reduce(Interactions.followed_by, aside).log
        waiting = SourceRows(log, source.user_ids, source.item_ids)
        waiting.renumber()
    if (aside or settings.has_minimums or settings.fold) and not (
        source.numbered and settings.has_fixed_window
    ):
        source.renumber()
    return waiting, start


def _sparse_before(source: SourceRows, is_test: Mask, settings: DataSettings) -> Mask:
    """The earlier rows that meet the minimum counts only together with the test period.

    The model that is tested must not have them, or their presence would tell of a future.
    """
    if settings.split != "time" or not settings.has_minimums or not is_test.any():
        return np.zeros(len(source), bool)
    users, items, lost = core(source.rows[~is_test], settings)
    if not users.any():
        raise DataError(
            "No pair meets the minimum counts before the test period. Lower them, or use "
            f"{option('split', 'random')}.{source.account()}"
        )
    source.dropped["too sparse before the test"] += lost.total()
    return ~(is_test | users[source.rows.user] & items[source.rows.item])


def _number(
    source: SourceRows, is_test: Mask, catalogued: list[str], settings: DataSettings
) -> None:
    """Add the catalogue's items. In ordered data, no number in training depends on a test row."""
    users, items = source.user_ids, list(dict.fromkeys(source.item_ids + catalogued))
    if not source.numbered and (catalogued or settings.is_ordered):
        items.sort(key=source.item_order)
    if not source.numbered and settings.is_ordered:
        has_user, has_item = source.rows[~is_test].had().used()
        early_items = {*catalogued, *compress(source.item_ids, has_item.tolist())}
        users = [*compress(users, has_user.tolist()), *compress(users, (~has_user).tolist())]
        items.sort(key=lambda id_: id_ not in early_items)
    source.adopt_ids(users, items)


def _ids(source: SourceRows, settings: DataSettings, catalogue: Catalogue | None) -> Ids:
    """Also gives the rows the catalogue's features."""
    inferred = Inferred(
        date_order=source.date_order,
        is_adjacency=source.is_adjacency,
        column_kinds=dict(catalogue.kinds) if catalogue else None,
        dropped_items=settings.drop_item,
    )
    ids = Ids.model_construct(users=source.user_ids, items=source.item_ids, inferred=inferred)
    if catalogue:
        source.titles = (settings.title_col and source.titles) or catalogue.titles or source.titles
        source.notes += catalogue.notes
        if absent := len({*ids.items} - {*catalogue.ids}):
            source.notes.append(f"The catalogue has no row for {counted(absent, 'item')}.")
        features, columns = catalogue.describe(ids.items)
        if not features.described.any():
            source.notes.append(
                "Warning: no two items share a feature, so the catalogue cannot help."
            )
        source.set(features=features)
        ids = ids.model_copy(update=columns)
    return ids.model_copy(update={"titles": titles_of(source, settings)})


def _with_given_test(source: SourceRows, train: Interactions, test: SourceRows) -> Window:
    """Keep the test pairs that a model of the training rows could predict."""
    test.adopt_ids(source.user_ids, source.item_ids)
    rows = test.rows.settled()
    test.rows = rows.merged()
    test.dropped[REPEAT] += len(rows) - len(test)
    if not train.repeats:
        test.drop(test.rows.among(train.had()), "also a training pair")
    if not len(test):
        raise DataError(f"No test pair is left.{test.account()}")
    source.notes += [f"Test file: {note}" for note in test.notes if note not in source.notes]
    times = train.timestamp, test.rows.timestamp
    if times[0] is None or times[1] is None or times[1].min() < times[0].max():
        train = replace(train.log, timestamp=None).settled()
        test.set(timestamp=None)
    later = replace(
        test.rows,
        ordered=train.ordered,
        repeats=train.repeats,
        features=train.features,
        guests=train.guests,
    )
    return Window(train, later.sorted())


def _remarks(loaded: LoadedData) -> list[str]:
    train, wanted, split, notes = loaded.train, loaded.window.wanted, loaded.settings.split, []
    if loaded.test_is_history and split != "none" and not len(loaded.test):
        notes.append("No user has enough items to spare one, so there are no test pairs.")
    if split == "time" and (late := int((wanted.used()[0] & ~train.used()[0]).sum())):
        notes.append(f"The test period has {counted(late, 'user')} with no earlier pair.")
    degree = sum(
        np.bincount(rows.user, minlength=train.shape[0]) for rows in (loaded.window.known, wanted)
    )
    if len(accounts := np.flatnonzero(outsized(np.asarray(degree), train.guests))):
        notes.append(
            f"{counted(len(accounts), 'user')} with far more items than the rest: "
            f"{listed([loaded.ids.users[user] for user in accounts], 5)}. Such an account has no "
            "say in where a split falls, and counts as one ordinary user in recent best sellers."
        )
    return notes
