"""Training processes, which are started apart from the dashboard so that they outlive it."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.settings.plugins import VARIABLE, loaded_plugins, named_plugins

# -P keeps the user's own files, such as a random.py, from shadowing imports.
PROGRAM = (sys.executable, "-P", "-m", "tvdiff_pyg")
OUTPUT_NAME = "process.log"
_FLAGS = ("model", "preset", "device", "split", "items")
_OUTPUT_TAIL_BYTES = 8192
_READING = re.compile(r": ((\d+)% done, .* left|[\d,]+ rows so far)$")


@dataclass(frozen=True)
class TrainRequest:
    """A run to train: its data, and only the settings that depart from the preset."""

    source: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)

    def options(self) -> list[str]:
        """The settings as options of the ``train`` command."""
        words = []
        for name, value in self.values.items():
            text = as_text(value)
            if name == "deploy" and text:
                words.append("--deploy" if text == "true" else "--no-deploy")
            elif isinstance(value, list | tuple):
                words += repeated_flags(name, value)
            elif name in _FLAGS and text:
                words += [f"--{name}", text]
            else:
                words += ["--set", f"{name}={text}"]
        return words


def repeated_flags(name: str, values: Iterable[Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for value in values]


def as_text(value: Any) -> str:
    """A setting's value as it is typed on the command line."""
    if value is None:
        return ""
    if isinstance(value, list | tuple):  # A line of CSV, since an id may hold a comma.
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        return line.getvalue()
    return json.dumps(value) if isinstance(value, bool) else str(value)


def child_environment(*more_plugins: str) -> dict[str, str]:
    """It also names the files of all that the caller's own script registered."""
    plugins = dict.fromkeys([*named_plugins(), *loaded_plugins(), *more_plugins])
    return os.environ | {"PYTHONIOENCODING": "utf-8", VARIABLE: os.pathsep.join(plugins)}


class TrainProcess:
    """A process that this dashboard started on a run folder."""

    def __init__(self, folder: Path, arguments: list[str]) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / OUTPUT_NAME).open("wb") as output:
                self.process = subprocess.Popen(
                    [*PROGRAM, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=child_environment(),
                    **_detached(),
                )
        except OSError as error:
            raise RunError(f"Cannot start a run in {folder}: {error.strerror}.") from None
        self.cancelled = False

    @classmethod
    def train(cls, folder: Path, request: TrainRequest) -> "TrainProcess":
        return cls(folder, ["train", f"--out={folder}", *request.options(), "--", request.source])

    @classmethod
    def resume(cls, folder: Path, epochs: int | None) -> "TrainProcess":
        cap = ["--epochs", str(epochs)] if epochs else []
        return cls(folder, ["resume", *cap, "--", str(folder)])

    def cancel(self) -> None:
        """End a process that does not hold its run's lock yet. On Windows this is a hard kill."""
        self.cancelled = True
        self.process.terminate()


def _detached() -> dict[str, Any]:
    """The options of ``Popen`` that put a child beyond the terminal's hang-up and Ctrl-C."""
    if sys.platform == "win32":
        # The child gets a hidden console of its own, so closing the dashboard's does not end it.
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def read_output(folder: Path) -> str:
    """The end of what the run's last launched process printed."""
    try:
        with (folder / OUTPUT_NAME).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""


def reading_headway(folder: Path) -> tuple[str, float] | None:
    """How much of its data a launched process has read. It has no log yet, so it prints that."""
    found = _READING.search(read_output(folder))
    return (f"Reading the data: {found[1]}", int(found[2] or 0) / 100) if found else None


def final_error(folder: Path) -> str:
    """Why the run's last launched process ended."""
    return last_error(read_output(folder))


def last_error(printed: str) -> str:
    """The message that a command ended with, or the last line of its traceback."""
    output = "\n" + printed.strip()
    _, found, message = output.rpartition("\nError: ")
    return " ".join((message if found else output.rpartition("\n")[2]).split())
