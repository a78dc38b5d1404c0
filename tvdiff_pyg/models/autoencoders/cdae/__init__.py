"""CDAE."""
