"""What an update knows of its items: from a newer catalogue, and from the run's own."""

import numpy as np

from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.catalogue.newer import laid_over
from tvdiff_pyg.datasets.load import load_catalogue
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.interactions import ItemFeatures
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted

_ROUNDING = 1e-5


def read_newer_catalogue(
    settings: DataSettings, items: list[str], old: Ids, first: DataSettings
) -> Catalogue:
    """With the columns of the run's catalogue, or with availability alone."""
    newer = load_catalogue(settings, items, old.inferred.column_kinds)
    is_stock_list = bool(newer.kinds) and not newer.has_features
    if first.item_vectors and not settings.item_vectors and not is_stock_list:
        raise SettingsError(
            f"The run's catalogue came with {option('item_vectors')}. Give those of the newer one."
        )
    return newer


def described(
    ids: Ids,
    old_ids: Ids,
    old: ItemFeatures | None,
    newer: Catalogue | None,
    decimal: str | None,
    notes: list[str],
) -> tuple[Ids, ItemFeatures | None]:
    """``ids`` with the catalogue's columns, and the features: ``old`` itself if none changed."""
    if old is None:
        return ids, None
    added = len(ids.items) - len(old_ids.items)
    features = old.resized(len(ids.items)) if added else old
    if added and not (newer and newer.has_features):
        notes.append(f"With no newer catalogue, nothing describes {counted(added, 'new item')}.")
    if newer is None:
        values = {name: cells + [[]] * added for name, cells in (ids.catalogue or {}).items()}
        numbers = {name: cells + [None] * added for name, cells in (ids.numbers or {}).items()}
        columns = {"catalogue": values or None, "numbers": numbers or None}
        return ids.model_copy(update=columns), features

    whole = laid_over(newer, old_ids, old.numbers, decimal)
    notes += whole.notes
    changed, update = whole.describe(ids.items, ids.tokens or ())
    if newer.has_features and not _is_alike(features, changed):
        _require_same_kinds(old, changed)
        features = changed
    else:
        del update["tokens"]
    update["inferred"] = ids.inferred.model_copy(update={"column_kinds": whole.kinds})
    return ids.model_copy(update=update), features


def _require_same_kinds(old: ItemFeatures, new: ItemFeatures) -> None:
    """The ranker has a place for each kind of feature that the run had, and for no other."""

    def outline(features: ItemFeatures) -> str:
        shared = (
            "shared words or categories" if features.tokens.nnz else "no shared word or category"
        )
        return f"{shared} and {'' if features.vectors.any() else 'no '}numbers that vary"

    if outline(old) != outline(new):
        raise DataError(
            f"With the newer catalogue the items have {outline(new)}, but the run's have "
            f"{outline(old)}. Give a catalogue of the same form, or train afresh."
        )


def _is_alike(first: ItemFeatures, second: ItemFeatures) -> bool:
    return (
        np.array_equal(first.entries, second.entries)
        and np.allclose(first.token_weights.data, second.token_weights.data, atol=_ROUNDING)
        and np.allclose(first.numbers, second.numbers, atol=_ROUNDING)
    )
