"""BSPM."""
