"""A failed or refused request raises an error, and is never reported as a success."""

import json
from contextlib import closing, contextmanager

import pytest

from esplugin import Plugin
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_client
from indexer.domain.errors import EngineError, RefusedError
from indexer.storage import model_store
from indexer.storage.store import FORMAT_VERSION
from tests.support import two_day_scenario
from tests.support.fault_injection import DisconnectInjector, intercept_requests
from tests.support.sample import build_ads, get_titles
from tests.support.server import Response, serve_http

pytestmark = pytest.mark.usefixtures("zero_backoff")

COMPLETE_RESPONSE = {"timed_out": False, "_shards": {"total": 2, "successful": 2, "failed": 0}, "hits": {"hits": []}}


def build_shard_failure(error_type):
    return {"_shards": {"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": {"type": error_type}}]}}


@contextmanager
def mock_engine(*responses):
    """Yield a client of a server that returns each (status, body) in order, and then repeats the last."""
    pending = [
        Response(status, body if isinstance(body, bytes) else json.dumps(body).encode()) for status, body in responses
    ]
    server = serve_http(lambda _: pending.pop(0) if pending[1:] else pending[0])
    with server as url, closing(create_client(ConnectionConfig(url))) as engine:
        yield engine


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, COMPLETE_RESPONSE | build_shard_failure("node_disconnected_exception"), "node_disconnected"),
        (200, COMPLETE_RESPONSE | {"_shards": {"total": 2, "successful": 1, "failed": 0}}, "1 of 2 answered"),
        (200, {"count": 7, "_shards": {"total": 2, "successful": 1, "failed": 0}}, "1 of 2 answered"),
        (
            200,
            {"responses": [COMPLETE_RESPONSE, {"error": {"type": "es_rejected_execution_exception"}}]},
            "rejected_execution",
        ),
        (200, {"docs": [{"found": False}, {"error": {"type": "no_shard_available_action_exception"}}]}, "no_shard"),
        (200, {"acknowledged": False}, "didn't confirm"),
        (
            404,
            {"error": {"type": "x", "root_cause": [{"type": "search_context_missing_exception"}]}},
            "context_missing",
        ),
    ],
)
def test_transient_error_is_retried_and_raised_if_it_persists(status, body, message):
    with mock_engine((status, body), (200, COMPLETE_RESPONSE)) as engine:
        assert engine.request("POST", "/ads", ignore_statuses=[404]) == COMPLETE_RESPONSE
    with mock_engine((status, body)) as engine, pytest.raises(EngineError, match=message):
        engine.request("POST", "/ads", ignore_statuses=[404])


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, COMPLETE_RESPONSE | {"timed_out": True}, "ran out of time"),
        (200, COMPLETE_RESPONSE | build_shard_failure("script_exception"), "script_exception"),
        (200, build_shard_failure("corrupt_index_exception"), "corrupt_index"),
        (200, {"responses": [COMPLETE_RESPONSE, COMPLETE_RESPONSE | {"timed_out": True}]}, "ran out of time"),
        (403, {"deleted": 0, "failures": [{"cause": {"type": "cluster_block_exception"}}]}, "cluster_block"),
        (404, b"<html>No such upstream</html>", "isn't the engine's JSON"),
    ],
)
def test_permanent_error_is_raised_without_retry(status, body, message):
    with mock_engine((status, body), (200, COMPLETE_RESPONSE)) as engine, pytest.raises(EngineError, match=message):
        engine.request("POST", "/ads", ignore_statuses=[404])


def test_write_that_failed_only_on_replica_succeeds():
    with mock_engine(
        (200, {"result": "created"} | build_shard_failure("node_disconnected_exception")), (500, {})
    ) as engine:
        assert engine.request("PUT", "/ads/_doc/a")["result"] == "created"


def test_swap_that_completes_after_timeout_still_has_its_index(plugin):
    def delay_alias_swap(request, deliver):
        if delayed_requests and request.startswith("DELETE") and "-ads-" in request:
            delayed_requests.pop()()
        if request == "POST /_aliases":
            delayed_requests.append(deliver)
            raise TimeoutError("timed out")
        return deliver()

    delayed_requests = []
    plugin.index("ads", build_ads(a="Old"), vectors=False)
    with pytest.raises(EngineError, match="didn't answer within"):
        intercept_requests(plugin, delay_alias_swap).index("ads", build_ads(a="New"), vectors=False)
    assert get_titles(plugin) == {"a": "Old"}
    delayed_requests.pop()()
    assert get_titles(plugin) == {"a": "New"}


