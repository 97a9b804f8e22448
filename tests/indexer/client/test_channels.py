"""The sync and async clients against mock servers: authentication, TLS, retries, failover and the official clients."""

import asyncio
import json
import threading
import time
import traceback
from base64 import b64encode
from contextlib import closing

import pytest
from elasticsearch import AsyncElasticsearch, Elasticsearch

from indexer.client import retries
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import ServerInfo, build_path, create_async_client, create_client, request_deadline
from indexer.domain.errors import EngineError, InputError
from tests.support.server import Response, serve_http

SECRET = "hunter2"
BASIC_TOKEN = b64encode(f"me:{SECRET}".encode()).decode()
ELASTIC_HEADERS = {"content-type": "application/json", "x-elastic-product": "Elasticsearch"}
OK = Response(200, b'{"ok":true}', ELASTIC_HEADERS)


def build_error_reply(status, error_type, reason):
    cause = {"type": error_type, "reason": reason}
    return Response(status, json.dumps({"error": {"root_cause": [cause], **cause}}).encode(), ELASTIC_HEADERS)


def capture_error(engine, **options):
    with pytest.raises(EngineError) as caught:
        engine.request("GET", "/", **options)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return caught.value


@pytest.fixture
def delays(monkeypatch):
    """Records each retry's delay instead of sleeping."""
    recorded, thread, sleep, async_sleep = [], threading.current_thread(), time.sleep, asyncio.sleep
    monkeypatch.setattr(
        time, "sleep", lambda s: recorded.append(s) if threading.current_thread() is thread else sleep(s)
    )
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: recorded.append(seconds) or async_sleep(0))
    return recorded


@pytest.fixture
def stalled_server(stack):
    """Yields a URL, and the event that releases its responses."""
    release = threading.Event()
    yield stack.enter_context(serve_http(lambda request: release.wait(30) and OK)), release
    release.set()


@pytest.fixture
def create_official_client(mode, stack, runner):
    def create_official_client(url, **options):
        if mode == "sync":
            return stack.enter_context(Elasticsearch(url, **options))
        client = AsyncElasticsearch(url, **options)
        stack.callback(lambda: runner.run(client.close()))
        return client

    return create_official_client


def test_sends_basic_credentials_and_path_prefix(start_server, connect):
    server = start_server(OK)
    engine = connect(server.url.replace("//", f"//me:{SECRET}@") + "/es/")
    engine.request("GET", build_path("ads", "_doc", ".."))
    [request] = server.requests
    assert request.target == "/es/ads/_doc/%2E%2E"
    assert request.headers["authorization"] == f"Basic {BASIC_TOKEN}"
    assert engine.url == f"{server.url}/es"


def test_sends_api_key(start_server, connect):
    server = start_server(OK)
    connect(server.url, api_key="a2V5").request("GET", "/")
    assert server.requests[0].headers["authorization"] == "ApiKey a2V5"


def test_target_cannot_inject_a_header(start_server, connect):
    server = start_server(OK)
    connect(server.url).request("GET", "/é \r\ny: 2")
    assert server.requests[0].target == "/%C3%A9%20%0D%0Ay:%202"


@pytest.mark.parametrize(("status", "fix"), [(401, "ESPLUGIN_PASSWORD"), (403, "Grant that privilege")])
def test_authentication_error_names_the_fix_and_is_not_retried(start_server, connect, status, fix):
    server = start_server(build_error_reply(status, "security_exception", "not for user [me]"))
    error = capture_error(connect(server.url, username="me", password=SECRET))
    assert (error.status, error.kind, len(server.requests)) == (status, "security_exception", 1)
    assert all(part in str(error) for part in (server.url, "not for user [me]", fix))


@pytest.mark.parametrize("status", [200, 302, 500])
def test_html_response_is_quoted_with_secrets_redacted(start_server, connect, status):
    page = f"<html><h1>Sign in</h1>\nBasic {BASIC_TOKEN} {SECRET}</html>".encode()
    server = start_server(Response(status, page, {"content-type": "text/html", "location": "/login"}))
    message = str(capture_error(connect(server.url, username="me", password=SECRET)))
    assert "Sign in Basic *** ***. That isn't the engine's JSON" in message
    assert len(server.requests) == 1


