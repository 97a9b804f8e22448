"""What commit 8181ef6 stored comes through `upgrade` whole. `write_format_1.py` describes the data."""

import json
import lzma
from datetime import timedelta
from itertools import count
from pathlib import Path
from unittest import mock

import msgspec
import pytest

from esplugin import Plugin
from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import build_path
from indexer.client.search import get_sources
from indexer.domain.errors import EngineError, RefusedError
from indexer.numeric.vectors import decode_stored_vector
from indexer.storage import events
from indexer.storage.lease import Lease
from indexer.storage.store import Store
from tests.support.engines import delete_indices, delete_scripts
from tests.support.sample import SAMPLE_DIRECTORY, get_ad_ids
from tests.support.service import ServiceClient, run_service

DUMP = json.loads(lzma.decompress(Path(__file__).with_name("format-1.json.xz").read_bytes()))
PREFIX, EXPECTED = DUMP["prefix"], DUMP["expected"]
"""The prefix is fixed, since it salts the hashes in a model. These tests therefore can't run in parallel."""
NEW_EXPORT_FIELDS = {"loaded_from", "overrides"}


class Interrupted(BaseException):
    """Stands for a kill, which no handler of `Exception` sees."""


def restore_dump(engine):
    delete_indices(engine, PREFIX)
    for name, index in DUMP["indices"].items():
        body = {key: index[key] for key in ("aliases", "mappings")} | {"settings": index["settings"]["index"]}
        engine.request("PUT", build_path(name), body)
        write_bulk_or_raise(engine, name, [BulkOperation(key, source) for _, key, source in index["documents"]])
    engine.request("POST", f"/{PREFIX}-*/_refresh")
    for name, script in DUMP["scripts"].items():
        engine.request("PUT", build_path("_scripts", name), {"script": script})


@pytest.fixture(scope="module")
def old_engine(unchecked_engine_url):
    """The dump holds settings as OpenSearch prints them, which the specification check would refuse."""
    with Plugin(unchecked_engine_url, prefix=PREFIX) as plugin:
        yield plugin.store.engine
        delete_indices(plugin.store.engine, PREFIX)
        delete_scripts(plugin.store.engine, PREFIX)


@pytest.fixture
def outdated(old_engine, engine_url):
    restore_dump(old_engine)
    with Plugin(engine_url, prefix=PREFIX) as plugin:
        yield plugin


@pytest.fixture
def upgraded(outdated):
    outdated.upgrade()
    return outdated


def to_json(value):
    return json.loads(msgspec.json.encode(value))


def get_ad(plugin, ad_id):
    return next(ad for ad in plugin.export("ads") if ad["id"] == ad_id)


def omit_predictions(row):
    """Return `row` without the fields of an ad that depend on its vector, which the upgrade replaces."""
    predicted = {"segments", "learned", "category_confidence", "category_source"} if "title" in row else set()
    if row.get("category_source", "given") != "given":
        predicted.add("category")
    return {name: value for name, value in row.items() if name not in predicted}


def assert_contents_preserved(plugin):
    for kind, expected_rows in EXPECTED["exports"].items():
        rows = [{name: row[name] for name in row.keys() - NEW_EXPORT_FIELDS} for row in to_json([*plugin.export(kind)])]
        assert [*map(omit_predictions, rows)] == [*map(omit_predictions, expected_rows)]
        for name in ("category", "segments") if kind == "ads" else ():
            unchanged = [row.get(name) == expected.get(name) for row, expected in zip(rows, expected_rows, strict=True)]
            assert sum(unchanged) >= 0.7 * len(rows), name
    assert plugin.block() == ["ØRSTED"]
    assert plugin.layout().shards == 2
    assert to_json(plugin.segments()) == EXPECTED["segments"]
    suggestions = plugin.spell_all(expected["query"] for expected in EXPECTED["suggestions"])
    assert to_json([*suggestions]) == EXPECTED["suggestions"]
    report = plugin.report()
    assert len(report) == 2  # The two spellings of Éclair Thé are one advertiser now.
    for field in ("impressions", "clicks", "spend"):
        expected_total = sum(line[field] for line in EXPECTED["report"])
        assert sum(getattr(line, field) for line in report) == pytest.approx(expected_total, abs=1e-9)
    assert {ad["id"] for ad in plugin.export("ads") if "overrides" in ad} == {
        *("bike-floor-pump", "teapot-steel", "kayak", "1001")
    }


