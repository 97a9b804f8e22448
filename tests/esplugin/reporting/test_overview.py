from collections import Counter
from datetime import date, timedelta

import pytest

from esplugin.reporting import overview
from esplugin.reporting.overview import RecordSummary, TrafficSummary
from indexer.domain.errors import InputError
from tests.support.publisher import MARKUP

NO_TRAFFIC = TrafficSummary(requests=0, filled=0, impressions=0, clicks=0, spend=0, fill_rate=None, click_rate=None)


def test_overview_is_empty_without_indices(plugin):
    result = plugin.overview()
    assert (result.ads, result.pages, result.users, result.queries, result.traffic) == (
        RecordSummary(),
        RecordSummary(),
        0,
        0,
        NO_TRAFFIC,
    )
    assert not any([result.categories, result.misspellings, result.daily, result.reasons, result.unfilled_queries])
    assert not plugin.store.find_indices("")


def test_rates_count_each_event_once(publisher):
    result = publisher.overview()
    assert result.traffic == TrafficSummary(
        8, 3, impressions=5, clicks=2, spend=0.75, fill_rate=3 / 8, click_rate=2 / 5
    )
    assert result.reasons == {"below_floor": 3, "no_candidates": 1, "engine_unavailable": 1}
    assert publisher.overview(days=30).traffic.spend == 1.25


def test_daily_traffic_includes_days_without_events(publisher):
    daily = publisher.overview(days=7).daily
    last = date.fromisoformat(max(daily))
    assert [*daily] == [str(last - timedelta(ago)) for ago in range(6, -1, -1)]
    assert [(day.requests, day.fill_rate) for day in daily.values() if day != NO_TRAFFIC] == [(3, 1 / 3), (5, 2 / 5)]


def test_unfilled_lists_exclude_outages(publisher):
    result = publisher.overview()
    assert result.unfilled_queries == [("wedding dress", 2), (MARKUP, 1)]
    assert result.unfilled_pages == [("a-chess-ending", 1)]


@pytest.mark.parametrize("record_type", ["ads", "pages"])
def test_categories_agree_with_export(publisher, record_type):
    rows = [row for row in publisher.export(record_type) if row.get("category")]
    predicted = Counter(row["category"] for row in rows if row.get("category_source", "given") != "given")
    members = {category.name: getattr(category, record_type) for category in publisher.overview().categories}
    assert predicted
    assert Counter({name: summary.predicted for name, summary in members.items()}) == predicted
    assert Counter({name: summary.count for name, summary in members.items()}) == Counter(
        row["category"] for row in rows
    )
    coffee = sorted(row["id"] for row in rows if row["category"] == "coffee")
    assert [example.id for example in members["coffee"].examples] == coffee[:5]


def test_top_page_category_includes_its_few_ads(plugin, monkeypatch):
    monkeypatch.setattr(overview, "MAX_LIST_LENGTH", 1)
    for record_type, names in ("ads", "aab"), ("pages", "abbb"):
        plugin.index(
            record_type,
            [{"id": str(index), "title": "Tea", "category": name} for index, name in enumerate(names)],
            vectors=False,
        )
    result = [(category.name, category.pages.count, category.ads.count) for category in plugin.overview().categories]
    assert result == [("b", 3, 1), ("a", 1, 2)]


def test_misspellings_are_sorted_by_count(publisher):
    result, rows = publisher.overview(), [*publisher.export("queries")]
    expected = {(row["query"], row["suggestion"], row["count"]) for row in rows if row["query"] != row["suggestion"]}
    assert (
        {(misspelling.query, misspelling.suggestion, misspelling.count) for misspelling in result.misspellings}
        == expected
        != set()
    )
    assert [misspelling.count for misspelling in result.misspellings] == sorted(
        (count for *_, count in expected), reverse=True
    )
    assert result.queries == len(rows)
    assert {row["query"]: row["count"] for row in rows}[result.common_queries[0]] == max(row["count"] for row in rows)


def test_each_segment_has_example_user(publisher):
    result, users = publisher.overview(), {row["id"]: row["segments"] for row in publisher.export("users")}
    assert result.users == len(users)
    assert all(segment.id in users[result.segment_users[segment.id]] for segment in publisher.segments())


@pytest.mark.parametrize("days", [0, 366, 1.5, "7", True])
def test_invalid_days_is_rejected(plugin, days):
    with pytest.raises(InputError, match="from 1 to 365"):
        plugin.overview(days=days)
