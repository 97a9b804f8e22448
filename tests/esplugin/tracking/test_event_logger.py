import base64
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import msgspec
import polars as pl
import pytest

from esplugin.reporting import report
from esplugin.tracking.event_logger import EventLogger
from esplugin.tracking.schemas import DecisionContext, DecisionRequest, Event, ServedAd
from esplugin.tracking.tokens import DecisionToken, TokenAd
from indexer.client import bulk
from indexer.client.search import scroll_documents
from indexer.domain.errors import InputError
from indexer.domain.events import ClickEvent, DecisionEvent
from indexer.domain.records import build_item_name
from indexer.indexing.logs import LogSource
from indexer.indexing.sources import FromIndex
from indexer.storage import events
from indexer.storage.retention import set_retention_days
from indexer.storage.store import Store
from tests.support.engines import temporary_prefix

DAY_MILLISECONDS = 86_400_000
ADS = [ServedAd("a", "Acme", 0.25), ServedAd("b", None, 0.1)]


@pytest.fixture
def store(engine, prefix):
    return Store(engine, prefix)


@pytest.fixture
def clock(monkeypatch):
    clock = [int(datetime(2026, 3, 27, 12, tzinfo=UTC).timestamp() * 1000)]
    monkeypatch.setattr(events, "get_time_millis", lambda: clock[0])
    return clock


def send_events(logger, *reported):
    return [outcome.reason for outcome in logger.record_events([Event(*event) for event in reported])]


def read_stored_events(store):
    store.refresh_index(store.get_name("events"))
    return [hit["_source"] for hit in scroll_documents(store.engine, store.get_name("events"))]


def test_ignored_events_return_their_reason(store, engine, clock):
    logger = EventLogger(store)
    token = logger.log_decision(DecisionRequest(query="tea", user="alice", ads=ADS))
    with temporary_prefix(engine) as other_prefix:
        foreign_token = EventLogger(Store(engine, other_prefix)).log_decision(DecisionRequest(ads=ADS))
    altered_token = token[:30] + "AB"[token[30] == "A"] + token[31:]
    for forged in (foreign_token, altered_token, token[:-4], "", "é"):
        assert send_events(logger, (forged, "click", "a")) == ["forged"]
    reasons = send_events(logger, *[(token, "click", ad) for ad in "acab"], (token, "impression", "a"))
    assert reasons == [None, "not_in_decision", "repeated", None, None]
    clock[0] += DAY_MILLISECONDS + 1
    assert send_events(logger, (token, "impression", "b")) == ["expired"]
    assert b"alice" not in base64.urlsafe_b64decode(token + "==")


def test_concurrent_loggers_share_key_and_count_click_once(store):
    loggers = [EventLogger(store) for _ in range(6)]
    with ThreadPoolExecutor(6) as threads:
        tokens = list(threads.map(lambda logger: logger.log_decision(DecisionRequest(ads=ADS)), loggers))
        reasons = list(
            threads.map(lambda logger: send_events(logger, *[(token, "click", "a") for token in tokens]), loggers)
        )
    assert [Counter(column) for column in zip(*reasons, strict=True)] == [{None: 1, "repeated": 5}] * 6
    assert [(row.clicks, row.spend) for row in report.build_report(store)] == [(6, 1.5)]