def test_commands_refuse_format_1_and_name_upgrade(outdated):
    for call in (
        lambda: outdated.match(query="teapot"),
        lambda: outdated.match(page="espresso-at-home"),
        lambda: outdated.spell("tnet"),
        lambda: outdated.index("ads", [{"id": "a", "title": "Tent"}], update=True),
        lambda: outdated.index("pages", [{"id": "a", "title": "Tent"}]),
        lambda: outdated.pause("kayak"),
        lambda: outdated.block("Kettles"),
        lambda: outdated.delete("user", "u7"),
        lambda: outdated.rollback("ads"),
        lambda: outdated.learn("spelling", SAMPLE_DIRECTORY / "query-counts.tsv"),
        lambda: outdated.export("ads"),
        lambda: outdated.layout(shards=3),
        outdated.install,
        outdated.report,
        outdated.overview,
        outdated.status,
    ):
        with pytest.raises(RefusedError, match=r"format version 1.*esplugin upgrade"):
            call()
    stored = outdated.store.engine.request("GET", build_path("_scripts", f"{PREFIX}-match"))
    assert stored["script"]["source"] == DUMP["scripts"][f"{PREFIX}-match"]["source"]


def test_upgrade_preserves_records_models_and_results(outdated):
    result = outdated.upgrade()
    assert (result.previous_format, result.format) == (1, 2)
    assert_contents_preserved(outdated)
    for request, expected in EXPECTED["matches"]:
        actual = outdated.match(**request)
        # The default ranker has changed, so only the clearly relevant ads are compared.
        expected_ads = [
            (ad["id"], ad["bid"]) for ad in expected["ads"] if ad["relevance"] >= 0.7 or "ranker" in request
        ]
        actual_ads = [(ad.id, ad.bid) for ad in actual.ads]
        if "page" in request:
            assert set(actual_ads[:1]) <= set(expected_ads), request
            assert actual.reason == expected["reason"]
        else:
            assert actual_ads[: len(expected_ads)] == expected_ads, request
        assert actual.corrected == expected.get("corrected")
    assert "negative_in_query" in outdated.explain("kayak", query="folding kayak for hire").failed_checks
    assert outdated.explain("teapot-clay", query="teapot").failed_checks == ["blocked_advertiser"]

    before = outdated.status()
    assert outdated.upgrade().previous_format == 2
    assert outdated.status() == before

    outdated.rollback("ads")
    outdated.rollback("pages")
    assert get_ad_ids(outdated.match(page="only-before")) == ["only-before"]
    assert get_ad(outdated, "bike-floor-pump")["status"] == "paused"


def test_upgraded_pages_and_models_serve_with_static_vectors(upgraded):
    page = next(page for page in upgraded.export("pages") if page["id"] == "espresso-at-home")
    [source] = get_sources(upgraded.store.engine, upgraded.store.get_name("pages"), [page["id"]]).values()
    assert len(decode_stored_vector(source["vector"])) == upgraded.encoder.static.dimension_count
    assert source["match_params"]["candidate_keys"]
    assert get_ad_ids(upgraded.match(page=page["id"])) == get_ad_ids(next(upgraded.match_all(pages=[page])))
    [profile] = upgraded.profile([{"id": "new", "text": "Grinding beans finely for a shot of espresso."}])
    assert profile.category == page["category"]


def test_changes_of_format_1_outlast_later_loads(upgraded, tmp_path):
    campaign = tmp_path / "campaign.csv"
    campaign.write_text(EXPECTED["files"]["campaign.csv"].replace("Half price", "Usual price"))
    upgraded.index("ads", campaign, update=True, advertiser="Easels")
    assert [ad.title for ad in upgraded.match(query="studio easel").ads] == ["Studio easel | Usual price"]

    feed = tmp_path / "feed.tsv"
    feed.write_text(EXPECTED["files"]["feed.tsv"])
    upgraded.index("ads", feed, update=True, default_bid=0.2)
    assert [(ad["id"], ad["bid"]) for ad in upgraded.export("ads") if "wallet" in ad["title"]] == [("1001", 0.25)]

    result = upgraded.index("ads", SAMPLE_DIRECTORY / "ads.jsonl", EXPECTED["files"]["extra-ads"], default_bid=1)
    assert "folding-dog-ramp" in msgspec.json.encode(result).decode()
    assert get_ad(upgraded, "bike-floor-pump")["status"] == "paused"
    assert get_ad(upgraded, "teapot-steel")["bid"] == 0.35
    assert upgraded.match(query="sea kayak").ads[0].bid == 3


