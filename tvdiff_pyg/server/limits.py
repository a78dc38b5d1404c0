"""What the server refuses at once, so that no request can keep the others waiting for long."""

BODY_BYTES = 2**20
LIST_LENGTH = 1000
"""The largest ``k``, and the most ``items`` in a request."""
OFFSET = 10_000
QUEUE = 256
"""The most requests that wait to be scored, unless a flag says otherwise."""
BLOCK = 64
"""The most requests that are scored together."""
QUICK_SECONDS = 0.005
"""The longest that a block may be expected to take, if it is to be scored on the event loop."""
SETTLE_SECONDS, EMPTY_FILE_SECONDS = 0.75, 10.0
"""How long an allow or deny file must stay as it is, before it is taken to be whole."""
SPARE_CONNECTIONS = 512
"""Beyond those of a full queue. The usual limit of 1,024 open files has room for both."""
REQUEST_SECONDS = 30
"""From a connection's opening, or a later request's first byte, to the end of the answer."""
DRAIN_SECONDS = 30
IDLE_SECONDS = 75
"""Longer than proxies usually keep a connection, so that none is closed as they reuse it."""
