"""Stalled connections are displaced or timed out, and other callers are served meanwhile."""

import socket
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from esplugin.service import connections
from tests.support.command import EXECUTABLE, build_environment
from tests.support.service import TOKEN, ServiceClient

PARTIAL_HEADERS = b"POST /match HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
STALLED_REQUESTS = {
    "no bytes": b"",
    "partial headers": PARTIAL_HEADERS,
    "partial body": PARTIAL_HEADERS + b"content-length: 1000\r\n\r\n{",
    "body after an error": PARTIAL_HEADERS.replace(b"/match", b"/events") + b"content-length: 1000\r\n\r\n{",
    "idle after a response": b"GET /docs/main.js HTTP/1.1\r\nhost: localhost\r\n\r\n",
}
DESCRIPTOR_LIMIT, STALLED_COUNT = 256, 300


def open_connection(url, data):
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60)
    connection.sendall(data)
    return connection


def is_closed_during_slow_send(connection, data):
    connection.settimeout(0.05)
    for _ in range(160):
        try:
            connection.sendall(data)
            if not connection.recv(4096):
                return True
        except TimeoutError:
            continue
        except ConnectionError:
            return True
    return False


@pytest.fixture(scope="module")
def limited_url(shop_plugin):
    command = ["sh", "-c", f'ulimit -n {DESCRIPTOR_LIMIT} && exec "$0" serve --port 0 --deadline 60', EXECUTABLE]
    with subprocess.Popen(
        command, env=build_environment(shop_plugin) | {"ESPLUGIN_TOKEN": TOKEN}, stdout=subprocess.PIPE
    ) as process:
        try:
            yield process.stdout.readline().split()[2].decode()
        finally:
            process.kill()


@pytest.mark.parametrize("stall", STALLED_REQUESTS)
def test_events_and_health_are_served_beside_more_stalled_connections_than_descriptors(limited_url, stall):
    def get_backend_status():
        backend.request("GET", "/health", headers={"authorization": f"Bearer {TOKEN}"})
        with backend.getresponse() as response:
            response.read()
            return response.status

    with ExitStack() as stack:
        backend = HTTPConnection(urlsplit(limited_url).netloc, timeout=60)
        stack.callback(backend.close)
        assert get_backend_status() == 200
        for _ in range(STALLED_COUNT):
            stack.enter_context(open_connection(limited_url, STALLED_REQUESTS[stall]))
        assert ServiceClient(limited_url).get("/health")["status"] == "ok"
        decision_id = ServiceClient(limited_url, TOKEN).post("/decisions", ads=[{"id": "a"}])["decision"]
        assert ServiceClient(limited_url, TOKEN).send_event(decision_id, "click", "a") is None
        assert get_backend_status() == 200


@pytest.mark.parametrize(
    ("stall", "timeout"),
    [
        ("no bytes", "HEADER_TIMEOUT_SECONDS"),
        ("partial headers", "HEADER_TIMEOUT_SECONDS"),
        ("partial body", "BODY_TIMEOUT_SECONDS"),
        ("body after an error", "BODY_TIMEOUT_SECONDS"),
    ],
)
def test_slow_sending_does_not_extend_timeout(url, monkeypatch, stall, timeout):
    monkeypatch.setattr(connections, timeout, 0.3)
    with open_connection(url, STALLED_REQUESTS[stall]) as connection:
        assert is_closed_during_slow_send(connection, b"x" if STALLED_REQUESTS[stall] else b"")


def test_oversized_headers_are_refused(url):
    with open_connection(
        url, PARTIAL_HEADERS + b"x-padding: ".ljust(connections.MAX_HEADER_BYTES + 1 - len(PARTIAL_HEADERS), b"x")
    ) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")
