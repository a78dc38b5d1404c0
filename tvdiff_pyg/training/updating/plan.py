"""From a run and newer rows to the data of its successor."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.new_rows import SEEN, NewRows, extended, read_new_rows
from tvdiff_pyg.datasets.prepare import titles_of
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import NoRowsError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.updating.catalogue import described, read_newer_catalogue


@dataclass(frozen=True)
class UpdatePlan(Plan):
    """``data`` has every row as a training row or, with nothing to learn, the parent's split.

    Attributes:
        past: The parent's rows, among all of the users and items.
        added: The rows that it lacked.
        learns: Whether there is a new row or a changed feature.
    """

    past: Interactions
    added: Interactions
    seen_rows: int
    learns: bool


def plan_update(
    config: RunConfig, old: RunData, source: Any, given: Mapping[str, Any]
) -> UpdatePlan:
    """Read the source, and the catalogue and titles if they are among the ``given`` settings."""
    past = old.served_rows.to("cpu")
    settings = _remembered(config, old, given)
    new = NewRows(SourceRows(past[:0], old.ids.users, old.ids.items), past, old.waiting)
    if source is not None:
        with suppress(NoRowsError) if "items" in given else nullcontext():
            new = read_new_rows(source, settings, old.ids, past, old.waiting, given.get("overlap"))
    rows, catalogue = new.added, None
    if "items" in given:
        catalogue = read_newer_catalogue(settings, rows.item_ids, old.ids, config.data)
        if catalogue.has_features:
            rows.adopt_ids(rows.user_ids, extended(rows.item_ids, catalogue.ids))
    ids = old.ids.model_copy(update={"users": rows.user_ids, "items": rows.item_ids})
    ids = ids.model_copy(update={"titles": _titles(old.ids, rows, catalogue, settings)})
    ids, features = described(ids, old.ids, past.features, catalogue, settings.decimal, rows.notes)

    shape, device = (len(ids.users), len(ids.items)), old.train_rows.device
    learns = bool(len(rows)) or shape != past.shape or features is not past.features
    learns, past = learns or new.past is not past, new.past
    about: dict[str, Any] = {"shape": shape, "features": features, "guests": rows.rows.guests}
    past, added = (replace(each, **about).to(device) for each in (past, rows.rows.settled()))
    data = replace(old, ids=ids, waiting=new.waiting)
    if learns:
        every_row = past.followed_by(added)
        data = RunData(ids, every_row, every_row[:0], every_row[:0], True, new.waiting)
    seen_rows = rows.dropped.pop(SEEN, 0)
    return UpdatePlan(config, data, dict(+rows.dropped), rows.notes, past, added, seen_rows, learns)


def _remembered(config: RunConfig, old: RunData, given: Mapping[str, Any]) -> Remembered:
    """Times are read if they were the first time, and no test file is."""
    values: dict[str, Any] = config.data.model_dump() | {
        "test": None,
        "drop_item": old.ids.inferred.dropped_items,
        "drop_items": None,
        "orders": config.data.orders if "orders" in given else None,
        "item_vectors": config.data.item_vectors if "item_vectors" in given else None,
        "ordered": config.data.ordered or old.train_rows.ordered,
        "date_order": old.ids.inferred.date_order,
        "given": frozenset(given),
    }
    if old.train_rows.order_key is None and "order_col" not in given:
        values["order_col"] = OFF
    if old.train_rows.weight is None and not {"event_col", "event_weights"} & given.keys():
        values["event_col"] = OFF
    if config.data.split == "random":
        values["split"] = "none"  # which spares the advice on random splits
    return Remembered.model_construct(**values)


def _titles(
    old: Ids, rows: SourceRows, catalogue: Catalogue | None, settings: Remembered
) -> list[str] | None:
    """A file of items has the last word. A column beside the rows only fills gaps."""
    titles = dict(zip(old.items, old.titles or (), strict=False))
    titles = {id_: title for id_, title in titles.items() if title}
    if catalogue and not (settings.titles or settings.title_col):
        titles |= {id_: title for id_, title in (catalogue.titles or {}).items() if title}
    titles = (rows.titles or {}) | titles
    if "titles" in settings.given:
        listed = titles_of(replace(rows, notes=[]), settings) or []
        titles |= {id_: title for id_, title in zip(rows.item_ids, listed, strict=True) if title}
    if not titles:
        return None
    known = replace(rows, titles=titles)
    return titles_of(known, settings.model_copy(update={"titles": None}))
