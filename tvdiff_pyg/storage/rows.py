"""Rows and item features as named arrays, which is how they are saved and sent."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.runs.manifest import DataSummary

Arrays = Mapping[str, NDArray[Any]]

_SUFFIXES = {"timestamp": "time", "weight": "weight", "order_key": "order", "quantity": "quantity"}


def row_arrays(name: str, rows: Interactions) -> dict[str, NDArray[Any]]:
    log = rows.log
    columns = {f"{name}.{_SUFFIXES[key]}": column for key, column in log.columns.items()}
    return {name: log.pairs.astype(np.int32, copy=False), **columns}


def shared_arrays(rows: Interactions) -> dict[str, NDArray[Any]]:
    """What all of a run's rows have in common: the guests, and the items' features."""
    arrays: dict[str, NDArray[Any]] = {} if rows.guests is None else {"guests": rows.guests}
    if features := rows.features:
        arrays["tokens"] = features.entries.astype(np.int32)
        arrays["tokens.weight"] = features.token_weights.data
        arrays["tokens.count"] = np.array([features.token_weights.shape[1]], np.int64)
        arrays["vectors"] = features.numbers
    return arrays


def waiting_arrays(waiting: SourceRows | None) -> dict[str, NDArray[Any]]:
    """The ids are kept here, as JSON's bytes, since serving reads all of ``ids.json``."""
    if waiting is None:
        return {}
    ids = bytearray(json.dumps([waiting.user_ids, waiting.item_ids]).encode())
    return row_arrays("waiting", waiting.rows) | {"waiting.ids": np.frombuffer(ids, np.uint8)}


def read_shared(arrays: Arrays, about: DataSummary) -> Interactions:
    """No rows, with all that a run's rows have in common."""
    features = None
    if "tokens" in arrays:
        entries = arrays["tokens"], arrays["tokens.weight"], int(arrays["tokens.count"][0])
        features = ItemFeatures.from_entries(*entries, arrays["vectors"])
    return Interactions(
        np.empty((2, 0), np.int32),
        (about.users, about.items),
        ordered=about.ordered,
        repeats=about.repeats,
        features=features,
        cold_start=about.cold_start,
        guests=arrays.get("guests"),
    )


def read_log(name: str, arrays: Arrays, like: Interactions) -> Interactions:
    columns: dict[str, Any] = {key: arrays.get(f"{name}.{end}") for key, end in _SUFFIXES.items()}
    return replace(like, pairs=arrays[name], **columns)


def read_waiting(arrays: Arrays, like: Interactions) -> SourceRows | None:
    if "waiting" not in arrays:
        return None
    users, items = json.loads(arrays["waiting.ids"].tobytes())
    like = replace(like, shape=(len(users), len(items)), features=None, guests=None)
    return SourceRows(read_log("waiting", arrays, like), users, items)