def test_read_only_index_raises_and_rebuild_replaces_it(plugin, engine):
    two_day_scenario.run_steps(plugin, "pages")
    live = plugin.index("ads", build_ads(a="Bicycle"), vectors=False).generation
    engine.request("PUT", f"/{live}/_settings", {"blocks": {"write": True}})
    for change in (
        lambda: plugin.pause("a"),
        lambda: plugin.delete("ad", "a"),
        lambda: plugin.index("ads", build_ads(a="New"), update=True, skip_bad=True),
        lambda: two_day_scenario.run_steps(plugin, "categories"),
    ):
        with pytest.raises(EngineError, match="blocked"):
            change()
    assert get_titles(plugin) == {"a": "Bicycle"}
    plugin.index("ads", build_ads(a="Bicycle helmet"), vectors=False)
    assert ([ad["category"] for ad in plugin.export("ads")], two_day_scenario.find_leftovers(plugin)) == (
        ["Cycling"],
        [],
    )


def test_listing_blocked_advertisers_writes_nothing(plugin):
    assert (intercept_requests(plugin, injector := DisconnectInjector()).block(), injector.write_count) == ([], 0)


OPERATIONS = {
    "match a page": lambda plugin: plugin.match(page="p001", user="coffee-1"),
    "match a query": lambda plugin: plugin.match(query="tent"),
    "serve": Plugin.warm,
    "spell": lambda plugin: plugin.spell("tent"),
    "export": two_day_scenario.export_records,
    "index": lambda plugin: two_day_scenario.run_steps(plugin, "ads"),
    "update": lambda plugin: plugin.index("ads", build_ads(a="Tent"), update=True),
    "rollback": lambda plugin: plugin.rollback("ads"),
    "learn": lambda plugin: two_day_scenario.run_steps(plugin, "spelling"),
    "fold in": lambda plugin: plugin.fold_in(two_day_scenario.build_user_events(0)),
    "erase": lambda plugin: plugin.delete("user", "nobody"),
}


@pytest.mark.parametrize(
    ("suffix", "unaffected"),
    [("ads", "spell"), ("pages", "spell"), ("users", "spell"), ("queries", "spell"), ("models", "export")],
)
def test_index_of_newer_format_is_refused_by_name_without_writes(publisher, engine, suffix, unaffected):
    [index] = publisher.store.find_indices(suffix)
    with Plugin(engine.url, prefix=publisher.store.prefix) as warmed_plugin:
        warmed_plugin.warm()
        engine.request("PUT", f"/{index.name}/_mapping", {"_meta": {"esplugin": index.meta | {"format": 3}}})
        try:
            for operation in OPERATIONS.keys() - {unaffected}:
                with pytest.raises(RefusedError, match=f"{index.name} has format version 3"):
                    OPERATIONS[operation](intercept_requests(publisher, DisconnectInjector(1)))
            for operation in ("serve", "match a page"):
                with pytest.raises(RefusedError, match=f"{index.name} has format version 3"):
                    OPERATIONS[operation](warmed_plugin)
        finally:
            engine.request("PUT", f"/{index.name}/_mapping", {"_meta": {"esplugin": index.meta}})


def test_model_of_newer_format_is_refused_by_name(publisher, engine):
    index, name = publisher.store.get_name("models"), model_store.get_current_models(publisher.store)["spelling"]
    before = two_day_scenario.export_records(publisher)
    engine.request("PUT", f"/{index}/_mapping", {"properties": {"format": {"type": "integer"}}})
    engine.request("POST", f"/{index}/_update/{name}", {"doc": {"format": 3}})
    for operation in ("match a query", "serve", "spell", "index", "update", "learn", "erase"):
        with pytest.raises(RefusedError, match=f"The model {name} has format version 3"):
            OPERATIONS[operation](intercept_requests(publisher, DisconnectInjector()))
    assert two_day_scenario.export_records(publisher) == before
    engine.request("POST", f"/{index}/_update/{name}", {"doc": {"format": FORMAT_VERSION}})
