"""Limits far above real use, which turn a wrong or damaged file into a quick, clear refusal."""

FILE_BYTES = 64 * 2**30
ROWS = 500_000_000
"""Also the most lines of a text file, blank ones included."""
COLUMNS = 100_000
LINE_CHARACTERS = 2**24
"""Also the longest quoted field, which may span lines."""
ID_CHARACTERS = 4096
