"""Three real nodes. The tests share them, and the last kills one."""

import itertools
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from esplugin import Plugin
from indexer.domain.errors import InputError
from tests.support.cluster import HEAP_SIZE, get_cluster_url, kill_node, start_cluster
from tests.support.engines import temporary_node
from tests.support.manual import read_console_requests
from tests.support.sample import SAMPLE_DIRECTORY, get_ad_ids, read_sample_rows
from tests.support.service import ServiceClient, run_service

REQUESTS = [{"page": page["id"]} for page in read_sample_rows("pages")] + [
    {"query": query["text"]} for query in read_sample_rows("queries")
]
KINDS = ("ads", "pages", "users", "queries")


@pytest.fixture(scope="module")
def snapshot_settings():
    with tempfile.TemporaryDirectory(prefix="esplugin-test-") as directory:
        Path(directory).chmod(0o777)  # Under root the nodes run as `nobody`.
        yield {"path.repo": [directory]}


@pytest.fixture(scope="module")
def nodes(snapshot_settings):
    with start_cluster(3, **snapshot_settings) as nodes:
        yield nodes


@pytest.fixture(scope="module")
def sharded_plugin(nodes):
    with Plugin(get_cluster_url(nodes), prefix="sharded") as plugin:
        plugin.layout(shards=3, replicas=1)
        plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
        plugin.index("pages", SAMPLE_DIRECTORY / "pages.jsonl")
        yield plugin


def get_shard_copies(plugin):
    """Wait until all shard copies are allocated, and return them."""
    pattern, engine = f"{plugin.store.prefix}-*", plugin.store.engine
    engine.request("GET", f"/_cluster/health/{pattern}?wait_for_status=green&wait_for_no_relocating_shards=true")
    return engine.request("GET", f"/_cat/shards/{pattern}?format=json")


def count_primaries_and_copies(plugin, suffix):
    copies = [copy for copy in get_shard_copies(plugin) if copy["index"].startswith(plugin.store.get_name(suffix))]
    return sum(copy["prirep"] == "p" for copy in copies), len(copies)


def test_layout_is_stored_in_cluster_and_replica_count_applies_immediately(nodes, sharded_plugin):
    assert [count_primaries_and_copies(sharded_plugin, suffix) for suffix in ("ads", "pages", "models")] == [
        (3, 6),
        (3, 6),
        (1, 2),
    ]
    with Plugin(get_cluster_url(nodes), prefix="sharded") as other_plugin:
        assert other_plugin.layout(replicas=2).shards == 3
        assert count_primaries_and_copies(sharded_plugin, "ads") == (3, 9)
        other_plugin.layout(replicas="auto")
        assert count_primaries_and_copies(sharded_plugin, "ads") == (3, 6)


@pytest.mark.parametrize(
    "layout", [{"shards": 0}, {"shards": 65}, {"shards": True}, {"replicas": -1}, {"replicas": "2"}]
)
def test_invalid_layout_is_refused(sharded_plugin, layout):
    with pytest.raises(InputError, match=r"must be.* an integer"):
        sharded_plugin.layout(**layout)
    assert sharded_plugin.layout().shards == 3


@pytest.mark.parametrize("ranker", ["hybrid", "bm25", "lm", "tfidf"])
def test_scores_are_independent_of_shard_count(sample, sharded_plugin, ranker):
    for request in REQUESTS[::4]:
        unsharded_ads, sharded_ads = (
            plugin.match(**request, ranker=ranker, window=200).ads for plugin in (sample, sharded_plugin)
        )
        assert {ad.id: ad.score for ad in sharded_ads} == pytest.approx(
            {ad.id: ad.score for ad in unsharded_ads}, rel=2e-2
        )


def test_sharding_barely_changes_top_ads_when_candidates_exceed_window(plugin, nodes):
    rng, originals = random.Random(0), read_sample_rows("ads")

    def build_variant(number):
        first, second = rng.sample(originals, 2)
        words = rng.sample(first["body"].split(), 12) + rng.sample(second["body"].split(), 6)
        return {"id": f"ad{number}", "title": first["title"], "body": " ".join(words), "bid": rng.uniform(0.5, 1.5)}

    inventory, top_ads = [*map(build_variant, range(1_500))], []
    with Plugin(get_cluster_url(nodes), prefix="large") as sharded:
        sharded.layout(shards=3)
        for target in (plugin, sharded):
            target.index("ads", inventory, vectors=False)
            decisions = [*target.match_all(pages=SAMPLE_DIRECTORY / "pages.jsonl", floor=0, topic_only=True)]
            decisions += target.match_all(queries=SAMPLE_DIRECTORY / "queries.jsonl", floor=0)
            top_ads.append({(decision.id, ad) for decision in decisions for ad in get_ad_ids(decision)})
    assert len(top_ads[0]) > 100
    assert len(top_ads[0] & top_ads[1]) >= 0.9 * len(top_ads[0] | top_ads[1])


