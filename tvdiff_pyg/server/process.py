"""Listening until told to stop."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option, spelling_flags
from tvdiff_pyg.server import limits
from tvdiff_pyg.server.app import create_app
from tvdiff_pyg.server.connections import limited_protocol
from tvdiff_pyg.server.following import Follower
from tvdiff_pyg.server.gate import LOOPBACK_HOSTS
from tvdiff_pyg.serving.request import Policy

TOKEN_VARIABLE = "TVDIFF_TOKEN"


def serve_run(
    path: Path,
    host: str,
    port: int,
    device: str,
    unknown: Policy,
    queue: int,
    no_token: bool,
    report: Callable[[str], None],
    allow: Path | None = None,
    deny: Path | None = None,
) -> None:
    """Return after SIGTERM or SIGINT, once the requests that were under way are answered."""
    token, address = _read_token(), _resolve(host, port)
    is_local = ip_address(address).is_loopback
    if not (token or is_local or no_token):
        raise SettingsError(
            f"Anyone who can reach {address} could read any customer's list. Set {TOKEN_VARIABLE} "
            f"to a secret that clients must send, or give {option('no_token', True)} if the "
            "network itself is trusted."
        )
    shown = f"[{address}]" if ":" in address else address
    hosts = {*LOOPBACK_HOSTS, host.lower(), shown} if is_local else None
    runs = Follower(path, device, report, allow, deny)
    config = configure(create_app(runs, unknown, token, queue, hosts), queue)
    # Uvicorn raises the signal again once it has drained. Answers name JSON keys, and no flags.
    with _listen(address, port) as listener, spelling_flags(False), suppress(KeyboardInterrupt):
        report(f"Serving {runs.current.name} at http://{shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def configure(app: ASGIApp, queue: int = limits.QUEUE) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=limited_protocol(queue + limits.SPARE_CONNECTIONS),
        log_level="warning",
        access_log=False,
        lifespan="on",
        ws="none",
        timeout_keep_alive=limits.IDLE_SECONDS,
        timeout_graceful_shutdown=limits.DRAIN_SECONDS,
    )


def _read_token() -> str | None:
    if TOKEN_VARIABLE not in os.environ:
        return None
    token = os.environ[TOKEN_VARIABLE].strip()
    # An empty one is more likely a secret that failed to arrive than a wish for none.
    if not (token and token.isascii() and token.isprintable()):
        raise SettingsError(f"{TOKEN_VARIABLE} must hold printable ASCII text, or be unset.")
    return token


def _resolve(host: str, port: int) -> str:
    """The address that a host stands for. No host at all stands for every address."""
    with _explaining(host, port):
        found = socket.getaddrinfo(host or None, port, _family(host), flags=socket.AI_PASSIVE)
    return str(found[0][4][0])


def _listen(address: str, port: int) -> socket.socket:
    with _explaining(address, port):
        listener = socket.create_server((address, port), family=_family(address))
    # Connections inherit this. Without it, each answer's body waits for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


@contextmanager
def _explaining(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host} at port {port}: {error.strerror}. Choose another "
            f"{option('host')} or {option('port')}."
        ) from None
