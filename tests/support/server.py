"""A loopback HTTP server that calls a function: for mock engines, and for the checking proxy."""

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from elastic_transport import HttpHeaders


class Request(NamedTuple):
    method: str
    target: str
    headers: HttpHeaders
    body: bytes


class Response(NamedTuple):
    status: int = 200
    body: bytes = b"{}"
    headers: Mapping[str, str] = {"content-type": "application/json"}


@contextmanager
def serve_http(
    handle_request: Callable[[Request], Response | None], tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Yield the server's URL. If `handle_request` returns None, the connection is closed."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError, ssl.SSLError):  # Tests kill clients, and let them time out.
                super().handle()

        def send_result(self) -> None:
            length = int(self.headers.get("content-length", 0))
            body = self.rfile.read(length)
            request = Request(self.command, self.path, HttpHeaders(self.headers.items()), body)
            response = handle_request(request) if len(body) == length else None
            if response is None:
                self.close_connection = True
                return
            self.send_response_only(response.status)
            for name, value in {**response.headers, "content-length": str(len(response.body))}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(response.body)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = send_result

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
