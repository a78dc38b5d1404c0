"""What was read, in figures."""

from typing import Any

import torch

from tvdiff_pyg.datasets.graph import RATES, LoadedData

_EXAMPLES = 5


def summarize(loaded: LoadedData) -> dict[str, Any]:
    """Plain values, in which the rows are the interactions plus all that was dropped."""
    users, items, edges = loaded.data["user"], loaded.data["item"], loaded.data[RATES]
    train, test = edges.edge_index.size(1), edges.edge_label_index.size(1)
    summary = {
        "rows": train + test + sum(loaded.dropped.values()),
        "users": users.num_nodes,
        "items": items.num_nodes,
        "interactions": train + test,
        "train_pairs": train,
        "test_pairs": test,
        "dropped": loaded.dropped,
        "notes": loaded.notes,
        "first_users": users.ids[:_EXAMPLES],
        "first_items": items.ids[:_EXAMPLES],
    }
    if features := loaded.train.features:
        had = torch.cat([edges.edge_index[1], edges.edge_label_index[1]]).unique()
        summary |= {
            "items_with_features": int(features.described.sum()),
            "new_items": items.num_nodes - len(had),
            "tokens": features.tokens.shape[1],
            "vector_width": features.vectors.size(1),
        }
    return summary
