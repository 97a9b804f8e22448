"""Summarizes the indexed records, the learned models and recent traffic, with engine aggregations."""

from datetime import UTC, datetime, timedelta

import msgspec

from indexer.client.engine import build_path
from indexer.domain.errors import InputError
from indexer.domain.types import Json
from indexer.storage.store import Store

MAX_DAYS = 365
MAX_LIST_LENGTH = 100
"""The maximum length of each list. Kibana and `export` show the rest."""
EXAMPLE_COUNT = 5
"""The number of example pages, and of example ads, per category."""

_SHARD_SIZE = 5_000
"""Each shard returns this many top terms, so a count can only miss terms that are rarer there."""
_BY_ID = {"id": {"order": "asc"}}
_HAS_PREDICTED_CATEGORY = {
    "filter": {"exists": {"field": "category"}},
    "must_not": {"term": {"category_source": "given"}},
}
_PREDICTED_AGGREGATION = {"predicted": {"filter": {"bool": _HAS_PREDICTED_CATEGORY}}}
_IS_DECISION, _IS_UNFILLED = {"term": {"action": "decision"}}, {"term": {"filled": 0}}


class Example(msgspec.Struct, frozen=True):
    """The id and title of an ad or page."""

    id: str
    title: str = ""


class RecordSummary(msgspec.Struct, frozen=True):
    """The counts and examples of all ads or pages, or of those in one category."""

    count: int = 0
    predicted: int = 0
    """The number whose category was predicted, not provided."""
    examples: tuple[Example, ...] = ()


class Category(msgspec.Struct, frozen=True):
    """The ads and pages of one category."""

    name: str
    ads: RecordSummary
    pages: RecordSummary


class Misspelling(msgspec.Struct, frozen=True):
    """A logged query, its correction, and the number of times that it was searched."""

    query: str
    suggestion: str
    confidence: float
    count: int


class TrafficSummary(msgspec.Struct, frozen=True):
    """The event totals and rates of a period."""

    requests: int
    filled: int
    impressions: int
    clicks: int
    spend: float
    fill_rate: float | None
    """The fraction of requests that got an ad. None if there were no requests."""
    click_rate: float | None
    """Clicks per impression. None if there were no impressions."""


class Overview(msgspec.Struct, frozen=True, kw_only=True):
    """The state of one prefix's indices, as the inspector shows it."""

    prefix: str
    ads: RecordSummary
    pages: RecordSummary
    categories: list[Category]
    users: int
    segment_users: dict[str, str]
    """One user id per segment, for a sample match."""
    queries: int
    """The number of distinct queries that the spelling model was trained on."""
    common_queries: list[str]
    misspellings: list[Misspelling]
    traffic: TrafficSummary
    daily: dict[str, TrafficSummary]
    """By day in UTC, oldest first. Empty until there is an events index."""
    reasons: dict[str, int]
    """The number of unfilled requests, by no-fill reason."""
    unfilled_queries: list[tuple[str, int]]
    unfilled_pages: list[tuple[str, int]]


def build_overview(store: Store, days: int = 14) -> Overview:
    """Return the overview, with the traffic of the last `days` UTC days including today.

    A missing index counts as empty. Raise `InputError` unless `days` is an integer from 1 to `MAX_DAYS`.
    """
    if isinstance(days, bool) or not isinstance(days, int) or not 1 <= days <= MAX_DAYS:
        raise InputError(f"days must be an integer from 1 to {MAX_DAYS}, got {days!r}.")
    store.check_formats()
    aggregations = _PREDICTED_AGGREGATION | {
        "first": _build_top_hits(MAX_LIST_LENGTH),
        "categories": _build_terms("category"),
    }
    ads, pages = _aggregate_index(store, "ads", aggregations), _aggregate_index(store, "pages", aggregations)
    users = _aggregate_index(
        store, "users", {"segments": _build_terms("segments") | {"aggs": {"first": _build_top_hits(1)}}}
    )
    queries = _aggregate_index(
        store,
        "queries",
        {"misspelled": _build_top_queries(corrected=True), "correct": _build_top_queries(corrected=False)},
    )
    events = _aggregate_events(store, days)
    return Overview(
        prefix=store.prefix,
        ads=_parse_record_summary(ads),
        pages=_parse_record_summary(pages),
        categories=_fetch_categories(store, [*_get_buckets(ads, "categories") | _get_buckets(pages, "categories")]),
        users=_get_doc_count(users),
        segment_users={name: _get_sources(bucket)[0]["id"] for name, bucket in _get_buckets(users, "segments").items()},
        queries=_get_doc_count(queries),
        common_queries=[source["query"] for source in _get_sources(queries.get("correct", {}))],
        misspellings=msgspec.convert(_get_sources(queries.get("misspelled", {})), list[Misspelling]),
        traffic=_parse_traffic(events),
        daily={day: _parse_traffic(bucket) for day, bucket in _get_buckets(events, "daily").items()},
        reasons=dict(_get_bucket_counts(events.get("empty", {}), "reason")),
        unfilled_queries=_get_bucket_counts(events.get("unsold", {}), "query"),
        unfilled_pages=_get_bucket_counts(events.get("unsold", {}), "page"),
    )


