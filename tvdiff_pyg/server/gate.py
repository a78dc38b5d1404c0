"""What every request passes before it is parsed: who may ask, the body's limit and the clock."""

import asyncio
import hmac
import json
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tvdiff_pyg.server import limits
from tvdiff_pyg.server.metrics import Metrics

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_OPEN_ROUTE = "/health"  # Probes of health seldom can send a token.
_CLIENT_GONE = 499  # nginx's status for it. It is counted, and never sent.
_PORT = re.compile(r":\d*$")


class Gate:
    """ASGI middleware.

    Args:
        token: The bearer token that requests must carry, if any.
        hosts: With no token, the names under which the server may be asked. None allows any.
        routes: The paths that get a label of their own in the metrics.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        hosts: Collection[str] | None,
        metrics: Metrics,
        routes: Collection[str],
    ) -> None:
        self._app, self._token, self._hosts = app, token, hosts
        self._metrics, self._routes = metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route = scope["path"] if scope["path"] in self._routes else "other"
        start, status = time.perf_counter(), _CLIENT_GONE

        async def watched_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        headers = MutableHeaders(scope=scope)
        # Every body is JSON, whatever a client such as `curl -d` calls it.
        headers["content-type"] = "application/json"
        try:
            await (self._refusal(route, headers) or self._admit)(scope, receive, watched_send)
        except Exception:
            status = 500
            raise
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)

    def _refusal(self, route: str, headers: Headers) -> Response | None:
        if self._token is not None:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
            if not (matches and scheme.lower() == "bearer") and route != _OPEN_ROUTE:
                advice = "Send the server's token in the header 'Authorization: Bearer TOKEN'."
                return problem(401, advice, {"WWW-Authenticate": "Bearer"})
        elif self._hosts is not None:
            # A web page can point its own name at loopback, and its browser then lets it read.
            host = _PORT.sub("", headers.get("host", "localhost")).lower()
            if host not in self._hosts:
                return problem(403, "This server has no token, so its Host must be localhost.")
        return _too_large() if int(headers.get("content-length", 0)) > limits.BODY_BYTES else None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Read the body, and work on the request for as long as its client waits."""
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > limits.BODY_BYTES:
                return await _too_large()(scope, receive, send)

        async def whole_body() -> Message:
            return {"type": "http.request", "body": bytes(body)}

        async def give_up_with_client() -> None:
            await receive()  # After the body, the only message is that the client has gone.
            deadline.reschedule(0)

        with suppress(TimeoutError):
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(give_up_with_client())
                try:
                    await self._app(scope, whole_body, send)
                finally:
                    watcher.cancel()


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """An error's answer. It is all ASCII, since it may quote text that UTF-8 cannot encode."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def _too_large() -> Response:
    return problem(413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes.")