def test_private_ca_is_trusted_only_when_configured(start_server, connect, issue_certificate):
    tls, ca_file = issue_certificate("127.0.0.1")
    server = start_server(OK, tls=tls)
    assert "ESPLUGIN_CA_CERTS to its authority" in str(capture_error(connect(server.url, api_key=SECRET)))
    assert server.requests == []
    assert connect(server.url, ca_certs=ca_file).request("GET", "/") == {"ok": True}


def test_certificate_for_another_host_is_rejected(start_server, connect, issue_certificate):
    tls, ca_file = issue_certificate("other.example")
    error = capture_error(connect(start_server(OK, tls=tls).url, ca_certs=ca_file))
    assert "host name that its certificate lists" in str(error)


def test_timeout_is_not_retried(stalled_server, connect, delays):
    url, release = stalled_server
    engine = connect(url, timeout=0.1)
    assert "didn't answer within 0.1 s" in str(capture_error(engine))
    assert delays == []
    release.set()
    assert engine.request("GET", "/", timeout=10) == {"ok": True}


def test_deadline_overrides_the_timeout(stalled_server, connect):
    url, release = stalled_server
    engine = connect(url)
    with request_deadline(0.05):
        capture_error(engine)
    with request_deadline(0):
        assert "before the deadline" in str(capture_error(engine))
    release.set()
    assert engine.request("GET", "/") == {"ok": True}


def test_transient_errors_are_retried_with_backoff(start_server, connect, delays):
    partial_result = Response(200, b'{"hits":{},"_shards":{"total":2,"successful":1}}')
    overloaded = build_error_reply(429, "rejected", "queue full")
    server = start_server(overloaded, Response(502, b"Bad Gateway"), partial_result, OK)
    assert connect(server.url).request("POST", "/_bulk", ndjson=b"{}\n") == {"ok": True}
    assert [request.body for request in server.requests] == [b"{}\n"] * 4
    assert all(limit / 2 <= delay <= limit for delay, limit in zip(delays, (0.1, 0.2, 0.4), strict=True))


def test_dropped_connection_is_retried(start_server, connect):
    assert connect(start_server(None, OK).url).request("GET", "/") == {"ok": True}


def test_partial_result_raises(start_server, connect):
    assert capture_error(connect(start_server(Response(200, b'{"timed_out":true}')).url)).kind == "timed_out"


def test_retry_count_is_bounded(start_server, connect, delays):
    server = start_server(build_error_reply(429, "rejected", "queue full"))
    assert capture_error(connect(server.url)).status == 429
    assert len(server.requests) == 1 + len(delays) == 6


def test_no_retry_starts_after_the_timeout(start_server, connect, monkeypatch):
    monkeypatch.setattr(retries, "RESPONSE_BACKOFF_SECONDS", (0, 20))
    server = start_server(build_error_reply(503, "unavailable", "no shards"))
    assert (capture_error(connect(server.url), timeout=10).status, len(server.requests)) == (503, 2)


def test_refused_connection_fails_after_short_backoff(connect, closed_url, delays):
    message = str(capture_error(connect(closed_url, username="me", password=SECRET)))
    assert f"Can't reach {closed_url}: Connection refused" in message
    assert 0 < sum(delays) < 1


def test_dead_node_is_skipped(start_server, connect, closed_url, delays):
    engine = connect(f"{closed_url},{start_server(OK).url}")
    assert [engine.request("GET", "/") for _ in range(6)] == [{"ok": True}] * 6
    assert delays == [0]


def test_requests_alternate_between_live_nodes(start_server, connect):
    servers = start_server(OK), start_server(OK)
    engine = connect(",".join(f"{server.url}/es" for server in servers))
    for _ in range(4):
        engine.request("GET", "/a")
    assert [[request.target for request in server.requests] for server in servers] == [["/es/a"] * 2] * 2


