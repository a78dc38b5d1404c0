"""Retrieve, then rank: the index, each user's candidates, the signals and the ranker."""
