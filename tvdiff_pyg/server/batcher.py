"""Gathering the requests that arrive together, since a block costs far less than its rows alone."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from tvdiff_pyg.server import limits

_Request = TypeVar("_Request")
_Result = TypeVar("_Result")

# How long to wait for the clients of the last block: a share of the time that it took.
_PATIENCE_SHARE, _MOST_PATIENCE_SECONDS = 0.5, 0.02


class Batcher(Generic[_Request, _Result]):
    """A bounded queue, which one thread empties a block at a time.

    Clients that were answered together tend to come back together. So a block waits briefly for as
    many requests as were under way when the last one ended, and a lone client never waits.

    Args:
        answer: Gives each request's result or failure.
        capacity: The most requests that may wait.
    """

    def __init__(
        self, answer: Callable[[list[_Request]], Sequence[_Result | Exception]], capacity: int
    ) -> None:
        self._answer, self._capacity = answer, capacity
        self._waiting: deque[tuple[_Request, asyncio.Future[_Result]]] = deque()
        self._arrival = asyncio.Event()

    def __len__(self) -> int:
        return len(self._waiting)

    async def ask(self, request: _Request) -> _Result:
        """Raises ``asyncio.QueueFull`` at once if too many are waiting."""
        if len(self) >= self._capacity:
            raise asyncio.QueueFull
        result: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, result))
        self._arrival.set()
        return await result

    async def run(self) -> None:
        """Answer until cancelled."""
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "scoring") as thread:
            while True:
                await self._until_waiting(1)
                block = [self._waiting.popleft() for _ in range(min(len(self), limits.BLOCK))]
                block = [asked for asked in block if not asked[1].cancelled()]  # Clients may go.
                if not block:
                    continue
                start = loop.time()
                await self._answer_block(block, thread)
                expected = min(len(block) + len(self), limits.BLOCK, self._capacity)
                patience = min((loop.time() - start) * _PATIENCE_SHARE, _MOST_PATIENCE_SECONDS)
                if expected > 1:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(patience):
                            await self._until_waiting(expected)

    async def _until_waiting(self, count: int) -> None:
        while len(self) < count:
            self._arrival.clear()
            await self._arrival.wait()

    async def _answer_block(
        self, block: list[tuple[_Request, asyncio.Future[_Result]]], thread: ThreadPoolExecutor
    ) -> None:
        requests = [request for request, _ in block]
        try:
            results = await asyncio.wrap_future(thread.submit(self._answer, requests))
        except Exception as error:
            results = [error] * len(block)
        for (_, future), result in zip(block, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
