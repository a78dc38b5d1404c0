"""Models that score from the most alike users or sessions."""
