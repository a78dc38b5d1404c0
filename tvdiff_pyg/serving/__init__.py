"""Ids in, ranked ids out."""

from tvdiff_pyg.serving.recommender import Recommender
from tvdiff_pyg.serving.records import (
    Item,
    Neighbor,
    Reason,
    Recommendation,
    ScoredPair,
    ServingWarning,
    SignalEffect,
    SimilarPair,
)

__all__ = [
    "Item",
    "Neighbor",
    "Reason",
    "Recommendation",
    "Recommender",
    "ScoredPair",
    "ServingWarning",
    "SignalEffect",
    "SimilarPair",
]
