"""CODIGEM."""
