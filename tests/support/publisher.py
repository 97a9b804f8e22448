"""A prefix that uses every feature: the sample, three models, some traffic, and markup in every text field."""

from datetime import timedelta

import pytest

from esplugin.tracking.event_logger import EventLogger
from esplugin.tracking.schemas import DecisionRequest, Event, ServedAd
from indexer.storage import events
from tests.support.sample import SAMPLE_DIRECTORY, read_sample_rows

MARKUP = """<img src=x onerror="alert(1)"><b>&amp;</b>"""
MARKUP_AD = {
    "id": f"ad {MARKUP}",
    "title": "Unicycle saddle <script>alert(3)",  # Indexing would remove an element that is closed.
    "body": f"<script>alert(2) A padded saddle for any unicycle. {'x' * 300}",
    "url": "https://saddles.example/",
    "bid": 1,
    "advertiser": MARKUP,
    "category": MARKUP,
    "keywords": ["unicycle"],
}
MARKUP_PAGE = {
    "id": f"page {MARKUP}",
    "title": f"Unicycles {MARKUP}",
    "text": f"I need a new saddle for my unicycle. {MARKUP} is what its label says.",
    "category": MARKUP,
}
UNLABELLED_IDS = {"slow-filter-coffee", "friday-pizza", "mending-a-puncture", "pour-over-dripper", "gooseneck-kettle"}

_GRINDER, _BEANS = ServedAd("burr-coffee-grinder", "Orrowmill", 0.5), ServedAd("coffee-bean-subscription", MARKUP, 0.25)
TRAFFIC = [  # Days ago, the decision, and the ads that were clicked. Every ad was seen.
    (0, DecisionRequest(query="coffee grinder", ads=[_GRINDER, _BEANS]), [_GRINDER]),
    (0, DecisionRequest(query="coffee beans", ads=[_BEANS]), []),
    (0, DecisionRequest(query="wedding dress", ads=[], reason="below_floor"), []),
    (0, DecisionRequest(query=MARKUP, ads=[], reason="no_candidates"), []),
    (0, DecisionRequest(query="tent", ads=[], reason="engine_unavailable"), []),
    (2, DecisionRequest(page="espresso-at-home", ads=[_GRINDER, _BEANS]), [_BEANS]),
    (2, DecisionRequest(query="wedding dress", ads=[], reason="below_floor"), []),
    (2, DecisionRequest(page="a-chess-ending", ads=[], reason="below_floor"), []),
    (20, DecisionRequest(query="coffee grinder", ads=[_GRINDER]), [_GRINDER]),
]


def set_up_publisher(plugin):
    for kind, markup_record in ("ads", MARKUP_AD), ("pages", MARKUP_PAGE):
        records = [row | {"category": None} if row["id"] in UNLABELLED_IDS else row for row in read_sample_rows(kind)]
        plugin.index(kind, [*records, markup_record])
    for kind in "spelling", "categories", "segments":
        plugin.learn(kind, SAMPLE_DIRECTORY / "events.tsv")
    _log_traffic(plugin.store)


def _log_traffic(store):
    event_logger, now = EventLogger(store), events.get_time_millis()
    for days, decision, clicked in TRAFFIC:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                events, "get_time_millis", lambda days=days: now - timedelta(days) // timedelta(milliseconds=1)
            )
            key = event_logger.log_decision(decision)
            impressions = [Event(key, "impression", ad.id) for ad in decision.ads]
            if impressions:
                event_logger.record_events(impressions + [Event(key, "click", ad.id) for ad in clicked])
    store.refresh_index(store.get_name(events.INDEX_SUFFIX))
