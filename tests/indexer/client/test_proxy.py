import select
import socket
import threading
from base64 import b64encode

import pytest

from esplugin.config import load_connection_config
from indexer.client.connection import ConnectionConfig
from indexer.domain.errors import EngineError, InputError
from tests.support.server import Response

PASSWORD = "hunter2"


def add_credentials(url):
    return url.replace("//", f"//me:{PASSWORD}@")


def test_http_request_goes_to_the_proxy_despite_no_proxy(start_server, connect, closed_url, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    proxy = start_server(Response())
    assert connect(closed_url, api_key="a2V5", proxy=add_credentials(proxy.url)).request("GET", "/a/%2E%2E") == {}
    [request] = proxy.requests
    assert (request.target, request.headers["authorization"]) == (f"{closed_url}/a/%2E%2E", "ApiKey a2V5")
    assert request.headers["proxy-authorization"] == "Basic " + b64encode(f"me:{PASSWORD}".encode()).decode()


def test_https_request_is_tunnelled_and_hides_credentials_from_the_proxy(
    start_server, connect, issue_certificate, stack
):
    tls, ca_file = issue_certificate("127.0.0.1")
    server, received = start_server(Response(), tls=tls), []
    port = int(server.url.rpartition(":")[2])
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

    def run_tunnel():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as upstream:
            received.append(client.recv(4096))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                received.append(data)
                (upstream if source is client else client).sendall(data)

    threading.Thread(target=run_tunnel, daemon=True).start()
    proxy_url = add_credentials(f"http://127.0.0.1:{listener.getsockname()[1]}")
    assert connect(server.url, api_key="c2VjcmV0", ca_certs=ca_file, proxy=proxy_url).request("GET", "/") == {}
    assert received[0].startswith(f"CONNECT 127.0.0.1:{port} ".encode())
    assert b"c2VjcmV0" not in b"".join(received)
    assert "proxy-authorization" not in server.requests[0].headers


def test_standard_proxy_variables_are_ignored(start_server, connect, closed_url, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, closed_url)
    assert connect(start_server(Response()).url).request("GET", "/") == {}


def test_proxy_errors_name_the_setting_and_omit_the_password(start_server, connect, closed_url):
    rejecting_proxy = start_server(Response(407, f"wrong password {PASSWORD}".encode()))
    for proxy_url in (closed_url, rejecting_proxy.url):
        with pytest.raises(EngineError, match="ESPLUGIN_PROXY") as caught:
            connect(closed_url, proxy=add_credentials(proxy_url)).request("GET", "/")
        assert PASSWORD not in str(caught.value)


def test_proxy_is_read_from_the_environment(monkeypatch):
    monkeypatch.setenv("ESPLUGIN_PROXY", add_credentials("http://proxy.example:3128"))
    config = load_connection_config("https://search.example")
    assert config.proxy_address == "proxy.example:3128"
    assert PASSWORD not in repr(config)


@pytest.mark.parametrize("proxy", ["proxy:3128", "ftp://proxy", "http://proxy/path", f"http://me:{PASSWORD}/x@proxy"])
def test_malformed_proxy_url_is_rejected(proxy):
    with pytest.raises(InputError, match="ESPLUGIN_PROXY must look like") as caught:
        ConnectionConfig("https://search.example", proxy=proxy)
    assert PASSWORD not in str(caught.value)
