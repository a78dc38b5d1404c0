"""GF-CF."""
