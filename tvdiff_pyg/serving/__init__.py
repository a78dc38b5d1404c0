"""Ids in, ranked ids out."""

from tvdiff_pyg.serving.recommender import Recommender
from tvdiff_pyg.serving.records import (
    Companion,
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
    "Companion",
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