def test_snapshot_restored_to_empty_cluster_serves_same_results(
    sharded_plugin, snapshot_settings, monkeypatch, tmp_path
):
    sharded_plugin.learn("spelling", SAMPLE_DIRECTORY / "query-counts.tsv")
    sharded_plugin.learn("categories", SAMPLE_DIRECTORY / "events.tsv")
    sharded_plugin.learn("segments", SAMPLE_DIRECTORY / "events.tsv")
    sharded_plugin.block("Orrowmill")
    sharded_plugin.pause("no-pull-dog-harness")
    sharded_plugin.delete("user", "u7")

    def get_matches_and_exports(plugin):
        requests = [
            *REQUESTS[::3],
            {"query": "cofee grinder"},
            {"query": "pump", "user": "u3"},
            {"text": "A new tent."},
        ]
        return [get_ad_ids(plugin.match(**request)) for request in requests], {
            kind: [*plugin.export(kind)] for kind in KINDS
        }

    register_repository, create_snapshot, restore_snapshot = (
        request for request in read_console_requests("operations.md", "sharded") if "_snapshot" in request[1]
    )
    sharded_plugin.store.engine.request(*register_repository)
    assert sharded_plugin.store.engine.request(*create_snapshot)["snapshot"]["state"] == "SUCCESS"
    before = get_matches_and_exports(sharded_plugin)
    monkeypatch.setenv("ESPLUGIN_CACHE", str(tmp_path))
    with (
        temporary_node(heap=HEAP_SIZE, settings=snapshot_settings) as node,
        Plugin(node.start(), prefix="sharded") as restored,
    ):
        restored.store.engine.request(*register_repository)
        restored.store.engine.request(*restore_snapshot)
        restored.install()
        assert get_matches_and_exports(restored) == before
        restored.resume("no-pull-dog-harness")  # The journal's sequence numbers continue from the snapshot's.
        assert "no-pull-dog-harness" in get_ad_ids(restored.match(query="no-pull dog harness"))
        restored.fold_in(SAMPLE_DIRECTORY / "events.tsv")
        assert "u7" not in {user["id"] for user in restored.export("users")}
        kill_node(node)


def test_killing_node_under_load_fails_no_request_and_loses_no_acknowledged_write(nodes, sharded_plugin):
    expected = [(request, get_ad_ids(sharded_plugin.match(**request, size=1))) for request in REQUESTS]
    shown = {ad.id for request in REQUESTS for ad in sharded_plugin.match(**request, size=5).ads}
    unshown_ids = sorted({ad["id"] for ad in read_sample_rows("ads")} - shown)
    bids, clicks, completed_counts, stopped = {}, [], dict.fromkeys(("match", "bid", "click"), 0), threading.Event()

    def match(number):
        request, winner = expected[number % len(expected)]
        assert get_ad_ids(sharded_plugin.match(**request, size=1)) == winner

    def bid(number):
        sharded_plugin.bid(ad := unshown_ids[number % len(unshown_ids)], amount := 0.02 + number / 10_000)
        bids[ad] = amount

    def click(_):
        decision = client.post("/match", query="sourdough")
        assert client.send_event(decision["decision"], "click", decision["ads"][0]["id"]) in (None, "repeated")
        clicks.append(decision)

    def repeat_until_stopped(action):
        for number in itertools.takewhile(lambda _: not stopped.is_set(), itertools.count()):
            action(number)
            completed_counts[action.__name__] += 1

    def wait_for_iterations(iteration_count):
        before = dict(completed_counts)
        while any(completed_counts[name] < before[name] + iteration_count for name in completed_counts) and not any(
            worker.done() for worker in workers
        ):
            time.sleep(0.05)

    with run_service(sharded_plugin) as url, ThreadPoolExecutor(5) as executor:
        client = ServiceClient(url)
        workers = [executor.submit(repeat_until_stopped, action) for action in (match, match, match, bid, click)]
        try:
            wait_for_iterations(3)
            # The worst case: the journal's primary shard orders every change.
            copies = [copy for copy in get_shard_copies(sharded_plugin) if copy["index"] == "sharded-journal-ads"]
            kill_node(nodes[next(copy["node"] for copy in copies if copy["prirep"] == "p")])
            wait_for_iterations(8)
        finally:
            stopped.set()
    for worker in workers:
        worker.result()
    assert {ad["id"]: ad["bid"] for ad in sharded_plugin.export("ads") if ad["id"] in bids} == bids
    assert sum(row.clicks for row in sharded_plugin.report()) == len(clicks)
    assert sharded_plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl").loaded == len(read_sample_rows("ads"))