def test_report_equals_independent_counts(store, clock, monkeypatch):
    monkeypatch.setattr(report, "_BUCKET_PAGE_SIZE", 4)
    rng, logger, zone = random.Random(0), EventLogger(store), ZoneInfo("Europe/Paris")
    counts_by_key = {}
    for _ in range(25):
        clock[0] += rng.randrange(DAY_MILLISECONDS // 3)
        ads = [
            ServedAd(f"ad{index}", rng.choice(["Acme", "Zed", None]), rng.randrange(300) / 100) for index in range(3)
        ]
        token = logger.log_decision(DecisionRequest(ads=ads))
        sent = [(rng.choice(["impression", "click"]), rng.choice(ads)) for _ in range(6)]
        send_events(logger, *[(token, action, ad.id) for action, ad in sent])
        for action, ad in set(sent):
            counts = counts_by_key.setdefault(
                (datetime.fromtimestamp(clock[0] / 1000, zone).date(), ad.advertiser), Counter()
            )
            counts.update({action: 1, "cents": round(100 * ad.second_price) * (action == "click")})
    expected = {
        report.ReportRow(*key, counts["impression"], counts["click"], counts["cents"] / 100)
        for key, counts in counts_by_key.items()
    }
    rows = report.build_report(store, timezone="Europe/Paris")
    assert (set(rows), len(rows)) == (expected, len(expected))
    day = date(2026, 3, 29)  # Daylight saving time starts.
    filtered_rows = report.build_report(store, since=day, until=day, advertiser="zED", timezone="Europe/Paris")
    assert filtered_rows == [row for row in rows if (row.day, row.advertiser) == (day, "Zed")] != []


def test_erasure_covers_later_events_and_preserves_spend(store, plugin):
    logger = EventLogger(store)
    token = logger.log_decision(DecisionRequest(query="rash cream", user="alice", ads=ADS))
    logger.log_decision(DecisionRequest(query="tea", user="bob", ads=ADS))
    send_events(logger, (token, "click", "a"))
    plugin.delete("user", "alice")
    assert "alice" not in str(read_stored_events(store))
    logger.enqueue_decision(DecisionContext(page="clinic", user="alice"), [])
    logger.flush()
    assert send_events(logger, (token, "click", "a"), (token, "click", "b")) == ["repeated", None]
    assert [word in str(read_stored_events(store)) for word in ("alice", "rash", "clinic", "bob")] == [
        False,
        False,
        False,
        True,
    ]
    assert [row.spend for row in report.build_report(store)] == [0.1, 0.25]


def test_erasure_covers_concurrent_write(store, plugin, monkeypatch):
    def erase_then_write(*args, **options):
        monkeypatch.undo()
        plugin.delete("user", "alice")
        return bulk.write_bulk_or_raise(*args, **options)

    monkeypatch.setattr(bulk, "write_bulk_or_raise", erase_then_write)
    EventLogger(store).log_decision(DecisionRequest(query="tea", user="alice", ads=ADS))
    assert ["user" in event for event in read_stored_events(store)] == [False]


def test_report_merges_spellings_of_an_advertiser_with_and_without_filter(store):
    logger = EventLogger(store)
    names = ["Éclair Thé", "Éclair Thé", "ÉCLAIR THÉ", " eclair  the", "Straße", "STRASSE", "Ørsted", "Éclair"]
    ads = [ServedAd(str(index), name, 0.1) for index, name in enumerate(names)]
    decision_id = logger.log_decision(DecisionRequest(ads=ads))
    send_events(logger, *[(decision_id, "click", ad.id) for ad in ads])
    rows = report.build_report(store)
    expected = [("Éclair", 0.1), ("Éclair Thé", 0.4), ("Ørsted", 0.1), ("STRASSE", 0.2)]
    assert [(row.advertiser, row.spend) for row in rows] == expected
    for name, index in [("ÉCLAIR THÉ", 1), ("eclair the", 1), ("orsted", 2), ("straße", 3)]:
        assert report.build_report(store, advertiser=name) == [rows[index]]
    assert report.build_report(store, advertiser="Nobody") == []
    kibana_keys = Counter(event["advertiser_key"] for event in read_stored_events(store) if event["action"] == "click")
    assert kibana_keys == {"eclair": 1, "eclair the": 4, "orsted": 1, "strasse": 2}


def test_pruning_removes_personal_data_and_changes_no_report(store, clock, monkeypatch):
    rng, logger, times = random.Random(1), EventLogger(store), []
    for index in range(12):
        clock[0] += rng.randrange(DAY_MILLISECONDS)
        times.append(clock[0])
        decision_id = logger.log_decision(DecisionRequest(query=f"q{index}", user=f"u{index}", client="c", ads=ADS))
        send_events(logger, (decision_id, "impression", "a"), (decision_id, "click", rng.choice("ab")))

    def get_reports():
        return [report.build_report(store, timezone=zone) for zone in ("UTC", "Asia/Kathmandu", "America/St_Johns")]

    def write_one_and_fail(engine, target, writes, **options):
        bulk.write_bulk(engine, target, writes[:1], **options)
        raise KeyboardInterrupt

    expected = get_reports()
    set_retention_days(store, 2)
    with monkeypatch.context() as patch:
        patch.setattr(bulk, "write_bulk_or_raise", write_one_and_fail)
        with pytest.raises(KeyboardInterrupt):
            events.delete_expired(store)
    assert get_reports() == expected
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(events.delete_expired, [store] * 3))
    assert get_reports() == expected
    cutoff = clock[0] - 2 * DAY_MILLISECONDS
    expired = [event for event in read_stored_events(store) if event["time"] < cutoff]
    assert len(expired) == 2 * sum(time < cutoff for time in times) > 0
    assert not any(event.keys() & {"user", "client", "query", "ads"} for event in expired)
    assert sum("user" in event for event in read_stored_events(store)) == 3 * sum(time >= cutoff for time in times)


