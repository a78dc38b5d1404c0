"""Interactions and item features as named tensors, which is how they are saved and sent."""

from collections.abc import Mapping

import torch
from torch import Tensor

from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.runs.manifest import DataSummary
from tvdiff_pyg.sparse import SparseMatrix


def row_tensors(name: str, rows: Interactions) -> dict[str, Tensor]:
    columns = {"": rows.edge_index.int(), ".time": rows.time, ".weight": rows.edge_weight}
    return {name + key: column.cpu() for key, column in columns.items() if column is not None}


def feature_tensors(features: ItemFeatures | None) -> dict[str, Tensor]:
    if features is None:
        return {}
    return {
        "tokens": features.tokens.edge_index.int().cpu(),
        "tokens.weight": features.tokens.value.cpu(),
        "tokens.count": torch.tensor([features.tokens.shape[1]]),
        "vectors": features.vectors.cpu(),
    }


def read_rows(
    name: str, tensors: Mapping[str, Tensor], about: DataSummary, features: ItemFeatures | None
) -> Interactions:
    return Interactions(
        tensors[name].long(),
        (about.users, about.items),
        time=tensors[f"{name}.time"] if about.timed else None,
        edge_weight=tensors.get(f"{name}.weight"),
        ordered=about.ordered,
        repeats=about.repeats,
        features=features,
        cold_start=about.cold_start,
    )


def read_features(tensors: Mapping[str, Tensor]) -> ItemFeatures | None:
    if "tokens" not in tensors:
        return None
    shape = (len(tensors["vectors"]), int(tensors["tokens.count"]))
    tokens = SparseMatrix.from_edge_index(tensors["tokens"], shape, tensors["tokens.weight"])
    return ItemFeatures(tokens, tensors["vectors"])
