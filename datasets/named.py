"""Sources that a name or a path gives: the benchmarks, the demo and files. None needs torch."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tvdiff_pyg.database.address import is_database, without_password
from tvdiff_pyg.datasets.built_in.published import read_attributes, read_sequences, read_split
from tvdiff_pyg.datasets.built_in.shop import generate_shop
from tvdiff_pyg.datasets.catalogue import Catalogue, read_catalogue
from tvdiff_pyg.datasets.cutting import Parts
from tvdiff_pyg.datasets.files.sources import read_files
from tvdiff_pyg.datasets.from_database import read_database
from tvdiff_pyg.datasets.prepare import Prepared, column_warnings, prepare
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.benchmarks import BENCHMARKS, DEMO
from tvdiff_pyg.settings.data import CATALOGUE_SETTINGS
from tvdiff_pyg.text import listed, other_spelling

ALSO_FOR_TITLES = {"encoding", "quotes", "escape"}


def prepare_named(names: Sequence[str], settings: DataSettings) -> Prepared:
    """What ``load_data`` makes of these names, short of the tensors."""
    if name := built_in_name(names):
        return prepare_built_in(name, settings)
    return prepare_with_catalogue(*read_paths(names, settings), settings)


def built_in_name(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 and names[0] in (DEMO, *BENCHMARKS) else None


def prepare_built_in(name: str, settings: DataSettings) -> Prepared:
    if name != DEMO and BENCHMARKS[name].sequences:
        return _prepare_sequences(name, settings)
    _refuse_all_but(set() if name == DEMO else {"ordered"}, name, settings)
    train, test = generate_shop() if name == DEMO else read_split(name)
    dropped = +train.dropped
    if not settings.ordered:
        train.merge_repeats()
    if not (settings.ordered or settings.items):
        return Prepared(Parts(train, test), settings, dict(dropped))
    train.dropped = dropped
    return prepare_with_catalogue(name, train, test, settings)


def read_paths(
    names: Sequence[str], settings: DataSettings, expect_adjacency: bool = False
) -> tuple[str, Rows, Rows | None]:
    """The name, the rows and any test rows of files, folders and patterns."""
    names = [without_password(os.fspath(name)) for name in names]
    if len(names) == 1 and is_database(name := names[0]):
        rows = read_database(name, settings)
    else:
        paths = [Path(name).expanduser() for name in names]
        name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        settings.refuse(("table", "query"), f"{name} is not a database")
        rows = read_files(name, paths, settings, expect_adjacency)
    rows.notes += column_warnings(rows)
    return name, rows, read_test_file(settings, rows.is_adjacency)


def read_test_file(settings: DataSettings, expect_adjacency: bool = False) -> Rows | None:
    if not settings.test:
        return None
    path = Path(settings.test).expanduser()
    settings = settings.model_copy(update=dict.fromkeys(("title_col", "time_col", "weight_col")))
    return read_files(str(path), [path], settings, expect_adjacency)


def prepare_with_catalogue(
    name: str, rows: Rows, test: Rows | None, settings: DataSettings, own: Catalogue | None = None
) -> Prepared:
    """The items are described by the catalogue file, together with the source's ``own``."""
    catalogue = own
    if own is None:
        settings.refuse(["attributes"], f"There are no attributes in {name}")
    if settings.items:
        from_file = load_catalogue(settings, rows.item_ids)
        catalogue = own.joined(from_file) if own else from_file
    return prepare(name, rows, test, settings, catalogue)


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
    return catalogue


def _prepare_sequences(name: str, settings: DataSettings) -> Prepared:
    splitting = {"items": {"split", "test_share"}, "leave-last-out": {"split"}}
    _refuse_all_but({"ordered", "attributes", *splitting.get(settings.split, ())}, name, settings)
    in_order = {"ordered": True} if settings.split == "items" else {"split": "leave-last-out"}
    settings = settings.model_copy(update=in_order)
    rows, own = read_sequences(name), read_attributes(name) if settings.attributes else None
    return prepare_with_catalogue(name, rows, None, settings, own)


def _refuse_all_but(allowed: set[str], name: str, settings: DataSettings) -> None:
    fixed = DataSettings.model_fields.keys() - {*allowed, *CATALOGUE_SETTINGS, "split_seed"}
    for_the_catalogue = {*ALSO_FOR_TITLES, "decimal"} if settings.items else set()
    settings.refuse(fixed - for_the_catalogue, f"{name} comes prepared, with its own test pairs")