def test_decision_ids_erasures_and_events_survive(upgraded):
    decision, store = EXPECTED["decision"], upgraded.store
    stored = [event for batch in events.iter_event_batches(store) for event in batch]
    assert {event.user for event in stored} == {None, "u5", "u7"}
    spend = sum(line.spend for line in upgraded.report())
    clicked, other = decision["ads"][:2]
    with (
        mock.patch.object(events, "get_time_millis", return_value=max(event.time for event in stored) + 1_000),
        run_service(upgraded) as url,
    ):
        assert ServiceClient(url).send_event(decision["decision"], "click", clicked["id"]) == "repeated"
        assert ServiceClient(url).send_event(decision["decision"], "click", other["id"]) is None
    assert sum(line.spend for line in upgraded.report()) == pytest.approx(spend + other["second_price"])

    with mock.patch.object(
        events, "get_time_millis", return_value=stored[0].time + timedelta(700) // timedelta(milliseconds=1)
    ):
        events.delete_expired(store)  # Format 1 doesn't say how long its events were to be retained.
    assert store.count_documents(store.get_name("events"), {"term": {"action": "decision"}}) == 3

    upgraded.fold_in([{"user": user, "query": "bike pump"} for user in ("u3", "newcomer")])
    user_ids = {user["id"] for user in upgraded.export("users")}
    assert "newcomer" in user_ids
    assert "u3" not in user_ids


def test_upgrade_resumes_after_interruption_at_each_kind_of_write(outdated):
    """Each run is cut off after the first write that no earlier run was cut off after."""
    engine, interrupted_writes = outdated.store.engine, set()
    send_request = engine.request

    def send_then_interrupt(method, target, *arguments, **options):
        response = send_request(method, target, *arguments, **options)
        is_read = method == "GET" or target.endswith(("_search", "_mget", "_count", "_refresh", "template", "fetch"))
        name, _, operation = target.removeprefix("/").partition("/")
        write = method, name.removeprefix(f"{PREFIX}-").partition("-")[0], "" if name == "_scripts" else operation
        if not is_read and "leases" not in target and write not in interrupted_writes:
            interrupted_writes.add(write)
            raise Interrupted
        return response

    with mock.patch.object(engine, "request", send_then_interrupt):
        for run_count in count(1):
            try:
                outdated.upgrade()
                break
            except Interrupted:
                with pytest.raises(RefusedError, match="esplugin upgrade"):
                    outdated.store.check_formats()
                assert "teapot-clay" not in search_plain_template(send_request), f"after run {run_count}"
    assert run_count > 10
    assert_contents_preserved(outdated)
    assert sorted((each.kind, each.role) for each in outdated.status() if each.kind in ("ads", "pages")) == [
        *(("ads", "live"), ("ads", "previous"), ("pages", "live"), ("pages", "previous"))
    ]


def search_plain_template(send_request):
    """Return the ids that a client of the template gets, which are none while the template is being replaced."""
    body = {"id": f"{PREFIX}-match", "params": {"query": "teapot"}}
    try:
        return [hit["_id"] for hit in send_request("POST", f"/{PREFIX}-ads/_search/template", body)["hits"]["hits"]]
    except EngineError as error:
        if "unable to find script" not in str(error):
            raise
        return []


def test_upgrade_is_refused_during_rebuild(outdated):
    old_store = Store(outdated.store.engine, PREFIX, allow_older_format=True)
    with Lease(old_store, "pages"), pytest.raises(RefusedError, match="pages"):
        outdated.upgrade()
    assert {index.name for index in old_store.find_indices("")} == DUMP["indices"].keys()


def test_upgrade_keeps_pause_whose_journal_entry_was_cleared_and_reads_pages_of_first_release(outdated):
    engine = outdated.store.engine
    engine.request("DELETE", build_path(f"{PREFIX}-journal-ads", "_doc", "bike-floor-pump"))
    target = build_path(f"{PREFIX}-pages", "_doc", "coach-crash-on-the-pass")
    page = engine.request("GET", target)["_source"]
    engine.request("PUT", target, {name: page[name] for name in ("id", "title", "text", "vector", "match_params")})
    outdated.upgrade()
    assert get_ad(outdated, "bike-floor-pump")["overrides"] == [{"field": "status", "value": "paused"}]
    assert outdated.match(page="coach-crash-on-the-pass").reason == "sensitive_page"


def test_upgrade_of_empty_prefix_creates_nothing(plugin):
    assert plugin.upgrade().previous_format == 2
    assert plugin.store.find_indices("") == []
