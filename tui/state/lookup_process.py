"""The client of the ``lookup`` command, which loads models so that the dashboard need not."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable

from pydantic import BaseModel

from tvdiff_pyg.tui.state.train_process import PROGRAM, child_environment

_LONGEST_LINE = 2**28


class LookupRequest(BaseModel):
    run: str
    user: str | None
    cart: list[str] | None = None
    k: int = 20
    item: str | None = None
    """Ask why this item is recommended, and not for the lists."""


class LookupItem(BaseModel):
    id: str
    title: str = ""
    score: float | None = None


class LookupResponse(BaseModel):
    history: list[LookupItem] = []
    recommendations: list[LookupItem] = []
    signals: dict[str, float] = {}
    """What each of the ranker's signals adds to the item's score, by its title."""
    causes: list[LookupItem] = []
    """Items of the cart or the history, each with what the item's score would lose without it."""
    notes: list[str] = []
    error: str | None = None


class LookupProcess:
    """A child process that answers each JSON line with another. The first request starts it."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._lock = asyncio.Lock()

    async def ask(
        self, request: LookupRequest, wanted: Callable[[], bool]
    ) -> LookupResponse | None:
        """The response, or None if it is no longer ``wanted`` when the request's turn comes."""
        async with self._lock:
            if not wanted():
                return None
            if self._process is None or self._process.returncode is not None:
                self._process = await asyncio.create_subprocess_exec(
                    *PROGRAM,
                    "lookup",
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                    limit=_LONGEST_LINE,
                    env=child_environment(),
                )
            stdin, stdout = self._process.stdin, self._process.stdout
            assert stdin and stdout
            stdin.write(request.model_dump_json().encode() + b"\n")
            if line := await stdout.readline():
                return LookupResponse.model_validate_json(line)
            code = await self._process.wait()
            return LookupResponse(
                error=f"The lookup process ended with code {code}. "
                "`tvdiff-pyg recommend` on this run will show why."
            )

    async def close(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.wait()
