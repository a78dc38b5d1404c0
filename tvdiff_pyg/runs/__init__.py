"""Run folders and the events that training writes to them. Never loads torch."""

from tvdiff_pyg.runs.events import (
    EpochFinished,
    Event,
    Failed,
    Finished,
    Note,
    Progress,
    Result,
    Started,
    Stopped,
    Thermodynamics,
    Working,
)
from tvdiff_pyg.runs.folder import RunFolder, Status, find_runs
from tvdiff_pyg.runs.manifest import FORMAT_VERSION, Manifest

__all__ = [
    "FORMAT_VERSION",
    "EpochFinished",
    "Event",
    "Failed",
    "Finished",
    "Manifest",
    "Note",
    "Progress",
    "Result",
    "RunFolder",
    "Started",
    "Status",
    "Stopped",
    "Thermodynamics",
    "Working",
    "find_runs",
]
