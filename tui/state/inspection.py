"""The client of the ``inspect`` command, which reads a file as training would."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE

from pydantic import BaseModel

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.tui.state.train_process import (
    PROGRAM,
    TrainRequest,
    child_environment,
    last_error,
    repeated_flags,
)


class Inspection(BaseModel):
    rows: int
    users: int
    items: int
    train_pairs: int
    test_pairs: int
    dropped: dict[str, int]
    notes: list[str]
    first_users: list[str]
    first_items: list[str]
    items_with_features: int | None = None
    new_items: int | None = None


async def inspect_data(request: TrainRequest) -> Inspection:
    """Raises :class:`DataError` with the command's message. Cancelling it ends the process."""
    child = await asyncio.create_subprocess_exec(
        *(*PROGRAM, "inspect", "--json", *reading_flags(request), "--", request.source),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        env=child_environment(),
    )
    try:
        printed, errors = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        reason = last_error(errors.decode(errors="replace"))
        raise DataError(reason or f"Reading ended with code {child.returncode}.")
    return Inspection.model_validate_json(printed)


def reading_flags(request: TrainRequest) -> list[str]:
    """The request's data settings as flags, since ``inspect`` has no ``--set``."""
    given = {k: v for k, v in request.values.items() if k in DataSettings.model_fields and v != ""}
    settings, flags = DataSettings.parse(given), []
    for name in given:
        flag, value = name.replace("_", "-"), getattr(settings, name)
        if isinstance(value, bool):
            flags.append(f"--{'no-' * (not value)}{flag}")
        else:
            flags += repeated_flags(name, value if isinstance(value, tuple) else [value])
    return flags
