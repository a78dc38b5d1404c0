"""A trained run without some of its users or items, in memory. Nothing is trained again."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.hardware import seeded
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.models import Model
from tvdiff_pyg.models.embedding.base import EmbeddingModel
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.settings import RunConfig, model_info
from tvdiff_pyg.settings.models import built_in_models
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import TrainedRun, build_model


def without(
    run: TrainedRun, users: Collection[str] = (), items: Collection[str] = ()
) -> TrainedRun:
    """The others keep their order and their learnt weights. What has a closed form is refitted."""
    old = run.data
    kept = _others(old.ids.users, users), _others(old.ids.items, items)
    train, validation, test = (
        _rows(part, *kept) for part in (old.train_rows, old.validation_rows, old.test_rows)
    )
    sparse = None if old.sparse is None else _rows(old.sparse, *kept)
    if waiting := old.waiting:
        rows = _rows(
            waiting.rows, _others(waiting.user_ids, users), _others(waiting.item_ids, items)
        )
        user_ids = [id_ for id_ in waiting.user_ids if id_ not in users]
        item_ids = [id_ for id_ in waiting.item_ids if id_ not in items]
        waiting = replace(waiting, rows=rows.log, user_ids=user_ids, item_ids=item_ids)
    ids = _ids(old.ids, *kept)
    data = RunData(ids, train, validation, test, old.test_is_history, waiting or None, sparse)
    if not len(data.train_rows):
        raise RunError("That would leave the run with no training row. Train afresh.")

    model = build_model(run.config, data.rows_of(run.phase))
    with torch.no_grad(), seeded(model.device, run.config.training.seed):
        if not model_info(run.config.model).closed_form:
            smaller = _smaller_model(run, kept, model.interactions.shape)
            model.warm_start(smaller)
            if smaller.interactions.shape == model.interactions.shape:
                model.load_weights(smaller.state_dict())
        model.fit()
    model.choose(dict(run.model.settings))
    return replace(run, data=data, model=model, index=None)


def _others(ids: list[str], gone: Collection[str]) -> Mask:
    return np.array([id_ not in gone for id_ in ids], bool)


def _rows(rows: Interactions, users: Mask, items: Mask) -> Interactions:
    log, features = rows.log, rows.features
    log = log[users[log.user] & items[log.item]]
    pairs = np.stack([users.cumsum()[log.user], items.cumsum()[log.item]]) - 1
    if features:
        weights = features.token_weights[np.flatnonzero(items)]
        features = replace(features, token_weights=weights, numbers=features.numbers[items])
    guests = None if rows.guests is None else rows.guests[users]
    shape = (int(users.sum()), int(items.sum()))
    return replace(log, pairs=pairs, shape=shape, features=features, guests=guests).settled()


def _ids(ids: Ids, users: Mask, items: Mask) -> Ids:
    def of_items(columns: Mapping[str, list[Any]] | None) -> Mapping[str, list[Any]] | None:
        return columns and {name: [*compress(cells, items)] for name, cells in columns.items()}

    is_unavailable = np.isin(np.arange(len(items)), ids.unavailable)
    changes = {
        "users": [*compress(ids.users, users)],
        "items": [*compress(ids.items, items)],
        "titles": ids.titles and [*compress(ids.titles, items)],
        "catalogue": of_items(ids.catalogue),
        "numbers": of_items(ids.numbers),
        "unavailable": np.flatnonzero(is_unavailable[items]).tolist(),
    }
    return ids.model_copy(update=changes)


def _smaller_model(run: TrainedRun, kept: tuple[Mask, Mask], most: tuple[int, int]) -> Model[Any]:
    """One side goes at a time, so that a tensor which gets shorter is known to be that side's."""
    model = run.model
    for side, noun in enumerate(("user", "item")):
        rows = model.interactions
        own = kept[side][: rows.shape[side]]
        own = own & (own.cumsum() <= most[side])
        if not own.all():
            masks = [np.ones(count, bool) for count in rows.shape]
            masks[side] = own
            weights, model = model.state_dict(), build_model(run.config, _rows(rows, *masks))
            model.load_weights(_cut(run.config, weights, torch.from_numpy(own), model, noun))
    return model


def _cut(
    config: RunConfig, weights: Mapping[str, Tensor], kept: Tensor, smaller: Model[Any], noun: str
) -> dict[str, Tensor]:
    cut = dict(weights)
    for name, own in smaller.state_dict().items():
        table = weights[name]
        if not own.numel():  # It is for fit() to fill.
            cut[name] = own
        elif table.shape != own.shape:
            is_all_theirs = table.shape[1:] == own.shape[1:] and len(table) == len(kept)
            if not is_all_theirs and config.model not in built_in_models():
                raise RunError(
                    f"{config.title} cannot give up {noun}s: there is no telling which part of its "
                    f"{name!r} is whose. Train afresh without them."
                )
            follows_users = noun == "item" and isinstance(smaller, EmbeddingModel)
            start, rows = smaller.num_users * follows_users, kept.new_ones(len(table))
            rows[start : start + len(kept)] = kept
            cut[name] = table[rows.to(table.device)]
    return cut
