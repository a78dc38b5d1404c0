"""Recent best sellers."""
