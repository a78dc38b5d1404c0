"""Nearest items by their features."""
