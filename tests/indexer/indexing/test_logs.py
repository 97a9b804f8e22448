"""Ads and pages are often both numbered from 1. A log's column determines which of the two an id refers to."""

import pytest

from tests.support.synthetic_logs import generate_events, to_log_rows

ITEM = "coffee-0"


@pytest.mark.parametrize(("column", "page_clicks"), [("page_id", 1), ("ad_id", 0)])
def test_ad_click_does_not_count_for_page_with_same_id(plugin, column, page_clicks):
    pages = [{"id": "1", "text": "oven", "category": "Food"}, {"id": "2", "text": "saddle", "category": "Cycling"}]
    plugin.index("pages", pages, vectors=False)
    assert plugin.learn("categories", [{"user": "u", column: "1"}]).page_clicks == page_clicks


@pytest.mark.parametrize(("column", "tagged"), [("ad_id", True), ("page_id", False)])
def test_page_visit_does_not_tag_ad_with_same_id(plugin, column, tagged):
    plugin.index("ads", [{"id": ITEM, "title": "Voucher"}], vectors=False)
    log = [
        {column if name == "item" else name: value for name, value in row.items()}
        for row in to_log_rows(generate_events())
    ]
    plugin.learn("segments", log)
    [ad] = plugin.export("ads")
    assert bool(ad.get("segments")) is tagged
    assert any(ITEM in segment.top_ads for segment in plugin.segments()) is tagged
