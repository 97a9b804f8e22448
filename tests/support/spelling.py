"""A small model-written query log, around the examples of Cucerzan & Brill (2004)."""

from functools import cache

import polars as pl

from indexer.domain.event_frames import EVENT_SCHEMA
from indexer.models.spelling.evidence import collect_ad_evidence, collect_log_evidence
from indexer.models.spelling.training import fit_model

QUERY_COUNTS = {
    **{"canon 30d": 900, "cannon 30d": 40, "canon camera": 700, "canon lens": 500, "civil war cannon": 120},
    **{"brita water filter": 800, "water filter": 1500, "brita water filer": 12, "tax filer": 60},
    **{"power cord": 1200, "video card": 1400, "credit card": 2000, "extension cord": 600},
    **{"chicken soup": 1600, "soap opera": 1300, "tomato soup": 500, "hand soap": 400},
    **{"cheesecake factory": 1800, "cheese cake factory": 70, "cheesecake recipe": 600, "goat cheese": 300},
    **{"chat in spanish": 500, "in spanish": 300, "learn spanish": 800, "chat room": 700},
    **{"gundam fighter": 400, "gundam wing": 600, "hoover dam": 500, "gun safe": 400},
    **{
        "lord of the rings": 3000,
        "oil rigs": 150,
        "salem witch trials": 800,
        "wedding rings": 900,
        "map of the world": 700,
    },
    **{"arnold schwarzenegger": 2500, "arnold schwartzenegger": 140, "arnold schwartzeggar": 6},
    **{"amd processors": 500, "intel processors": 600, "salt and pepper": 900, "black and decker": 800},
    **{
        "britney spears": 4000,
        "britny spears": 90,
        "kx-450 phone": 700,
        "plumber": 800,
        "book": 900,
        "children's book": 300,
        "cafe": 700,
    },
}
ADS = [
    {"id": "canon", "title": "Canon EOS 30D camera body"},
    {"id": "seller", "title": "Cannon 30d, barely used"},
    {"id": "toy", "title": "Civil war cannon, brass model"},
    {"id": "hose", "title": "Flexa garden hose"},
    {"id": "soup", "title": "Chickn soup mix", "advertiser": "Chickn"},
    {"id": "cord", "title": "Powr cord, two metres", "attributes": {"brand": ["Powr"]}},
    {"id": "jug", "title": "Brita water filter jug"},
]


def build_log_frame(rows):
    """Return a log frame of `rows`, with defaults for the columns that they omit."""
    defaults = dict.fromkeys(EVENT_SCHEMA) | {"action": "query", "count": 1}
    return pl.DataFrame([defaults | row for row in rows], EVENT_SCHEMA)


def build_count_rows(counts=QUERY_COUNTS):
    return [{"query": query, "count": count} for query, count in counts.items()]


@cache
def fit_example_model(*disabled):
    """Return the cached `FitResult` for the example log and ads, without the `disabled` components."""
    names = [" ".join([ad.get("advertiser", ""), *ad.get("attributes", {}).get("brand", ())]) for ad in ADS]
    ads = collect_ad_evidence([([ad["title"] for ad in ADS], names)])
    return fit_model(collect_log_evidence([build_log_frame(build_count_rows())]), ads, frozenset(disabled))
