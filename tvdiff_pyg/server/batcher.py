"""The queue of requests. Those that are waiting when the model is free are scored together."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from tvdiff_pyg.server import limits

_Request = TypeVar("_Request")
_Result = TypeVar("_Result")


class Batcher(Generic[_Request, _Result]):
    """A bounded queue, which is emptied a block at a time. No request waits for others to come.

    A block that promises to be quick is answered on the event loop, which saves two handovers
    between threads. Any other goes to a thread, so that the server stays able to answer probes.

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
        loop, seconds_each = asyncio.get_running_loop(), math.inf
        with ThreadPoolExecutor(1, "scoring") as thread:
            while True:
                while not self._waiting:
                    self._arrival.clear()
                    await self._arrival.wait()
                block = [self._waiting.popleft() for _ in range(min(len(self), limits.BLOCK))]
                if block := [asked for asked in block if not asked[1].cancelled()]:  # Clients go.
                    start, is_quick = loop.time(), seconds_each * len(block) < limits.QUICK_SECONDS
                    await self._answer_block(block, None if is_quick else thread)
                    seconds_each = (loop.time() - start) / len(block)

    async def _answer_block(
        self,
        block: list[tuple[_Request, asyncio.Future[_Result]]],
        thread: ThreadPoolExecutor | None,
    ) -> None:
        requests = [request for request, _ in block]
        try:
            if thread is None:
                results = self._answer(requests)
            else:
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
