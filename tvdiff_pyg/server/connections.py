"""Limits on connections. Uvicorn's own apply only once a whole request has come."""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

from tvdiff_pyg.server import limits


def limited_protocol(capacity: int) -> type[asyncio.Protocol]:
    """Uvicorn's HTTP protocol, with a time limit on each request and ``capacity`` connections."""

    class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._start_clock(idle=False)
            # The stalest makes room, so that silent connections cannot shut others out.
            if len(self.connections) > capacity:
                stalest = min(self.connections, key=lambda connection: connection.since)
                self.connections.discard(stalest)
                stalest.transport.abort()

        def data_received(self, data: bytes) -> None:
            if self._idle:
                self._start_clock(idle=False)
            super().data_received(data)

        def on_response_complete(self) -> None:
            self._start_clock(idle=True)
            super().on_response_complete()

        def connection_lost(self, error: Exception | None) -> None:
            self._stop_clock()
            super().connection_lost(error)

        def _start_clock(self, idle: bool) -> None:
            self._stop_clock()
            self._idle, self.since = idle, self.loop.time()
            seconds = limits.IDLE_SECONDS if idle else limits.REQUEST_SECONDS
            self._timer = self.loop.call_later(seconds, self.transport.abort)

        def _stop_clock(self) -> None:
            if self._timer:
                self._timer.cancel()

    return Connection
