"""Expected failures. Each message says what went wrong, where, and what to try."""

__all__ = [
    "DataError",
    "RunError",
    "ServingError",
    "SettingsError",
    "TVDiffError",
    "TrainingError",
]


class TVDiffError(Exception):
    """The family of all expected failures."""


class SettingsError(TVDiffError, ValueError):
    """A setting or an argument is unknown, out of range, or at odds with another."""


class DataError(TVDiffError):
    """Data could not be fetched, read or prepared."""


class NoRowsError(DataError):
    """A table has its header and nothing more."""


class RunError(TVDiffError):
    """A run folder is missing, damaged, in use, or in the wrong state."""


class TrainingError(TVDiffError):
    """A model diverged, or does not fit the machine."""


class ServingError(TVDiffError):
    """A request names unknown ids, or asks what the model cannot answer."""
