"""ChebyCF."""
