"""Signals, which say something of a user and an item, and the ranker that weighs them."""