def _fetch_categories(store: Store, names: list[str]) -> list[Category]:
    """Aggregate by explicit `names`: a top category of pages may be missing from the ads' top terms, yet have ads."""
    if not names:
        return []
    terms = {"field": "category", "include": names, "size": len(names)}
    aggregations = {
        "categories": {"terms": terms, "aggs": _PREDICTED_AGGREGATION | {"first": _build_top_hits(EXAMPLE_COUNT)}}
    }
    ads, pages = (
        _get_buckets(_aggregate_index(store, record_type, aggregations), "categories")
        for record_type in ("ads", "pages")
    )
    categories = [
        Category(name, _parse_record_summary(ads.get(name, {})), _parse_record_summary(pages.get(name, {})))
        for name in names
    ]
    return sorted(categories, key=lambda category: (-category.pages.count, -category.ads.count, category.name))


def _aggregate_events(store: Store, days: int) -> Json:
    today = datetime.now(UTC).date()
    first_day, last_day = str(today - timedelta(days - 1)), str(today)
    sums = {
        "requests": {"filter": _IS_DECISION},
        "filled": {"filter": {"term": {"filled": 1}}},
        "impressions": {"filter": {"term": {"action": "impression"}}},
        "clicks": {"filter": {"term": {"action": "click"}}},
        "micros": {"sum": {"field": "cost_micros"}},
    }
    daily = {"field": "time", "calendar_interval": "day", "format": "yyyy-MM-dd"}
    # An outage is not unmet demand.
    unsold = {"bool": {"filter": _IS_UNFILLED, "must_not": {"term": {"reason": "engine_unavailable"}}}}
    aggregations = sums | {
        "daily": {"date_histogram": daily | {"extended_bounds": {"min": first_day, "max": last_day}}, "aggs": sums},
        "empty": {"filter": _IS_UNFILLED, "aggs": {"reason": _build_terms("reason")}},
        "unsold": {"filter": unsold, "aggs": {field: _build_terms(field) for field in ("query", "page")}},
    }
    return _aggregate_index(
        store, "events", aggregations, {"range": {"time": {"gte": first_day, "lte": f"{last_day}||/d"}}}
    )


def _aggregate_index(store: Store, suffix: str, aggregations: Json, query: Json | None = None) -> Json:
    """Return the search response in the shape of a bucket, or {} if the index does not exist."""
    body = {"size": 0, "track_total_hits": True, "query": query or {"match_all": {}}, "aggs": aggregations}
    response = store.engine.request("POST", build_path(store.get_name(suffix), "_search"), body, ignore_statuses=(404,))
    if response is None:
        return {}
    return {"doc_count": response["hits"]["total"]["value"], **response["aggregations"]}


def _build_terms(field: str) -> Json:
    return {"terms": {"field": field, "size": MAX_LIST_LENGTH, "shard_size": _SHARD_SIZE}}


def _build_top_hits(size: int) -> Json:
    return {"top_hits": {"size": size, "sort": [_BY_ID], "_source": {"includes": ["id", "title"]}}}


def _build_top_queries(*, corrected: bool) -> Json:
    fields = {"includes": Misspelling.__struct_fields__}
    hits = {"size": MAX_LIST_LENGTH, "sort": [{"count": {"order": "desc"}}, _BY_ID], "_source": fields}
    return {"filter": {"term": {"corrected": corrected}}, "aggs": {"first": {"top_hits": hits}}}


def _get_buckets(parent: Json, name: str) -> dict[str, Json]:
    return {bucket.get("key_as_string", bucket["key"]): bucket for bucket in parent.get(name, {}).get("buckets", ())}


def _get_bucket_counts(parent: Json, name: str) -> list[tuple[str, int]]:
    return [(key, _get_doc_count(bucket)) for key, bucket in _get_buckets(parent, name).items()]


def _get_doc_count(bucket: Json | None) -> int:
    return int(bucket["doc_count"]) if bucket else 0


def _get_sources(bucket: Json) -> list[Json]:
    return [hit["_source"] for hit in bucket["first"]["hits"]["hits"]] if bucket else []


def _parse_record_summary(bucket: Json) -> RecordSummary:
    examples = msgspec.convert(_get_sources(bucket), tuple[Example, ...])
    return RecordSummary(_get_doc_count(bucket), _get_doc_count(bucket.get("predicted")), examples)


def _parse_traffic(bucket: Json) -> TrafficSummary:
    requests, filled, impressions, clicks = map(
        _get_doc_count, map(bucket.get, ("requests", "filled", "impressions", "clicks"))
    )
    spend = bucket["micros"]["value"] / 1e6 if bucket else 0.0
    fill_rate, click_rate = filled / requests if requests else None, clicks / impressions if impressions else None
    return TrafficSummary(requests, filled, impressions, clicks, spend, fill_rate, click_rate)
