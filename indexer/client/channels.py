"""Channels send one attempt of a request. The direct ones select a node, authenticate, and decode the response."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol
from urllib.parse import quote

import msgspec

from indexer.client.connection import ConnectionConfig
from indexer.client.curl import AsyncHttpClient, HttpClient, HttpRequest
from indexer.client.error_handling import Endpoint

Headers = Mapping[str, str]
Response = tuple[int, Any]
"""The status and the decoded JSON body, or the text of a body that is not JSON."""

_PRINTABLE_ASCII = bytes(range(33, 127))


class Channel(Protocol):
    """Sends one attempt of a request. Retries are the caller's."""

    endpoint: Endpoint

    def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        """Send one attempt. Raises `TimeoutError`, `ssl.SSLError` or `ConnectionError` if there is no response."""

    def close(self) -> None:
        """Release the connections that the channel opened."""


class AsyncChannel(Protocol):
    """As `Channel`, for asyncio."""

    endpoint: Endpoint

    async def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        """As `Channel.send`."""

    async def close(self) -> None:
        """Release the connections that the channel opened."""


class _DirectChannelBase:
    def __init__(self, config: ConnectionConfig) -> None:
        self.endpoint = Endpoint(tuple(config.nodes), config.secrets, config.proxy_address)
        self._headers = {"user-agent": "esplugin"}
        if config.authorization:
            self._headers["authorization"] = config.authorization
        # Importing botocore or elastic_transport takes longer than a match, so each is loaded only if it is used.
        self._signer = self._balancer = None
        if config.aws_region:
            from indexer.client.sigv4 import RequestSigner

            self._signer = RequestSigner(config.aws_region)
        if len(config.nodes) > 1:
            from indexer.client.balancer import NodeBalancer

            self._balancer = NodeBalancer(config.nodes)

    def _select_node(self) -> AbstractContextManager[str]:
        return self._balancer.select_node() if self._balancer else nullcontext(self.endpoint.node_urls[0])

    def _build_request(
        self, node_url: str, method: str, target: str, body: bytes | None, headers: Headers, timeout: float
    ) -> HttpRequest:
        url = node_url + quote(target, _PRINTABLE_ASCII)
        return HttpRequest(method, url, {**self._headers, **headers}, body, timeout)

    def _decode_response(self, node_url: str, status: int, body: bytes) -> Response:
        if self._balancer:
            self._balancer.record_status(node_url, status)
        try:
            return status, msgspec.json.decode(body) if body else {}
        except msgspec.DecodeError, UnicodeDecodeError:
            return status, body.decode(errors="replace")


class DirectChannel(_DirectChannelBase):
    """A thread-safe `Channel` to the nodes in `config`."""

    def __init__(self, config: ConnectionConfig) -> None:
        super().__init__(config)
        self._http = HttpClient(config)

    def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        with self._select_node() as node_url:
            request = self._build_request(node_url, method, target, body, headers, timeout)
            if self._signer:
                request = self._signer.sign_request(request)
            return self._decode_response(node_url, *self._http.send(request))

    def close(self) -> None:
        self._http.close()


class AsyncDirectChannel(_DirectChannelBase):
    """An `AsyncChannel` to the nodes in `config`."""

    def __init__(self, config: ConnectionConfig) -> None:
        super().__init__(config)
        self._http = AsyncHttpClient(config)

    async def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        with self._select_node() as node_url:
            request = self._build_request(node_url, method, target, body, headers, timeout)
            if self._signer:
                from asyncio import to_thread

                request = await to_thread(self._signer.sign_request, request)  # A credential refresh blocks.
            return self._decode_response(node_url, *await self._http.send(request))

    async def close(self) -> None:
        await self._http.close()
