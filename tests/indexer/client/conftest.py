"""Mock servers, and clients of both kinds behind one synchronous interface."""

import asyncio
import socket
import ssl
from contextlib import ExitStack, closing
from contextvars import copy_context

import pytest
import trustme

from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_async_client, create_client
from tests.support.server import serve_http


class MockServer:
    """Returns its replies in order, and then repeats the last."""

    def __init__(self, replies):
        self.replies, self.requests, self.url = replies, [], ""

    def __call__(self, request):
        self.requests.append(request)
        return self.replies[min(len(self.requests), len(self.replies)) - 1]


class BlockingAdapter:
    def __init__(self, client, runner):
        self.url, self._client, self._runner = client.url, client, runner

    def request(self, *args, **options):
        return self._runner.run(self._client.request(*args, **options), context=copy_context())

    def close(self):
        self._runner.run(self._client.close())


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def runner(stack):
    return stack.enter_context(asyncio.Runner())


@pytest.fixture
def start_server(stack):
    def start_server(*replies, tls=None):
        server = MockServer(replies)
        server.url = stack.enter_context(serve_http(server, tls))
        return server

    return start_server


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.fixture
def connect(mode, stack, runner):
    """Builds a client of the current mode from a URL and settings, or from an official `client`."""

    def connect(url=None, client=None, **settings):
        config = client or ConnectionConfig(url, **settings)
        engine = create_client(config) if mode == "sync" else BlockingAdapter(create_async_client(config), runner)
        return stack.enter_context(closing(engine))

    return connect


@pytest.fixture
def closed_url():
    """A port that the test has bound, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def issue_certificate(tmp_path):
    def issue_certificate(host):
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(context)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        return context, tmp_path / "ca.pem"

    return issue_certificate
