"""Channels through the caller's `Elasticsearch` or `AsyncElasticsearch` client.

They keep the client's nodes, credentials, headers and product check, and override its retries and timeout. The caller
closes the client.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from indexer.client.channels import Headers, Response
from indexer.client.error_handling import Endpoint
from indexer.domain.errors import EngineError, InputError
from indexer.domain.extras import require_extra

with require_extra("elasticsearch", "The `client` argument"):
    from elastic_transport import ConnectionError as TransportConnectionError
    from elastic_transport import ConnectionTimeout, TlsError, TransportError
    from elasticsearch import ApiError, AsyncElasticsearch, Elasticsearch, UnsupportedProductError


class _ClientChannelBase[Client: (Elasticsearch, AsyncElasticsearch)]:
    def __init__(self, client: Client, expected_type: type[Client]) -> None:
        if not isinstance(client, expected_type):
            raise InputError(f"client must be an {expected_type.__name__}, got {type(client).__name__}.")
        self.endpoint = Endpoint(tuple(node.base_url for node in client.transport.node_pool.all()))
        self._client: Client = client
        self._clients_by_timeout: dict[float, Client] = {}

    def _get_client(self, timeout: float) -> Client:
        timeout = float(f"{timeout:.2g}")  # Bounds the cache: under a deadline, every timeout is different.
        if timeout not in self._clients_by_timeout:  # `options` copies the client, which is too slow per request.
            self._clients_by_timeout[timeout] = self._client.options(request_timeout=timeout, max_retries=0)
        return self._clients_by_timeout[timeout]

    def _get_error_response(self, error: ApiError) -> Response:
        if isinstance(error, UnsupportedProductError):
            raise EngineError(
                f"The Elasticsearch client refuses {self.endpoint.url}, which doesn't identify itself as "
                "Elasticsearch. For OpenSearch, pass a URL instead of a client."
            ) from error
        return error.meta.status, error.body

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except ConnectionTimeout as error:
            raise TimeoutError from error
        except TlsError as error:
            raise ssl.SSLError(0, str(error.message)) from error
        except TransportConnectionError as error:
            raise ConnectionError(error.message) from error
        except TransportError as error:
            raise EngineError(f"The response from {self.endpoint.url} is invalid: {type(error).__name__}.") from error


class ClientChannel(_ClientChannelBase[Elasticsearch]):
    """A `Channel` through `client`."""

    def __init__(self, client: Elasticsearch) -> None:
        super().__init__(client, Elasticsearch)

    def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        with self._convert_errors():
            try:
                response = self._get_client(timeout).perform_request(method, target, headers=headers, body=body)
            except ApiError as error:
                return self._get_error_response(error)
        return response.meta.status, {} if method == "HEAD" else response.body

    def close(self) -> None:
        """Leave the client open."""


class AsyncClientChannel(_ClientChannelBase[AsyncElasticsearch]):
    """An `AsyncChannel` through `client`."""

    def __init__(self, client: AsyncElasticsearch) -> None:
        super().__init__(client, AsyncElasticsearch)

    async def send(self, method: str, target: str, body: bytes | None, headers: Headers, timeout: float) -> Response:
        with self._convert_errors():
            try:
                response = await self._get_client(timeout).perform_request(method, target, headers=headers, body=body)
            except ApiError as error:
                return self._get_error_response(error)
        return response.meta.status, {} if method == "HEAD" else response.body

    async def close(self) -> None:
        """Leave the client open."""
