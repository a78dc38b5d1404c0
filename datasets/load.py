"""From any source to training and test rows. Only a graph as the source loads torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tvdiff_pyg.datasets.built_in.published import read_attributes, read_sequences, read_split
from tvdiff_pyg.datasets.built_in.shop import generate_shop
from tvdiff_pyg.datasets.catalogue import Catalogue, read_catalogue
from tvdiff_pyg.datasets.dropped_items import drop_items, items_to_drop
from tvdiff_pyg.datasets.loaded import LoadedData
from tvdiff_pyg.datasets.prepare import prepare
from tvdiff_pyg.datasets.reading import ALSO_FOR_TITLES, is_graph, names_of, read_source
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.benchmarks import BENCHMARKS, DEMO
from tvdiff_pyg.settings.data import CATALOGUE_SETTINGS
from tvdiff_pyg.text import listed, other_spelling


def load_data(
    source: Any, settings: DataSettings | None = None, prefer_time: bool = False
) -> LoadedData:
    """Read, filter and split interactions.

    Args:
        source: A benchmark's name or ``"demo"``; a file, a folder, a glob pattern or a list of
            them; a pandas, polars or Arrow table; a SciPy sparse matrix of users by items; or
            ``HeteroData``.
        settings: How to read and prepare it. One that cannot apply to the source is refused.
        prefer_time: If the source has times, split by them unless the settings name a split,
            and keep them even if nothing is held out.
    """
    settings = settings or DataSettings()
    if name := built_in_name(source):
        return _load_built_in(name, settings)

    seeks_times = prefer_time and (not settings.names_a_test or settings.split == "none")
    reading = settings.model_copy(update={"ordered": True}) if seeks_times else settings
    name, rows, test = read_source(source, reading)
    if seeks_times and rows.rows.timestamp is not None:
        if test is not None or settings.split == "none":
            settings = reading
        elif _can_be_cut(rows):
            settings = settings.model_copy(update={"split": "time"})
        else:
            rows.set(timestamp=None)
            rows.notes.append("The times are too alike to split by, so the split is random.")
    own = None
    if is_graph(source):
        from tvdiff_pyg.datasets.from_graph import graph_catalogue

        if (own := graph_catalogue(source, settings, rows)) is not None:
            settings = settings.model_copy(update={"attributes": True})
    if dropped := items_to_drop(settings, rows.item_ids):
        settings = settings.model_copy(update={"drop_item": dropped, "drop_items": None})
        if absent := sorted({*dropped} - {*rows.item_ids}):
            rows.notes.append(f"No row has {listed(absent, 5)}, which is to be dropped.")
        drop_items(rows, dropped)
    return _with_catalogue(name, rows, test, settings, own)


def built_in_name(source: Any) -> str | None:
    names = names_of(source)
    return names[0] if len(names) == 1 and names[0] in (DEMO, *BENCHMARKS) else None


def load_catalogue(
    settings: DataSettings, item_ids: list[str], kinds: Mapping[str, str] | None = None
) -> Catalogue:
    """The catalogue file of the settings, which must describe some of these items."""
    catalogue = read_catalogue(Path(str(settings.items)).expanduser(), settings, kinds)
    known = set(item_ids)  # a run may spell 17850 as 17850.0
    absent = known.difference(catalogue.ids)
    spelled = {
        id_: other for id_ in {*catalogue.ids} - known if (other := other_spelling(id_)) in absent
    }
    catalogue.ids = list(map(spelled.get, catalogue.ids, catalogue.ids))
    catalogue.unavailable = {spelled.get(id_, id_) for id_ in catalogue.unavailable}
    if item_ids and known.isdisjoint(catalogue.ids):
        raise DataError(
            f"{settings.items} shares no id with the pairs: it has {listed(catalogue.ids, 3)}, and "
            f"they have {listed(item_ids, 3)}. Check {option('items_id_col')}, and how the "
            "ids are spelled."
        )
    dropped = {*items_to_drop(settings, catalogue.ids)}
    return catalogue.rows_for([id_ for id_ in catalogue.ids if id_ not in dropped])


def _can_be_cut(source: SourceRows) -> bool:
    """Whether the rows that count have two different times."""
    times = source.rows.had().timestamp
    assert times is not None
    return bool(np.fmin.reduce(times, initial=np.inf) < np.fmax.reduce(times, initial=-np.inf))


def _load_built_in(name: str, settings: DataSettings) -> LoadedData:
    if name == DEMO or not BENCHMARKS[name].sequences:
        _refuse_all_but(set() if name == DEMO else {"ordered"}, name, settings)
        return _with_catalogue(
            name, *(generate_shop() if name == DEMO else read_split(name)), settings
        )
    benchmark = BENCHMARKS[name]
    splitting = {"items": {"split", "test_share"}, "leave-last-out": {"split"}}
    extras = {"repeats"} if benchmark.baskets else {"attributes"}
    _refuse_all_but({"ordered", *extras, *splitting.get(settings.split, ())}, name, settings)
    in_order = {"ordered": True} if settings.split == "items" else {"split": "leave-last-out"}
    settings = settings.model_copy(update={**in_order, "repeats": benchmark.baskets})
    own = read_attributes(name) if settings.attributes else None
    return _with_catalogue(name, read_sequences(name), None, settings, own)


def _with_catalogue(
    name: str,
    rows: SourceRows,
    test: SourceRows | None,
    settings: DataSettings,
    own: Catalogue | None = None,
) -> LoadedData:
    """The items are described by the catalogue file, together with the source's ``own``."""
    catalogue = own
    if own is None:
        settings.refuse(["attributes"], f"There are no attributes in {name}")
    if settings.items:
        from_file = load_catalogue(settings, rows.item_ids)
        catalogue = own.joined(from_file) if own else from_file
    return prepare(name, rows, test, settings, catalogue)


def _refuse_all_but(allowed: set[str], name: str, settings: DataSettings) -> None:
    fixed = DataSettings.model_fields.keys() - {*allowed, *CATALOGUE_SETTINGS, "split_seed"}
    for_the_catalogue = {*ALSO_FOR_TITLES, "decimal"} if settings.items else set()
    settings.refuse(fixed - for_the_catalogue, f"{name} comes prepared, with its own test pairs")
