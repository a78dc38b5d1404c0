"""Noticing that another host has died, which closes no connection.

The kernel does the asking and the answering, so a process that is merely busy is never taken for
dead, as it could be if a thread of its own had to answer.
"""

import errno
import socket
import sys

import psutil

SILENCE_SECONDS = 15
_PROBE_SECONDS = 3


def open_connections() -> set[int]:
    """The descriptors of this process's live TCP connections. They are watched on Linux alone."""
    if sys.platform != "linux":
        return set()
    connections = psutil.Process().net_connections("tcp")
    return {each.fd for each in connections if each.status == psutil.CONN_ESTABLISHED}


def break_when_silent(descriptor: int) -> None:
    """Have the kernel probe a connection, and break it once its other end stops answering."""
    if sys.platform != "linux":
        return
    try:
        own = socket.socket(fileno=socket.dup(descriptor))
    except OSError as error:
        if error.errno in (errno.EBADF, errno.ENOTSOCK):
            return  # gloo's thread has closed it, since the other end has gone.
        raise
    with own:
        own.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        own.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_SECONDS)
        own.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, _PROBE_SECONDS)
        own.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * SILENCE_SECONDS)
