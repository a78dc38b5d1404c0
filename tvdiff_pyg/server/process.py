"""Listening until told to stop."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option, spelling_flags
from tvdiff_pyg.server import limits
from tvdiff_pyg.server.app import create_app
from tvdiff_pyg.server.following import Follower
from tvdiff_pyg.serving.queries import Policy

TOKEN_VARIABLE = "TVDIFF_TOKEN"


def serve_run(
    path: Path,
    host: str,
    port: int,
    device: str,
    unknown: Policy,
    queue: int,
    report: Callable[[str], None],
) -> None:
    """Return after SIGTERM or SIGINT, once the requests that were under way are answered."""
    token = _read_token()
    runs = Follower(path, device, report)
    config = uvicorn.Config(
        create_app(runs, unknown, token, queue),
        log_level="warning",
        access_log=False,
        lifespan="on",
        ws="none",
        timeout_keep_alive=limits.IDLE_SECONDS,
        timeout_graceful_shutdown=limits.DRAIN_SECONDS,
    )
    # Uvicorn raises the signal again once it has drained. Answers name JSON keys, and no flags.
    with _listen(host, port) as listener, spelling_flags(False), suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        if token is None and not ip_address(address).is_loopback:
            report(
                f"Anyone who can reach this port gets answers. Set {TOKEN_VARIABLE} to stop that."
            )
        shown = f"[{address}]" if listener.family == socket.AF_INET6 else address
        report(f"Serving {runs.current.name} at http://{shown}:{port}")
        uvicorn.Server(config).run([listener])


def _read_token() -> str | None:
    if TOKEN_VARIABLE not in os.environ:
        return None
    token = os.environ[TOKEN_VARIABLE].strip()
    # An empty one is more likely a secret that failed to arrive than a wish for none.
    if not (token and token.isascii() and token.isprintable()):
        raise SettingsError(f"{TOKEN_VARIABLE} must hold printable ASCII text, or be unset.")
    return token


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host} at port {port}: {error.strerror}. Choose another "
            f"{option('host')} or {option('port')}."
        ) from None
    # Connections inherit this. Without it, each answer's body waits for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
