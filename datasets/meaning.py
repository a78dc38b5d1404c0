"""What a row's rating, click, quantity, weight and event say of it."""

from collections.abc import Mapping

import numpy as np

from tvdiff_pyg.datasets.events import DISLIKE, RETURN, event_weights, usual_weight
from tvdiff_pyg.datasets.files.advice import options
from tvdiff_pyg.datasets.files.columns import (
    CLICK,
    EVENT,
    LABEL,
    QUANTITY,
    RATING,
    WEIGHT,
    Role,
    simplified,
)
from tvdiff_pyg.datasets.files.selection import SelectedColumns
from tvdiff_pyg.datasets.files.values import (
    EventColumn,
    Floats,
    LabelColumn,
    ParsedColumn,
    single_precision,
)
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.text import counted

_NEXT_TO_NOTHING = -1e-30


def apply_values(
    rows: SourceRows, columns: Mapping[Role, ParsedColumn], selection: SelectedColumns
) -> None:
    """Give the rows their weights and quantities, and drop those that say nothing."""
    used, least = selection.used, selection.settings.min_rating
    void: dict[str, Mask] = {}
    unwanted: dict[str, Mask] = {}
    weights = events = _event_weights(columns.get(EVENT), selection)

    label = columns.get(LABEL)
    if isinstance(label, LabelColumn) and (labels := label.labels()) is not None:
        void["negative example"], unwanted["negative example"] = labels == 0, labels < 0
        if count := int((labels <= 0).sum()):
            keep = options(
                rating_col=selection.table.columns[used[LABEL]], min_rating=int(np.nanmin(labels))
            )
            rows.notes.append(
                f"Dropped {counted(count, 'row')} whose label is not 1. To keep them, use {keep}."
            )
    if CLICK in columns:
        clicks = columns[CLICK].finish(np.sign)
        if not np.isnan(clicks).all():
            void["no click"], unwanted["dislike"] = ~(np.abs(clicks) > 0), clicks < 0
    if least is not None:
        ratings = columns[RATING].finish(lambda ratings: ratings >= least)
        void["no rating"], unwanted[f"rating below {least:g}"] = np.isnan(ratings), ratings < least

    quantities = None
    is_rated_by_quantity = QUANTITY in used and used[QUANTITY] == used.get(RATING)
    if QUANTITY in columns and not is_rated_by_quantity:
        quantities = np.nan_to_num(columns[QUANTITY].finish(np.sign), nan=1, copy=False)
        if events is not None:  # a view has no quantity
            quantities[quantities == 0] = 1
    if WEIGHT in columns:
        own = columns[WEIGHT].finish(np.nan_to_num)
        if quantities is not None and used[QUANTITY] == used[WEIGHT]:
            own = np.abs(own)
        unwanted["negative weight"] = own < 0
        weights = own if events is None else own * events
    if events is not None:
        unwanted["dislike"] = unwanted.get("dislike", False) | (events == DISLIKE)
        if (is_return := events == RETURN).any():
            quantities = np.ones(len(rows)) if quantities is None else quantities
            quantities[is_return] = -np.abs(quantities[is_return])
    if weights is not None:
        where = columns[WEIGHT if WEIGHT in columns else EVENT].where
        rows.set(weight=single_precision(np.abs(weights), where))
        void |= {"no weight": np.isnan(weights), "weight of 0": weights == 0}
    if quantities is not None:
        void["quantity of 0"], quantities = quantities == 0, quantities.clip(-1e25, 1e25)
    elif is_rated_by_quantity and least is not None and (ratings < least).any():
        # The threshold was asked for in place of returns, so a row under it takes nothing back.
        quantities = np.where(ratings < least, _NEXT_TO_NOTHING, 1)
    judge(rows, void, unwanted, quantities)


def judge(
    rows: SourceRows,
    void: Mapping[str, Mask],
    unwanted: Mapping[str, Mask],
    quantities: Floats | None = None,
) -> None:
    """Drop the ``void`` rows, and turn the ``unwanted`` into dislikes. Both are by reason."""
    if quantities is not None:
        unwanted = {**unwanted, "return": quantities < 0}
    is_counted = np.zeros(len(rows), bool)
    for marks in (void, unwanted):
        is_void = is_counted.copy()
        for reason, marked in marks.items():
            rows.dropped[reason] += int((marked & ~is_counted).sum())
            is_counted |= marked
    is_unwanted = is_counted & ~is_void
    if quantities is not None:
        rows.set(quantity=np.where(is_unwanted, quantities.clip(max=0), quantities).astype("f4"))
    elif is_unwanted.any():
        rows.set(quantity=(~is_unwanted).astype(np.float32))
    if is_void.any():
        rows.keep(~is_void)


def _event_weights(column: ParsedColumn | None, selection: SelectedColumns) -> Floats | None:
    """None where a column that nobody named is empty, or is a ``type`` of something else."""
    if not isinstance(column, EventColumn):
        return None
    kinds, settings = list(column.kinds), selection.settings
    if not (settings.event_col or settings.event_weights):
        is_vague = simplified(selection.table.columns[selection.used[EVENT]]) == "type"
        usual = sum(usual_weight(kind) is not None for kind in kinds)
        if not kinds or (is_vague and 2 * usual <= len(kinds)):
            return None
    weights = np.array([*event_weights(kinds, settings.weight_by_event, column.where), np.nan])
    return weights[np.nan_to_num(column.finish(np.sign), nan=-1).astype(np.intp)]
