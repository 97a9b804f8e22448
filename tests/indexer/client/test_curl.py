import socket
import threading
from contextlib import closing, contextmanager

import pytest

from indexer.client.connection import ConnectionConfig
from indexer.client.curl import HttpClient, HttpRequest

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}"


@contextmanager
def run_scripted_server(*connections):
    """Each connection gets its responses a byte at a time, and is then closed. A response of None never arrives."""
    received, closed = [], threading.Semaphore(0)

    def serve_connections():
        for responses in connections:
            with listener.accept()[0] as connection:
                for response in responses:
                    received.append(connection.recv(4096))
                    if response is None:
                        connection.recv(1)
                    for byte in response or b"":
                        connection.send(bytes([byte]))
            closed.release()

    def send(method="GET", body=None, headers=(), timeout=10):
        return client.send(HttpRequest(method, url, dict(headers), body, timeout))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_connections, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with closing(HttpClient(ConnectionConfig(url))) as client:
            yield send, received, closed


@pytest.mark.parametrize(
    "response",
    [
        OK,
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\n{}",
        b"HTTP/1.1 100 Continue\r\n\r\n" + OK,
    ],
)
def test_reads_every_body_framing(response):
    with run_scripted_server([response]) as (send, _, _):
        assert send() == (200, b"{}")


@pytest.mark.parametrize("response", [b"", OK[:20], OK[:-1], b"X"])
def test_truncated_response_raises(response):
    with run_scripted_server([response]) as (send, _, _), pytest.raises(ConnectionError):
        send()


def test_connection_is_reused_until_the_server_closes_it():
    with run_scripted_server([OK[:-2], OK], [OK]) as (send, _, closed):
        assert (send("HEAD"), send()) == ((200, b""), (200, b"{}"))
        closed.acquire()
        assert send() == (200, b"{}")


def test_request_inherits_no_state_from_the_previous_one():
    sent = [("POST", b"one"), ("POST", b"second"), ("POST", None), ("GET", b"three"), ("GET", None), ("GET", None)]
    with run_scripted_server([OK] * len(sent)) as (send, received, _):
        for method, body in sent:
            send(method, body)
    assert [(data.split()[0].decode(), data.partition(b"\r\n\r\n")[2] or None) for data in received] == sent


def test_timed_out_connection_is_not_reused():
    with run_scripted_server([None], [OK]) as (send, _, _):
        with pytest.raises(TimeoutError):
            send(timeout=0.05)
        assert send() == (200, b"{}")


def test_header_value_cannot_inject_a_header():
    with run_scripted_server([OK]) as (send, received, _):
        send(headers={"authorization": "key\r\nx: 1"})
    assert b"\r\nauthorization: key x: 1\r\n" in received[0]
