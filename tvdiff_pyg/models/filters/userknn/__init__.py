"""UserKNN."""
