"""V-SKNN."""
