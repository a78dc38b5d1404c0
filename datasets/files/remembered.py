"""The settings under which a later file is read as an earlier one was."""

from collections.abc import Collection

from tvdiff_pyg.settings import DataSettings


class Remembered(DataSettings):
    """A run's data settings, with what reading its first file worked out."""

    date_order: str | None = None
    given: frozenset[str] = frozenset()
    """The settings that were given for this file, and are not merely remembered."""

    def refuse(self, names: Collection[str], reason: str) -> None:
        """A remembered setting that does not apply, such as a CSV's separator, is passed over."""
        super().refuse(self.given.intersection(names), reason)
