"""TV-Diff's presets."""

from typing import Any

from tvdiff_pyg.settings.ranker import LEAST_DEGREES

_SOFTMAX: dict[str, Any] = {
    "entropy": "softmax",
    "energy_weight": 0,
    "history_power": 0.5,
    "neighbor_weight": "auto",
    "inference_steps": "auto",
}
ANY_DATA: dict[str, Any] = _SOFTMAX | {
    "time_fusion": "gate",
    "learning_rate": 0.003,
    "hidden": 512,
    "popularity_power": "auto",
    "filter_weight": "auto",
    "filter_power": "auto",
}
"""The part of the size rule that does not depend on the size."""
FOR_LARGE_DATA: dict[str, Any] = {
    "hidden": 256,
    "epochs": 40,
    "patience": 3,
    "checkpoint_seconds": 30,
}
"""What the size rule changes on large data, where the ranker makes up for a lesser denoiser. A
larger catalogue keeps gaining a little for longer, so only a cap keeps the time in proportion."""
IN_ORDER: dict[str, Any] = {
    "order_steps": 20,
    "hidden": 128,
    "dropout": 0.2,
    "softmax_items": 1024,
    "learning_rate": 0.005,
    "patience": 2,
}
"""What the size rule changes on ordered data."""
FOR_HIDDEN_ITEMS: dict[str, Any] = {"feature_scale": 1, "message_dropout": 0.9, "patience": 2}
"""What it changes under the item split. A hidden item may lie anywhere in a history, so order is
not used."""

_LARGE: dict[str, Any] = FOR_LARGE_DATA | {
    "learning_rate": 0.003,
    "spectral_init": 1,
    "patience": 2,
    "filter_weight": 0.45,
    "neighbor_weight": "auto",
    "inference_steps": "auto",
}
# Its users stay in one town, which a sampled softmax learns far more slowly than the paper's loss.
_GOWALLA: dict[str, Any] = _LARGE | {
    "hidden": 128,
    "temperature": 20,
    "epochs": 6,
    "popularity_power": 0.05,
}
_NEXT_ITEM: dict[str, Any] = ANY_DATA | IN_ORDER | {"batch_size": 2048, "ranker_users": 40_000}

_BENCHMARKS: dict[str, dict[str, Any]] = {
    "lastfm": _SOFTMAX
    | {
        "learning_rate": 0.002,
        "hidden": 512,
        "softmax_scale": 13.0,
        "item_norm_power": 0.5,
        "dropout": 0.3,
        "patience": 6,
        "batch_size": 128,
        "epochs": 80,
        "softmax_items": 16384,
        "filter_weight": 0.3,
    },
    "amazon-beauty": _SOFTMAX
    | _LARGE
    | {
        "time_fusion": "gate",
        "learning_rate": 0.01,
        "softmax_items": 1024,
        "softmax_scale": 5.25,
        "item_norm_power": 0.85,
        "epochs": 60,
        "popularity_power": 0.05,
        "filter_weight": 0.3,
        "filter_power": 0.0,
    },
    "yelp2018": _SOFTMAX
    | _LARGE
    | {
        "learning_rate": 0.005,
        "softmax_items": 2048,
        "epochs": 30,
        "patience": 5,
        "popularity_power": -0.05,
        "filter_power": 0.15,
    },
    "gowalla": _GOWALLA,
    "gowalla-lightgcn": _GOWALLA,
    "beauty-next": _NEXT_ITEM,
    "sports-next": _NEXT_ITEM,
}

PRESETS: dict[str, dict[str, Any]] = {
    # The paper's settings, where they differ from the defaults of TVDiffSettings (Gowalla's). Only
    # Gowalla's are a released configuration; the others are inferred from the authors' sweeps.
    "paper": {
        "shard_tables": True,
        "lastfm": {
            "entropy": "bpr",
            "temperature": 1,
            "steps": 50,
            "noise_scale": 1e-4,
            "beta_min": 5e-4,
            "beta_max": 5e-3,
            "gamma": 0.5,
            "merge_equal_items": True,
        },
        "amazon-beauty": {
            "entropy": "bpr",
            "temperature": 0.5,
            "steps": 50,
            "noise_scale": 1e-4,
            "beta_max": 5e-3,
        },
        "douban-book": {"steps": 50},
        "yelp2018": {"steps": 10},
    },
    # The default model on the benchmarks, chosen on validation pairs. Other data gets the rule in
    # TVDiffSettings.for_size.
    "default": {
        "shard_tables": True,
        "ranker": True,
        "item_features": True,
        "fill_features": True,
        "feature_scale": 0.2,  # At full size, even useless features drown the users' message.
        **{
            name: values | {"least_degree": LEAST_DEGREES.get(name, 0)}
            for name, values in _BENCHMARKS.items()
        },
    },
}
