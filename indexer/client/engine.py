"""The sync and async clients of a cluster. They send plain JSON, which Elasticsearch and OpenSearch both accept."""

import re
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack
from urllib.parse import quote

from indexer.client.channels import AsyncChannel, AsyncDirectChannel, Channel, DirectChannel
from indexer.client.connection import DEFAULT_TIMEOUT_SECONDS, ConnectionConfig
from indexer.client.retries import PendingRequest, RequestOptions, request_deadline
from indexer.domain.errors import EngineError, InputError

if TYPE_CHECKING:
    from elasticsearch import AsyncElasticsearch, Elasticsearch

__all__ = [
    "SUPPORTED_VERSIONS",
    "AsyncEngine",
    "Engine",
    "ServerInfo",
    "build_path",
    "create_async_client",
    "create_client",
    "request_deadline",
]

SUPPORTED_VERSIONS = "Elasticsearch 8.16 to 9.x, or OpenSearch 2.19 to 3.x"


@dataclass(frozen=True)
class ServerInfo:
    """The server's distribution and version."""

    name: Literal["Elasticsearch", "OpenSearch"]
    version: str
    is_serverless: bool = False

    @property
    def release(self) -> tuple[int, ...]:
        """The major and minor version."""
        return tuple(int(number) for number in re.findall(r"\d+", self.version)[:2])

    @property
    def is_supported(self) -> bool:
        """Whether the server is serverless, whose version number is a constant, or in `SUPPORTED_VERSIONS`."""
        if self.name == "OpenSearch":
            return (2, 19) <= self.release < (4,)
        return self.is_serverless or (8, 16) <= self.release < (10,)


def build_path(*segments: str) -> str:
    """Join index names and ids into a request path, percent-encoding each as exactly one segment."""
    if not all(segments):
        raise InputError("An id or an index name can't be empty.")
    return "/" + "/".join(quote(part, safe="") if part.strip(".") else "%2E" * len(part) for part in segments)


class Engine:
    """A thread-safe client. `create_client` builds one."""

    def __init__(self, channel: Channel, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        self._channel, self._timeout = channel, timeout
        self.url = channel.endpoint.url
        """The nodes' URLs, without credentials."""

    @cached_property
    def server_info(self) -> ServerInfo:
        """The server's distribution and version, requested once."""
        match self.request("GET", "/"):
            case {"version": {"number": str(number), "distribution": "opensearch"}}:
                return ServerInfo("OpenSearch", number)
            case {"version": {"number": str(number), **details}}:
                return ServerInfo("Elasticsearch", number, is_serverless=details.get("build_flavor") == "serverless")
        raise EngineError(f"{self.url} is neither Elasticsearch nor OpenSearch. Check the URL's port and path.")

    def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        """Return the decoded response body (`{}` if it is empty), or None if the status is in `ignore_statuses`.

        Transient errors are retried, so the request must be idempotent. Other errors and partial results raise
        `EngineError`. Only the items of a bulk response are left for the caller to check.
        """
        pending = PendingRequest(self._channel.endpoint, self._timeout, method, path, body, options)
        while True:
            try:
                delay = pending.handle_response(self._channel.send(*pending.prepare_attempt()))
            except OSError as error:
                delay = pending.handle_error(error)
            if delay is None:
                return pending.result
            time.sleep(delay)

    def close(self) -> None:
        """Close the connections, except those of a caller's `Elasticsearch` client."""
        self._channel.close()


class AsyncEngine:
    """A client for one asyncio event loop. `create_async_client` builds one."""

    def __init__(self, channel: AsyncChannel, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        self._channel, self._timeout = channel, timeout
        self.url = channel.endpoint.url
        """The nodes' URLs, without credentials."""

    async def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        """As `Engine.request`."""
        from asyncio import sleep  # Commands never load asyncio, which is slow to import.

        pending = PendingRequest(self._channel.endpoint, self._timeout, method, path, body, options)
        while True:
            try:
                delay = pending.handle_response(await self._channel.send(*pending.prepare_attempt()))
            except OSError as error:
                delay = pending.handle_error(error)
            if delay is None:
                return pending.result
            await sleep(delay)

    async def close(self) -> None:
        """Close the connections, except those of a caller's `AsyncElasticsearch` client."""
        await self._channel.close()


def create_client(config: ConnectionConfig | Elasticsearch) -> Engine:
    """Return a client that connects as `config` specifies, or sends through the caller's client. Sends no request."""
    if isinstance(config, ConnectionConfig):
        return Engine(DirectChannel(config), config.timeout)
    from indexer.client.official_client import ClientChannel

    return Engine(ClientChannel(config))


def create_async_client(config: ConnectionConfig | AsyncElasticsearch) -> AsyncEngine:
    """As `create_client`, for asyncio."""
    if isinstance(config, ConnectionConfig):
        return AsyncEngine(AsyncDirectChannel(config), config.timeout)
    from indexer.client.official_client import AsyncClientChannel

    return AsyncEngine(AsyncClientChannel(config))
