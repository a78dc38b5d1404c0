"""Each user's own items."""
