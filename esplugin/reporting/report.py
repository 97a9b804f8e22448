"""Reports each advertiser's impressions, clicks and spend by day."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, tzinfo

import msgspec

from indexer.client.engine import build_path
from indexer.domain.errors import InputError
from indexer.domain.normalization import normalize_advertiser, replace_surrogates
from indexer.domain.types import Json
from indexer.readers import Dialect
from indexer.storage import events
from indexer.storage.store import Store

_BUCKET_PAGE_SIZE = 1_000
_BY_SPELLING = {"advertiser": {"terms": {"field": "advertiser", "missing_bucket": True}}}


class ReportRow(msgspec.Struct, frozen=True):
    """The totals of one advertiser on one day."""

    day: date
    advertiser: str | None
    """The spelling of the name that most events of the period have."""
    impressions: int
    clicks: int
    spend: float
    """The sum of the clicks' second prices, each rounded to a millionth."""


def build_report(
    store: Store,
    *,
    since: date | None = None,
    until: date | None = None,
    advertiser: str | None = None,
    timezone: str = "UTC",
) -> list[ReportRow]:
    """Return a row for each day and advertiser, counting every event that has been acknowledged.

    Both `since` and `until` are included. Names that `normalize_advertiser` equates are one advertiser.
    """
    zone = Dialect(timezone=timezone).get_zone()
    if since and until and until < since:
        raise InputError(f"until ({until}) is before since ({since}).")
    if not events.index_exists(store):
        return []
    bounds = {
        "gte": since and _to_epoch_millis(since, time.min, zone),
        "lte": until and _to_epoch_millis(until, time.max, zone),
    }
    filters: list[Json] = [{"terms": {"action": ["impression", "click"]}}]
    filters += [{"range": {"time": {name: bound}}} for name, bound in bounds.items() if bound is not None]
    store.refresh_index(store.get_name(events.INDEX_SUFFIX))
    if advertiser is not None:
        key = normalize_advertiser(replace_surrogates(advertiser))
        names = (bucket["key"]["advertiser"] for bucket in _iter_buckets(store, filters, [_BY_SPELLING]))
        filters.append(
            {"terms": {"advertiser": [name for name in names if name and normalize_advertiser(name) == key]}}
        )
    by_day = {"day": {"date_histogram": {"field": "time", "calendar_interval": "1d", "time_zone": str(zone)}}}
    totals: defaultdict[tuple[date, str], Counter[str]] = defaultdict(Counter)
    spellings: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for bucket in _iter_buckets(store, filters, [by_day, _BY_SPELLING]):
        day, name = datetime.fromtimestamp(bucket["key"]["day"] / 1000, zone).date(), bucket["key"]["advertiser"]
        key = normalize_advertiser(name or "")
        spellings[key][name if key else None] += bucket["doc_count"]
        clicks, micros = round(bucket["clicks"]["value"]), round(bucket["micros"]["value"])
        totals[day, key].update(impressions=bucket["doc_count"] - clicks, clicks=clicks, micros=micros)
    return [
        ReportRow(
            day, spellings[key].most_common(1)[0][0], total["impressions"], total["clicks"], total["micros"] / 1e6
        )
        for (day, key), total in sorted(totals.items())
    ]


def _iter_buckets(store: Store, filters: list[Json], sources: list[Json]) -> Iterator[Json]:
    name, query = store.get_name(events.INDEX_SUFFIX), {"bool": {"filter": filters}}
    composite: Json = {"size": _BUCKET_PAGE_SIZE, "sources": sources}
    sums = {"clicks": {"sum": {"field": "clicked"}}, "micros": {"sum": {"field": "cost_micros"}}}
    body = {"size": 0, "query": query, "aggs": {"rows": {"composite": composite, "aggs": sums}}}
    while True:
        page = store.engine.request("POST", build_path(name, "_search"), body)["aggregations"]["rows"]
        yield from page["buckets"]
        if len(page["buckets"]) < _BUCKET_PAGE_SIZE:
            return
        composite["after"] = page["after_key"]


def _to_epoch_millis(day: date, time_of_day: time, zone: tzinfo) -> int:
    return max(0, int(datetime.combine(day, time_of_day, zone).timestamp() * 1000))
