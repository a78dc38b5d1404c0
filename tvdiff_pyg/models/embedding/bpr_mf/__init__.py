"""BPR-MF."""
