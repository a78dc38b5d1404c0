"""DDRM."""
