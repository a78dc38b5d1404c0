"""One signal in each file."""
