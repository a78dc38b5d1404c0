"""Comparing models, tuning their settings and reproducing the paper's experiments."""
