"""The retry policy and result of one request, with no I/O, shared by the sync and async clients.

Elastic's `Transport` retries by status alone. It accepts partial results in a 200, retries TLS failures, and has no
deadline over all attempts.
"""

import math
import random
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypedDict
from urllib.parse import quote, urlencode

import msgspec

from indexer.client import error_handling
from indexer.client.channels import Headers, Response
from indexer.domain.errors import EngineError

TRANSIENT_STATUSES = frozenset({429, 502, 503, 504})
RESPONSE_BACKOFF_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.6)
"""The delay before each retry of a transient error response."""
CONNECTION_BACKOFF_SECONDS = (0.0, 0.1, 0.3)
"""Short, so that a wrong address fails within a second. The first retry is for a stale keep-alive connection."""

_JSON_HEADERS = {"accept": "application/json", "content-type": "application/json"}
_NDJSON_HEADERS = {"accept": "application/json", "content-type": "application/x-ndjson"}
_DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def request_deadline(seconds: float) -> Iterator[None]:
    """Make this thread's or task's requests, retries included, finish within `seconds` or raise `EngineError`."""
    token = _DEADLINE.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _DEADLINE.reset(token)


class RequestOptions(TypedDict, total=False):
    """The keyword arguments of `Engine.request`."""

    params: Mapping[str, str | int] | None
    """The query parameters."""
    ndjson: bytes | None
    """A newline-delimited body, in place of `body`."""
    ignore_statuses: Collection[int]
    """Error statuses for which the result is None."""
    timeout: float | None
    """Seconds per attempt, and after which no retry starts. The default is the client's."""


class PendingRequest:
    """The state of one request across its attempts."""

    result: Any
    """Set when `handle_response` returns None."""

    def __init__(
        self,
        endpoint: error_handling.Endpoint,
        timeout: float,
        method: str,
        path: str,
        body: Any,
        options: RequestOptions,
    ) -> None:
        self._endpoint, self._method, self._path = endpoint, method, path
        self._target = f"{path}?{_encode_query(params)}" if (params := options.get("params")) else path
        if (ndjson := options.get("ndjson")) is not None:
            self._body: bytes | None = ndjson
        else:
            self._body = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        self._headers = _JSON_HEADERS if ndjson is None else _NDJSON_HEADERS
        self._allowed_statuses = options.get("ignore_statuses", ())
        self._timeout = options.get("timeout") or timeout
        self._last_retry_time = min(time.monotonic() + self._timeout, _DEADLINE.get())
        self._response_delays = iter(RESPONSE_BACKOFF_SECONDS)
        # Each of the other nodes is tried before the first delay.
        self._connection_delays = iter((0.0,) * (len(endpoint.node_urls) - 1) + CONNECTION_BACKOFF_SECONDS)

    def prepare_attempt(self) -> tuple[str, str, bytes | None, Headers, float]:
        """Return the arguments of `Channel.send`. Raises `EngineError` after the deadline."""
        self._timeout = min(self._timeout, _DEADLINE.get() - time.monotonic())
        if self._timeout <= 0:
            raise EngineError(f"{self._endpoint.url} didn't answer before the deadline.")
        return self._method, self._target, self._body, self._headers, self._timeout

    def handle_error(self, error: OSError) -> float:
        """Return the seconds to sleep before retrying an attempt that got no response, or raise `EngineError`."""
        if isinstance(error, ConnectionError) and (delay := self._get_next_delay(self._connection_delays)) is not None:
            return delay
        raise error_handling.build_transport_error(self._endpoint, error, self._timeout) from error

    def handle_response(self, response: Response) -> float | None:
        """Return the seconds to sleep before a retry, or set `result` and return None, or raise `EngineError`."""
        status, body = response
        errors = error_handling.find_errors(body)
        has_transient_error = any(map(error_handling.is_transient, errors))
        is_retryable = has_transient_error or status in TRANSIENT_STATUSES
        if is_retryable and (delay := self._get_next_delay(self._response_delays)) is not None:
            return delay
        is_json = isinstance(body, (dict, list))
        if is_json and status in self._allowed_statuses and not has_transient_error:  # A missing shard may be a 404.
            self.result = None
        elif not is_json or status >= 300:
            raise error_handling.build_response_error(self._endpoint, f"{self._method} {self._path}", status, body)
        elif errors:
            raise error_handling.build_partial_result_error(self._endpoint, f"{self._method} {self._path}", errors[0])
        else:
            self.result = body
        return None

    def _get_next_delay(self, delays: Iterator[float]) -> float | None:
        delay = next(delays, None)
        if delay is None or time.monotonic() + delay > self._last_retry_time:
            return None
        return delay * random.uniform(0.5, 1.0)  # Jitter desynchronizes concurrent callers.


def _encode_query(params: Mapping[str, str | int]) -> str:
    values = {name: str(value).lower() if isinstance(value, bool) else value for name, value in params.items()}
    return urlencode(values, safe=",*", quote_via=quote)
