"""HDRM."""
