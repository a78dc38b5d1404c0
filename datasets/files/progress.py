"""Progress of a long read, as ``INFO`` records of the logger ``tvdiff_pyg.datasets``."""

import logging
from time import monotonic

QUIET_SECONDS = 3.0

_logger = logging.getLogger("tvdiff_pyg.datasets")


class ReadingProgress:
    """Stays quiet for a few seconds after it is made, and after each record."""

    def __init__(self) -> None:
        self._last = monotonic()

    def report(self, name: str, rows: int, share: float | None = None) -> None:
        if monotonic() - self._last >= QUIET_SECONDS:
            self._last = monotonic()
            done = "" if share is None else f" ({share:.0%})"
            _logger.info("Reading %s: %s rows so far%s", name, f"{rows:,}", done)
