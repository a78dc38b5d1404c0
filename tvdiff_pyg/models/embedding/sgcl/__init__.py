"""SGCL."""
