"""TV-Diff."""
