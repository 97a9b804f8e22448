import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import urllib3

from esplugin import Plugin
from esplugin.service.routes.decorator import MAX_BODY_BYTES
from esplugin.service.schemas import MAX_BATCH_SIZE, BaseMatchRequest
from esplugin.service.settings import ServiceSettings
from esplugin.serving.options import MatchOptions
from indexer.domain.errors import InputError, RefusedError
from tests.support.command import EXECUTABLE, build_environment, run_command
from tests.support.server import Response, serve_http
from tests.support.service import TOKEN, ServiceClient, run_service

JSON_HEADERS = {"content-type": "application/json"}


def get_ad_ids(result):
    return [ad["id"] for ad in result["ads"]]


def wait_until(condition):
    for _ in range(600):
        if value := condition():
            return value
        time.sleep(0.05)
    pytest.fail("The condition was still false after 30 s.")


def to_json_value(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "coffee grinder", "size": 1},
        {"page": "https://blog.example/espresso", "ranker": "bm25", "blocked": ["Acme"]},
        {"text": "Which coffee grinder?", "user": "nobody"},
        {"query": "zeppelin"},
    ],
)
def test_match_equals_python_api(shop_plugin, trusted_client, arguments):
    result = trusted_client.post("/match", **arguments)
    assert result.pop("decision")
    assert result == to_json_value(shop_plugin.match(**arguments))
    assert bool(result["ads"]) == (arguments.get("query") != "zeppelin")


def test_match_accepts_every_match_option():
    assert set(BaseMatchRequest.__struct_fields__) == {"query", "page", "text", *MatchOptions.__struct_fields__}


def test_explain_and_profile_equal_python_api(shop_plugin, trusted_client):
    assert trusted_client.post("/explain", ad="tent", query="coffee") == to_json_value(
        shop_plugin.explain("tent", query="coffee")
    )
    assert trusted_client.post("/profile", page="espresso") == to_json_value(*shop_plugin.profile(page="espresso"))
    assert trusted_client.post("/profile", text="I need a tent.") == to_json_value(
        *shop_plugin.profile([{"id": "text", "text": "I need a tent."}])
    )


def test_updates_take_effect_before_response(trusted_client):
    trusted_client.post("/bid", ad="tent", amount=4.5)
    assert trusted_client.post("/match", query="hiking tent")["ads"][0]["bid"] == 4.5
    trusted_client.post("/pause", ad="tent")
    assert get_ad_ids(trusted_client.post("/match", query="hiking tent")) == []
    trusted_client.post("/resume", 404, ad="tent", advertiser="Brew & Co")
    trusted_client.post("/reset", ad="tent", advertiser="ACME")
    assert trusted_client.post("/match", query="hiking tent")["ads"][0]["bid"] == 1
    trusted_client.post("/pages", pages=[{"id": "trek", "html": "<p>A light tent for hiking.</p>"}])
    assert get_ad_ids(trusted_client.post("/match", page="trek")) == ["tent"]
    trusted_client.post("/delete", kind="page", id="trek")
    trusted_client.post("/match", 404, page="trek")


def test_new_speller_is_loaded_without_restart(shop_plugin, engine_url, public_client):
    log = [{"query": "coffee grinder", "count": 500}, {"query": "hiking tent", "count": 300}]
    with Plugin(engine_url, prefix=shop_plugin.store.prefix) as other_plugin:
        other_plugin.learn("spelling", log)
    wait_until(lambda: public_client.send("GET", "/spell?q=coffee+grindr").json().get("suggestion") == "coffee grinder")


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"{}", 400, "exactly one of"),
        (b'{"query": "a", "sise": 2}', 400, "unknown field `sise`"),
        (b'{"query": "a", "size": 101}', 400, "<= 100"),
        (b'{"query": "a", "size": "3"}', 400, "got `str` - at `$.size`"),
        (b"null", 400, "Expected `object`"),
        (b"", 400, "empty"),
        (b'{"query": "%b"}' % (b"a" * 2001), 400, "length <= 2000"),
        (b'{"query": "\xff"}', 400, "is invalid"),
        (b'{"filters": ' + b"[" * 100_000, 400, "is invalid"),
        (b'{"query": "a", "user": "%b"}' % ("é" * 300).encode(), 400, "512 bytes"),
        (b'{"page": "https://blog.example/unknown"}', 404, "no page"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "1,000,000 bytes"),
        (iter([b" " * MAX_BODY_BYTES, b"{}"]), 413, "1,000,000 bytes"),
    ],
    ids=range(13),
)
def test_invalid_body_returns_status_and_reason(trusted_client, body, status, message):
    response = trusted_client.send("POST", "/match", JSON_HEADERS, body=body)
    assert (response.status, message in response.json()["error"]) == (status, True), response.data


