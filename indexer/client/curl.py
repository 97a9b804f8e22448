"""Sync and async HTTP through libcurl.

Elastic's own nodes use more CPU time per request than the rest of a match, and have no proxy setting.
`python -m benchmarks --only transport` measures the difference.
"""

import os
import ssl
import threading
from collections import deque
from collections.abc import Mapping
from io import BytesIO
from typing import cast

import certifi
import msgspec
import pycurl

from indexer.client.connection import ConnectionConfig

MAX_IDLE_CONNECTIONS = 64
"""Connections open on demand, so this only has to exceed the concurrent requests of a busy service."""

_TLS_ERROR_CODES = {pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE}


class HttpRequest(msgspec.Struct, frozen=True):
    """One HTTP request to one node."""

    method: str
    url: str
    """Percent-encoded, and sent without normalization."""
    headers: Mapping[str, str]
    body: bytes | None
    timeout: float
    """Seconds for the whole exchange."""


class _Handle:
    """A libcurl easy handle, which runs one request at a time."""

    def __init__(self, config: ConnectionConfig) -> None:
        self.curl = curl = pycurl.Curl()
        self._applied_options: tuple[object, ...] = ()
        ca_file = str(config.ca_certs or certifi.where())
        curl.setopt(pycurl.PATH_AS_IS, True)  # A document id may be `..`.
        curl.setopt(pycurl.PROXY, config.proxy or "")  # With the next line, overrides http_proxy and no_proxy.
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.CAINFO, ca_file)
        curl.setopt(pycurl.PROXY_CAINFO, ca_file)
        curl.setopt(pycurl.CAPATH, ssl.get_default_verify_paths().capath)
        curl.setopt(pycurl.XFERINFOFUNCTION, lambda *_: None)  # Lets the main thread handle SIGINT while it blocks.

    def prepare_request(self, request: HttpRequest, *, interruptible: bool) -> None:
        curl = self.curl
        # Consecutive searches differ only in their body, and skip the other options.
        options = request.method, request.url, request.headers, bool(request.body), interruptible
        if options != self._applied_options:
            header_lines = [f"{name}: {' '.join(value.split())}" for name, value in request.headers.items()]
            curl.setopt(pycurl.URL, request.url.encode())
            curl.setopt(pycurl.HTTPHEADER, ["expect:", *header_lines])  # Disables `Expect: 100-continue`.
            curl.setopt(pycurl.NOPROGRESS, not interruptible)
            curl.setopt(pycurl.HTTPGET, True)
            curl.setopt(pycurl.NOBODY, request.method == "HEAD")
            curl.setopt(pycurl.CUSTOMREQUEST, request.method)
            self._applied_options = options
        if request.body or request.method in ("POST", "PUT"):
            curl.setopt(pycurl.POSTFIELDS, request.body or b"")
        curl.setopt(pycurl.TIMEOUT_MS, max(1, round(1000 * request.timeout)))

    def get_status(self, request: HttpRequest, response_body: bytes) -> int:
        if not response_body and request.method != "HEAD" and self.curl.getinfo(pycurl.CONTENT_LENGTH_DOWNLOAD_T) < 0:
            raise ConnectionError("the connection closed before the end of the response")
        return int(self.curl.getinfo(pycurl.RESPONSE_CODE))

    def convert_error(self, error: pycurl.error) -> OSError:
        code, reason = cast(tuple[int, str], error.args)
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return TimeoutError(reason)
        if code in _TLS_ERROR_CODES:
            return ssl.SSLError(code, reason)
        errno = self.curl.getinfo(pycurl.OS_ERRNO) if code == pycurl.E_COULDNT_CONNECT else 0
        return ConnectionError(os.strerror(errno) if errno else reason)


class _HandlePool:
    def __init__(self, config: ConnectionConfig) -> None:
        self._config = config
        self._idle_handles: deque[_Handle] = deque(maxlen=MAX_IDLE_CONNECTIONS)

    def _acquire_handle(self) -> _Handle:
        try:
            return self._idle_handles.pop()
        except IndexError:
            return _Handle(self._config)


class HttpClient(_HandlePool):
    """Thread-safe: each request has exclusive use of a handle and its keep-alive connections."""

    def send(self, request: HttpRequest) -> tuple[int, bytes]:
        """Return the response's status and body. Raises `TimeoutError`, `ssl.SSLError` or `ConnectionError`."""
        handle = self._acquire_handle()
        handle.prepare_request(request, interruptible=threading.current_thread() is threading.main_thread())
        try:
            body = handle.curl.perform_rb()
        except pycurl.error as error:
            raise handle.convert_error(error) from None
        status = handle.get_status(request, body)
        self._idle_handles.append(handle)
        return status, body

    def close(self) -> None:
        """Close the idle connections."""
        self._idle_handles.clear()


class AsyncHttpClient(_HandlePool):
    """Bound to the event loop of its first request."""

    def __init__(self, config: ConnectionConfig) -> None:
        super().__init__(config)
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, MAX_IDLE_CONNECTIONS)

    async def send(self, request: HttpRequest) -> tuple[int, bytes]:
        """As `HttpClient.send`. Cancellation aborts the transfer."""
        handle, buffer = self._acquire_handle(), BytesIO()
        handle.prepare_request(request, interruptible=False)
        handle.curl.setopt(pycurl.WRITEDATA, buffer)
        try:
            await self._multi.perform(handle.curl)
        except pycurl.error as error:
            raise handle.convert_error(error) from None
        body = buffer.getvalue()
        status = handle.get_status(request, body)
        self._idle_handles.append(handle)
        return status, body

    async def close(self) -> None:
        """Cancel the requests in flight and close every connection."""
        await self._multi.aclose()
        self._idle_handles.clear()
