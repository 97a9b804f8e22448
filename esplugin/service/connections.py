"""Timeouts and a limit for connections, so that stalled clients can't exhaust the file descriptors.

Uvicorn times out only a connection that is idle after a response, and its own limit refuses new clients rather than
stalled ones.
"""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from esplugin.service.auth import RawHeaders

HEADER_TIMEOUT_SECONDS = 10
BODY_TIMEOUT_SECONDS = 30
IDLE_TIMEOUT_SECONDS = 75
"""Longer than proxies keep an idle connection, so that the service never closes one while a proxy sends on it."""
MAX_HEADER_BYTES = 65_536
MAX_CONNECTIONS = 2_000
_RESERVED_DESCRIPTORS = 64
"""For models and libraries. Half of the remainder is left for connections to the engine."""


def reserve_connection_limit() -> int:
    """Raise the soft limit on file descriptors as needed and allowed, and return how many connections fit in it."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    required = 2 * MAX_CONNECTIONS + _RESERVED_DESCRIPTORS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    available = required if hard == resource.RLIM_INFINITY else min(required, hard)
    if soft != resource.RLIM_INFINITY and soft < available:
        resource.setrlimit(resource.RLIMIT_NOFILE, (available, hard))
    return max(8, (available - _RESERVED_DESCRIPTORS) // 2)


class ConnectionLimiter:
    """The open connections of one server. Use it only from that server's event loop."""

    def __init__(self, max_connections: int, has_token: Callable[[RawHeaders], bool]) -> None:
        self._max_connections, self._has_token = max_connections, has_token
        # Ordered sets, least recently served first.
        self._anonymous: dict[LimitedProtocol, None] = {}
        self._authenticated: dict[LimitedProtocol, None] = {}

    def add(self, connection: LimitedProtocol) -> None:
        """Register `connection`. At the limit, close the one that has waited longest for its client.

        It is taken from the larger group, so callers without the token can't displace those with it.
        """
        if len(self._anonymous) + len(self._authenticated) >= self._max_connections:
            group = max(self._anonymous, self._authenticated, key=len)
            if stalled := next((candidate for candidate in group if candidate.is_waiting_for_client), None):
                self._abort(stalled)
        self._anonymous[connection] = None

    def authenticate(self, connection: LimitedProtocol, headers: RawHeaders) -> None:
        """Move `connection` to the authenticated group if `headers` contain the token."""
        if connection in self._anonymous and self._has_token(headers):
            self._authenticated[connection] = self._anonymous.pop(connection)

    def mark_served(self, connection: LimitedProtocol) -> None:
        """Make `connection` the last of its group to be displaced."""
        for group in (self._anonymous, self._authenticated):
            if connection in group:
                group[connection] = group.pop(connection)

    def remove(self, connection: LimitedProtocol) -> None:
        """Unregister `connection`, if it is registered."""
        self._anonymous.pop(connection, None)
        self._authenticated.pop(connection, None)

    def close_expired(self) -> None:
        """Close the connections whose clients have exceeded a timeout."""
        now = time.monotonic()
        for connection in [*self._anonymous, *self._authenticated]:
            if connection.expires_at < now and connection.is_waiting_for_client:
                self._abort(connection)

    def _abort(self, connection: LimitedProtocol) -> None:
        self.remove(connection)
        connection.transport.abort()  # `close` would wait for a client that doesn't read.


class LimitedProtocol(HttpToolsProtocol):
    """An HTTP connection that reports to a `ConnectionLimiter`. A timeout covers an entire phase, not each byte."""

    def __init__(self, limiter: ConnectionLimiter, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limiter = limiter
        self._pending_request_count = 0
        """Complete requests received, minus responses sent. It is -1 after an error that preceded the body."""
        self._header_bytes: int | None = 0
        """None while a body is being read."""
        self._set_timeout(HEADER_TIMEOUT_SECONDS)

    @property
    def is_waiting_for_client(self) -> bool:
        """Whether progress depends on the client sending or reading, and not on a handler."""
        return self._pending_request_count <= 0 or self.flow.write_paused or self.transport.is_closing()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Register with the limiter."""
        super().connection_made(transport)
        self._limiter.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        """Unregister from the limiter."""
        self._limiter.remove(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        """Parse `data`, and respond with 400 if the headers exceed `MAX_HEADER_BYTES`."""
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if (self._header_bytes or 0) > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request line and headers may have at most {MAX_HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        """Start the header timeout."""
        super().on_message_begin()
        self._set_timeout(HEADER_TIMEOUT_SECONDS)

    def on_headers_complete(self) -> None:
        """Start the body timeout, and authenticate the connection."""
        super().on_headers_complete()
        self._header_bytes = None
        self._set_timeout(BODY_TIMEOUT_SECONDS)
        self._limiter.authenticate(self, dict(self.headers))

    def on_message_complete(self) -> None:
        """Count the request as pending, and start the idle timeout."""
        super().on_message_complete()
        self._header_bytes = 0
        self._pending_request_count += 1
        self._set_timeout(IDLE_TIMEOUT_SECONDS)

    def on_response_complete(self) -> None:
        """Restart the idle timeout, unless the response preceded the end of the request's body."""
        self._pending_request_count -= 1
        if self._pending_request_count >= 0:
            self._set_timeout(IDLE_TIMEOUT_SECONDS)
            self._limiter.mark_served(self)
        super().on_response_complete()

    def _set_timeout(self, seconds: float) -> None:
        self.expires_at = time.monotonic() + seconds
