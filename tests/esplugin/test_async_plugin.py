import asyncio
import threading

import pytest
from elastic_transport import HttpHeaders, Urllib3HttpNode
from elastic_transport.client_utils import url_to_node_config
from elasticsearch import AsyncElasticsearch

from esplugin import AsyncPlugin, EngineError, FromIndex, InputError, NotFoundError, RefusedError
from indexer.client.engine import request_deadline
from indexer.client.search import scroll_documents
from tests.support.engines import delete_scripts, get_stored_scripts
from tests.support.sample import SAMPLE_DIRECTORY, build_ads, read_sample_rows
from tests.support.server import Response, serve_http


@pytest.fixture
def elasticsearch_url(engine_url):
    """A proxy to the test engine with Elasticsearch's media types and product header, which Elastic's client needs."""
    node = Urllib3HttpNode(url_to_node_config(engine_url))

    def forward_request(request):
        is_ndjson = "ndjson" in request.headers.get("content-type", "")
        headers = HttpHeaders({"content-type": "application/x-ndjson" if is_ndjson else "application/json"})
        meta, body = node.perform_request(request.method, request.target, request.body, headers)
        return Response(meta.status, body, {"content-type": "application/json", "x-elastic-product": "Elasticsearch"})

    with serve_http(forward_request) as url:
        yield url
    node.close()


def run_async(function, url, plugin):
    """Return the result of `function` for an `AsyncPlugin` on the prefix of `plugin`."""

    async def run():
        async with AsyncPlugin(url, prefix=plugin.prefix) as async_plugin:
            return await function(async_plugin)

    return asyncio.run(run())


def build_requests():
    pages = read_sample_rows("pages")[:3]
    return [
        *({"page": page["id"]} for page in pages),
        {"page": pages[0]["url"], "topic_only": True, "require_phrase": True},
        {"page": pages[1]["id"], "size": 10, "per_advertiser": 1, "floor": 0, "user": "unknown"},
        {"text": pages[2]["text"]},
        {"query": "camping tent", "ranker": "bm25"},
        {"query": "quiet burr grinder making fresh espresso every morning"},
    ]


def test_concurrent_matches_equal_those_of_plugin(sample, engine_url):
    requests = build_requests()
    expected = [sample.match(**request) for request in requests]
    actual = run_async(
        lambda plugin: asyncio.gather(*(plugin.match(**request) for request in requests)), engine_url, sample
    )
    assert actual == expected
    assert sum(bool(decision.ads) for decision in actual) >= 4


def test_match_applies_learned_spelling_and_segments(publisher, engine_url):
    user = next(user["id"] for user in publisher.export("users") if user.get("segments"))
    query = next(query for query in publisher.export("queries") if publisher.match(query=query["id"]).corrected)
    request = {"query": query["id"], "user": user, "floor": 0}
    assert run_async(lambda plugin: plugin.match(**request), engine_url, publisher) == publisher.match(**request)


@pytest.mark.parametrize("kind", ["pages", "queries"])
def test_match_all_equals_that_of_plugin(sample, engine_url, kind):
    source = {kind: SAMPLE_DIRECTORY / f"{kind}.jsonl"}

    async def collect(plugin):
        return [decision async for decision in plugin.match_all(**source, size=2)]

    assert run_async(collect, engine_url, sample) == list(sample.match_all(**source, size=2))


def test_match_all_closes_scroll_in_worker_when_abandoned(sample, engine_url, monkeypatch):
    closing_threads = []

    def scroll_repeatedly(engine, index):
        try:
            for number in range(100):
                for hit in scroll_documents(engine, index):
                    yield hit | {"_source": {"id": f"{number}-{hit['_id']}", "text": hit["_source"]["title"]}}
        finally:
            closing_threads.append(threading.current_thread())

    async def take_first(plugin):
        decisions = plugin.match_all(queries=FromIndex(f"{sample.prefix}-pages"), ranker="bm25")
        first = await anext(decisions)
        await decisions.aclose()
        return first

    monkeypatch.setattr("indexer.indexing.sources.scroll_documents", scroll_repeatedly)
    assert run_async(take_first, engine_url, sample).id.startswith("0-")
    assert [thread is threading.main_thread() for thread in closing_threads] == [False]


def test_page_match_needs_no_worker_thread_after_first_call(sample, engine_url, monkeypatch):
    page = read_sample_rows("pages")[0]

    async def match_without_workers(plugin):
        await plugin.match(page=page["id"])
        with monkeypatch.context() as patch:
            patch.setattr(asyncio.get_running_loop(), "run_in_executor", None)
            return await plugin.match(page=page["url"], user="unknown")

    assert run_async(match_without_workers, engine_url, sample) == sample.match(page=page["id"])


def test_page_match_completes_while_encoder_is_blocked(sample, engine_url, monkeypatch):
    page_id, is_encoding, is_released = read_sample_rows("pages")[0]["id"], threading.Event(), threading.Event()

    async def match_page_during_query(plugin):
        embed = plugin.encoder.static.embed_texts

        def embed_when_released(texts):
            is_encoding.set()
            assert is_released.wait(60)
            return embed(texts)

        monkeypatch.setattr(plugin.encoder.static, "embed_texts", embed_when_released)
        query_task = asyncio.create_task(plugin.match(query="tent"))
        await asyncio.to_thread(is_encoding.wait, 60)
        page_decision = await plugin.match(page=page_id)
        assert not query_task.done()
        is_released.set()
        return page_decision, await query_task

    expected = sample.match(page=page_id), sample.match(query="tent")
    assert run_async(match_page_during_query, engine_url, sample) == expected


def test_request_deadline_applies_in_worker_threads(sample, engine_url):
    async def warm_after_deadline(plugin):
        with request_deadline(0):
            await plugin.warm()

    with pytest.raises(EngineError):
        run_async(warm_after_deadline, engine_url, sample)


def test_errors_equal_those_of_plugin(plugin, engine_url):
    def match(**request):
        return run_async(lambda async_plugin: async_plugin.match(**request), engine_url, plugin)

    with pytest.raises(NotFoundError, match="esplugin index ads"):
        match(query="tent")
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    with pytest.raises(NotFoundError, match="esplugin index pages"):
        match(page="p")
    with pytest.raises(InputError, match="size must be"):
        match(query="tent", size=0)
    delete_scripts(plugin.store.engine, plugin.prefix)
    with pytest.raises(EngineError, match="esplugin install"):
        match(query="tent")
    assert not get_stored_scripts(plugin.store.engine, plugin.prefix)


def test_plugin_moves_to_another_loop_only_after_close(sample, engine_url):
    plugin, request = AsyncPlugin(engine_url, prefix=sample.prefix), {"page": read_sample_rows("pages")[0]["id"]}
    for _ in range(2):
        with asyncio.Runner() as runner:
            assert runner.run(plugin.match(**request)) == sample.match(**request)
            with pytest.raises(RefusedError, match="one event loop"):
                asyncio.run(plugin.match(**request))
            runner.run(plugin.close())


def test_match_sends_through_callers_client_and_leaves_it_open(sample, elasticsearch_url):
    requests = build_requests()

    async def match_through_client():
        async with AsyncElasticsearch(elasticsearch_url) as client:
            for _ in range(2):
                async with AsyncPlugin(client=client, prefix=sample.prefix) as plugin:
                    decisions = [await plugin.match(**request) for request in requests]
        return decisions

    assert asyncio.run(match_through_client()) == [sample.match(**request) for request in requests]