def test_serverless_is_detected_by_build_flavor(start_server):
    server = start_server(Response(200, b'{"version":{"number":"8.11.0","build_flavor":"serverless"}}'))
    with closing(create_client(ConnectionConfig(server.url))) as engine:
        assert engine.server_info == ServerInfo("Elasticsearch", "8.11.0", is_serverless=True)
        assert engine.server_info.is_supported


def test_flavour_of_another_service_raises(start_server):
    engine = create_client(ConnectionConfig(start_server(OK).url))
    with closing(engine), pytest.raises(EngineError, match="neither Elasticsearch nor OpenSearch"):
        _ = engine.server_info


def test_official_client_keeps_its_credentials_and_stays_open(start_server, connect, create_official_client):
    server = start_server(build_error_reply(429, "rejected", "queue full"), OK)
    engine = connect(client=create_official_client(server.url, api_key=SECRET, headers={"x-team": "ads"}))
    engine.close()
    assert engine.request("POST", "/_bulk", ndjson=b"{}\n", params={"refresh": "true"}) == {"ok": True}
    [_, request] = server.requests
    assert (request.target, request.body, engine.url) == ("/_bulk?refresh=true", b"{}\n", server.url)
    assert (request.headers["authorization"], request.headers["x-team"]) == (f"ApiKey {SECRET}", "ads")
    assert "ndjson" in request.headers["content-type"]


def test_official_client_reports_error_responses(start_server, connect, create_official_client):
    server = start_server(build_error_reply(404, "index_not_found_exception", "no such index"))
    engine = connect(client=create_official_client(server.url))
    assert engine.request("HEAD", "/ads", ignore_statuses=[404]) is None
    assert engine.request("GET", "/ads", ignore_statuses=[404]) is None
    assert capture_error(engine).kind == "index_not_found_exception"


def test_official_client_reports_transport_errors(
    connect, create_official_client, closed_url, stalled_server, start_server, issue_certificate
):
    untrusted_url = start_server(OK, tls=issue_certificate("127.0.0.1")[0]).url
    assert "Can't reach" in str(capture_error(connect(client=create_official_client(closed_url))))
    assert "No secure connection" in str(capture_error(connect(client=create_official_client(untrusted_url))))
    assert "within 0.1 s" in str(capture_error(connect(client=create_official_client(stalled_server[0])), timeout=0.1))


def test_official_client_keeps_its_product_check(start_server, connect, create_official_client):
    engine = connect(client=create_official_client(start_server(Response()).url))
    assert "pass a URL instead" in str(capture_error(engine))


def test_official_client_of_the_other_mode_is_rejected(closed_url):
    with pytest.raises(InputError, match="must be an Elasticsearch, got AsyncElasticsearch"):
        create_client(AsyncElasticsearch(closed_url))
    with pytest.raises(InputError, match="must be an AsyncElasticsearch, got Elasticsearch"):
        create_async_client(Elasticsearch(closed_url))


@pytest.mark.parametrize("loop_module", ["asyncio", "uvloop"])
def test_async_requests_run_concurrently_and_survive_a_cancellation(loop_module):
    request_count = 20
    barrier = threading.Barrier(request_count + 1, timeout=30)

    def echo_after_barrier(request):
        barrier.wait()
        return Response(200, request.body)

    async def send_requests(url):
        engine = create_async_client(ConnectionConfig(url))
        tasks = [asyncio.create_task(engine.request("POST", "/", [n])) for n in range(request_count)]
        while barrier.n_waiting < request_count and not barrier.broken:
            await asyncio.sleep(0.01)
        tasks[0].cancel()
        await asyncio.to_thread(barrier.wait)
        results = await asyncio.gather(*tasks[1:])
        await engine.close()
        return results

    with serve_http(echo_after_barrier) as url:
        results = pytest.importorskip(loop_module).run(send_requests(url))
    assert results == [[n] for n in range(1, request_count)]