@pytest.mark.parametrize(
    ("sent", "deleted"), [("alice ", "alice"), ("alice", "\talice\n"), ("\ufeffalice\u200b", "alice\xa0")]
)
def test_erasure_ignores_padding_of_user_id(store, plugin, sent, deleted):
    logger = EventLogger(store)
    decision_id = logger.log_decision(DecisionRequest(query="rash cream", user=sent, ads=ADS))
    plugin.delete("user", deleted)
    send_events(logger, (decision_id, "click", "a"))
    assert [event.keys() & {"user", "query"} for event in read_stored_events(store)] == [set(), set()]
    log = [{"user": user, "query": "tea"} for user in (sent, deleted, " al ice ")]
    assert pl.concat(LogSource(store, [log]).iter_frames())["user"].to_list() == ["al ice"]
    with pytest.raises(InputError, match="got 0"):
        plugin.delete("user", " ")


def test_decision_id_without_optional_fields_is_billed(store):
    logger = EventLogger(store)
    fields = ["key", events.get_time_millis(), "query", "alice ", "tea", None, [["a", "Acme", 250_000]]]
    decision_id = logger.get_cipher().encrypt(fields)
    assert logger.get_cipher().decrypt(decision_id) == DecisionToken(*fields[:-1], [TokenAd("a", "Acme", 250_000)])
    assert send_events(logger, (decision_id, "click", "a")) == [None]
    assert [(event["user"], event["cost"]) for event in read_stored_events(store)] == [("alice", 0.25)]


def test_events_are_read_back_with_every_field(store):
    logger = EventLogger(store)
    send_events(logger, (logger.log_decision(DecisionRequest(query="tea", user="u", ads=ADS)), "click", "b"))
    [[decision, click]] = events.iter_event_batches(store)
    assert (type(decision), type(click), click.decision, click.place) == (DecisionEvent, ClickEvent, decision.id, 2)
    assert msgspec.to_builtins([decision, click]) == sorted(read_stored_events(store), key=lambda event: event["id"])


def test_pending_decisions_are_bounded_and_survive_index_deletion(store, monkeypatch):
    monkeypatch.setattr("esplugin.tracking.event_logger.MAX_PENDING_DECISIONS", 2)
    logger = EventLogger(store)
    logger.get_cipher()
    store.delete_index(store.get_name("events-1"))
    tokens = [logger.enqueue_decision(DecisionContext(query="tea"), ADS) for _ in range(3)]
    logger.flush()
    assert (len(read_stored_events(store)), logger.dropped_count, events.index_exists(store)) == (2, 1, True)
    assert send_events(logger, (tokens[2], "click", "a")) == [None]


def test_events_index_and_ubi_indices_are_read_as_logs(store):
    def read_rows(*sources):
        return sorted(
            pl.concat(LogSource(store, sources).iter_frames()).select("action", "user", "query", "item").rows(), key=str
        )

    assert list(LogSource(store).iter_frames()) == []
    logger = EventLogger(store)
    token = logger.log_decision(DecisionRequest(query="tea", user="u", ads=ADS))
    logger.log_decision(DecisionRequest(page="p", user="u", ads=[]))
    logger.log_decision(DecisionRequest(page="p", ads=[]))
    send_events(logger, (token, "click", "a"))
    ad, page = build_item_name("ads", "a"), build_item_name("pages", "p")
    assert read_rows() == [("click", "u", "tea", ad), ("click", "u", None, page), ("query", "u", "tea", None)]

    ubi = {
        "ubi_events": {"action_name": "click", "event_attributes": {"object": {"object_id": "a"}}},
        "ubi_queries": {"user_query": "tea"},
    }
    for name, document in ubi.items():
        document |= {"client_id": "u", "query_id": "1", "timestamp": 1_706_702_400_000}
        store.engine.request("PUT", f"/{store.get_name(name)}/_doc/1", document, params={"refresh": "true"})
    assert read_rows(FromIndex(store.get_name("ubi_*"))) == [("click", "u", "tea", "a"), ("query", "u", "tea", None)]