def test_chunked_body_is_accepted(trusted_client):
    chunks = iter([b'{"query": "city', b' bike"', b" " * (MAX_BODY_BYTES // 2), b"}"])
    assert get_ad_ids(trusted_client.send("POST", "/match", JSON_HEADERS, body=chunks).json()) == ["bike"]


def test_query_with_lone_surrogate_matches_ads(trusted_client):
    assert get_ad_ids(
        trusted_client.send("POST", "/match", JSON_HEADERS, body=rb'{"query": "city bike \ud83d"}').json()
    ) == ["bike"]


def test_only_match_spell_and_health_are_public(url, public_client):
    for path, methods in public_client.get("/openapi.json")["paths"].items():
        [method] = map(str.upper, methods)
        status = public_client.send(method, path, **({"json": {}} if method == "POST" else {})).status
        assert (status == 401) == (path not in ("/match", "/spell", "/health")), path
    ServiceClient(url, TOKEN + "x").post("/match", 401, query="coffee")
    assert public_client.get("/health") == {"status": "ok", "trusted": False}


def test_public_match_reveals_no_bid_or_user(public_client):
    [ad, _] = public_client.post("/match", query="coffee grinder")["ads"]
    assert ad.keys() == {"id", "relevance", "title", "advertiser"}
    for option in ({"user": "u"}, {"reserve": 1.5}, {"blocked": ["Acme"]}, {"log": False}):
        public_client.post("/match", 401, query="coffee grinder", **option)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:3000", "host": "localhost:8280"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"host": "localhost:8280", "origin": "http://localhost:8280", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8280"}, 200),
        ({"host": "service:8280", "origin": "https://ads.shop.example"}, 200),
        ({"host": "any.example", "authorization": f"Bearer {TOKEN}"}, 200),
    ],
)
def test_cross_site_requests_are_rejected(public_client, headers, status):
    response = public_client.send("POST", "/match", JSON_HEADERS | headers, body=b'{"query": "coffee"}')
    assert response.status == status
    assert "access-control-allow-origin" not in response.headers


def test_pages_allow_links_and_forbid_framing(public_client):
    response = public_client.send("GET", "/docs", {"sec-fetch-site": "cross-site"})
    assert b"esplugin API" in response.data
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert public_client.send("GET", "/inspector/%2E%2E/app.py").status == 404
    assert public_client.send("GET", "/docs", {"host": "rebound.example"}).status == 403


def test_metrics_count_requests(trusted_client):
    trusted_client.post("/match", query="zeppelin")
    metrics = trusted_client.send("GET", "/metrics").data.decode()
    assert 'esplugin_decisions_total{outcome="no_candidates"}' in metrics
    assert 'esplugin_request_seconds_count{route="/match",status="200"}' in metrics


def test_unsafe_settings_are_refused():
    for settings in ({"host": "0.0.0.0"}, {"host": ""}, {"host": "shop.example"}, {"allowed_hosts": ["shop.example"]}):
        with pytest.raises(RefusedError, match="ESPLUGIN_TOKEN"):
            ServiceSettings(**settings)
        ServiceSettings(**settings, token=TOKEN)
    with pytest.raises(InputError, match="from 2 to 36,500, got 1"):
        ServiceSettings(retention_days=1)
    with pytest.raises(InputError, match="IP address or network"):
        ServiceSettings(trusted_proxies=["*"])


def test_service_responds_during_engine_outage_and_recovers(shop_plugin, engine_url):
    state, released, pool = {"engine": "down"}, threading.Event(), urllib3.PoolManager(maxsize=16)

    def forward_request(request):
        if state["engine"] == "slow":
            released.wait()
        if state["engine"] == "down":
            return None
        headers = {"content-type": request.headers.get("content-type", "application/json")}
        result = pool.request(request.method, engine_url + request.target, body=request.body or None, headers=headers)
        return Response(result.status, result.data)

    with (
        serve_http(forward_request) as proxy,
        Plugin(proxy, prefix=shop_plugin.store.prefix) as plugin,
        run_service(plugin, deadline=1) as url,
    ):
        client = ServiceClient(url)
        assert client.get("/health", 503)["status"] == "engine_unavailable"
        assert client.post("/match", page="espresso")["reason"] == "engine_unavailable"
        state["engine"] = "up"
        token = wait_until(lambda: (result := client.post("/match", page="espresso"))["ads"] and result["decision"])
        state["engine"] = "down"
        client.post("/events", 503, events=[{"decision": token, "action": "click", "ad": "mill"}])
        state["engine"] = "slow"
        assert client.post("/match", page="espresso")["reason"] == "engine_unavailable"
        state["engine"] = "up"
        released.set()
        assert client.send_event(token, "click", "mill") is None
    assert shop_plugin.store.refresh_index(events := shop_plugin.store.get_name("events")) is None
    assert shop_plugin.store.count_documents(events, {"term": {"reason": "engine_unavailable"}}) >= 2


def test_acknowledged_click_survives_sigkill(shop_plugin, trusted_client):
    with subprocess.Popen(
        [EXECUTABLE, "serve", "--port", "0"], env=build_environment(shop_plugin), stdout=subprocess.PIPE
    ) as process:
        try:
            client = ServiceClient(process.stdout.readline().split()[2].decode())
            token = client.post(
                "/decisions", query="bike", ads=[{"id": "b", "advertiser": "Velo", "second_price": 1.5}]
            )
            assert client.send_event(token["decision"], "click", "b") is None
        finally:
            process.send_signal(signal.SIGKILL)
    assert trusted_client.send_event(token["decision"], "click", "b") == "repeated"
    assert run_command(shop_plugin, "report", "--advertiser", "Velo").split()[-4:] == ["total", "0", "1", "1.50"]


def test_errors_omit_cli_options(trusted_client):
    assert trusted_client.post("/pages", 400, pages=[{"title": "No id"}])["error"].endswith(
        "empty. Nothing was changed."
    )
    assert trusted_client.get("/report", 400, timezone="Mars")["error"].startswith("timezone 'Mars' is unknown")
    assert "'a --b'" in trusted_client.post("/match", 404, page="a --b")["error"]


def test_full_event_batch_with_long_tokens_is_accepted(trusted_client):
    ads = [{"id": f"{index:036}", "advertiser": "An advertiser's name"} for index in range(20)]
    event = trusted_client.post("/decisions", ads=ads) | {"action": "impression", "ad": "unknown"}
    assert len(event["decision"]) * MAX_BATCH_SIZE > MAX_BODY_BYTES
    assert len(trusted_client.post("/events", events=[event] * MAX_BATCH_SIZE)["outcomes"]) == MAX_BATCH_SIZE
    trusted_client.post("/events", 400, events=[event] * (MAX_BATCH_SIZE + 1))


def test_internal_error_is_logged_and_counted(shop_plugin, trusted_client, monkeypatch, caplog):
    monkeypatch.setattr(shop_plugin, "segments", lambda: 1 / 0)
    assert "standard error" in trusted_client.get("/segments", 500)["error"]
    assert "ZeroDivisionError" in caplog.text
    assert b'_count{route="/segments",status="500"} 1' in trusted_client.send("GET", "/metrics").data


def test_ad_update_is_not_blocked_by_running_reports(shop_plugin, trusted_client, monkeypatch):
    started_reports, released = threading.Semaphore(0), threading.Event()

    def build_blocking_report(**_):
        started_reports.release()
        released.wait()
        return []

    monkeypatch.setattr(shop_plugin, "report", build_blocking_report)
    with ThreadPoolExecutor(4) as threads:
        try:
            for _ in range(4):
                threads.submit(trusted_client.get, "/report")
                assert started_reports.acquire(timeout=30)
            trusted_client.post("/resume", ad="tent")
        finally:
            released.set()


def test_null_option_selects_default(shop_plugin, public_client):
    result = public_client.post("/match", query="coffee grinder", size=None, floor=None, ranker=None)
    assert get_ad_ids(result) == [ad.id for ad in shop_plugin.match(query="coffee grinder").ads]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("/spell", "'q'"),
        ("/spell?q=" + "a" * 2001, "length <= 2000 - at `q`"),
        ("/overview?days=0", ">= 1 - at `days`"),
        ("/overview?day=1", "unknown parameter `day`"),
        ("/report?since=yesterday", "at `since`"),
        ("/report?advertizer=Acme", "unknown parameter `advertizer`"),
    ],
    ids=range(6),
)
def test_invalid_query_parameter_is_named(trusted_client, target, message):
    assert message in trusted_client.get(target, 400)["error"]


@pytest.mark.parametrize(
    ("method", "path", "status", "allowed_methods"),
    [
        ("HEAD", "/health", 200, set()),
        ("GET", "/match", 405, {"POST"}),
        ("OPTIONS", "/match", 405, {"POST"}),
        ("POST", "/docs", 405, {"GET", "HEAD"}),
        ("GET", "/metrics/", 404, set()),
        ("GET", "/health/", 404, set()),
        ("GET", "/schema", 404, set()),
    ],
)
def test_only_declared_methods_and_paths_are_served(trusted_client, method, path, status, allowed_methods):
    response = trusted_client.send(method, path)
    assert (response.status, set(response.headers.get("allow", "").replace(",", " ").split())) == (
        status,
        allowed_methods,
    )
    assert (response.headers["cache-control"], response.headers["x-content-type-options"]) == ("no-store", "nosniff")
    assert method == "HEAD" or response.json().keys() == {"error"}
