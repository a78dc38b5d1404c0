"""TV-Diff's presets."""

from typing import Any

IN_ORDER: dict[str, Any] = {
    "order_steps": 20,
    "hidden": 256,
    "dropout": 0.2,
    "softmax_items": 2048,
    "time_fusion": "sum",
    "patience": 3,
}
"""What the size rule changes on ordered data."""

PRESETS: dict[str, dict[str, Any]] = {
    # The paper's settings, where they differ from the defaults of TVDiffSettings (Gowalla's). Only
    # Gowalla's are a released configuration; the others are inferred from the authors' sweeps.
    "paper": {
        "lastfm": {
            "entropy": "bpr",
            "temperature": 1,
            "steps": 50,
            "noise_scale": 1e-4,
            "beta_min": 5e-4,
            "beta_max": 5e-3,
            "gamma": 0.5,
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
        "ranker": True,
        "item_features": True,
        "lastfm": {
            "entropy": "softmax",
            "energy_weight": 0,
            "history_power": 0.5,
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
            "neighbor_weight": "auto",
            "inference_steps": "auto",
        },
        "amazon-beauty": {
            "entropy": "softmax",
            "energy_weight": 0,
            "history_power": 0.5,
            "time_fusion": "gate",
            "learning_rate": 0.003,
            "softmax_scale": 5.25,
            "item_norm_power": 0.85,
            "patience": 4,
            "epochs": 60,
            "popularity_power": 0.05,
            "filter_weight": 0.3,
            "filter_power": 0.0,
            "neighbor_weight": "auto",
            "inference_steps": "auto",
        },
        "yelp2018": {
            "entropy": "softmax",
            "energy_weight": 0,
            "history_power": 0.5,
            "learning_rate": 0.003,
            "spectral_init": 1,
            "patience": 4,
            "epochs": 60,
            "popularity_power": -0.05,
            "filter_weight": 0.45,
            "filter_power": 0.15,
            "neighbor_weight": "auto",
            "inference_steps": "auto",
        },
        "gowalla": {
            "spectral_init": 1,
            "temperature": 20,
            "learning_rate": 0.002,
            "patience": 3,
            "epochs": 12,
            "popularity_power": 0.05,
            "filter_weight": 0.45,
            "neighbor_weight": "auto",
            "inference_steps": "auto",
        },
        "gowalla-lightgcn": {
            "spectral_init": 1,
            "temperature": 20,
            "learning_rate": 0.002,
            "patience": 3,
            "epochs": 12,
            "popularity_power": 0.05,
            "filter_weight": 0.45,
            "neighbor_weight": "auto",
            "inference_steps": "auto",
        },
    },
}
