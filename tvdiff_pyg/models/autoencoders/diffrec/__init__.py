"""DiffRec."""
