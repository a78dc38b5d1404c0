"""AHNS."""
