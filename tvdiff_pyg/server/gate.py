"""What every request passes before it is parsed: the token, the body's limit and the clock."""

import hmac
import json
import time
from collections.abc import Collection, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tvdiff_pyg.server import limits
from tvdiff_pyg.server.metrics import Metrics

_OPEN_ROUTE = "/health"  # Probes of health seldom can send a token.


class Gate:
    """ASGI middleware. ``routes`` are the paths that get a label of their own in the metrics."""

    def __init__(
        self, app: ASGIApp, token: str | None, metrics: Metrics, routes: Collection[str]
    ) -> None:
        self._app, self._token, self._metrics, self._routes = app, token, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route = scope["path"] if scope["path"] in self._routes else "other"
        start, status = time.perf_counter(), 500

        async def watched_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        headers = MutableHeaders(scope=scope)
        # Every body is JSON, whatever a client such as `curl -d` calls it.
        headers["content-type"] = "application/json"
        app = self._app
        if route != _OPEN_ROUTE and not self._is_authorized(headers):
            advice = "Send the server's token in the header 'Authorization: Bearer TOKEN'."
            app = problem(401, advice, {"WWW-Authenticate": "Bearer"})
        try:
            await app(scope, _limited(receive, int(headers.get("content-length", 0))), watched_send)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)

    def _is_authorized(self, headers: Headers) -> bool:
        if self._token is None:
            return True
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        return matches and scheme.lower() == "bearer"


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """An error's answer. It is all ASCII, since it may quote text that UTF-8 cannot encode."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def _limited(receive: Receive, declared: int) -> Receive:
    """Refuse a body by its declared length before any is read, or else as it grows."""
    size = 0

    async def limited() -> Message:
        nonlocal size
        if declared <= limits.BODY_BYTES:
            message = await receive()
            size += len(message.get("body", b""))
            if size <= limits.BODY_BYTES:
                return message
        raise HTTPException(413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes.")

    return limited
