"""MultiVAE."""
