"""The effect of the records' own categories on ranking, without a learned model."""

import pytest

from esplugin import Plugin
from tests.support.sample import get_ad_ids

TEXT = "A long review of a light bag, its straps and its pockets. " * 12
ADS = [
    {"id": "cook", "title": "light bag", "category": "Food"},
    {"id": "golf", "title": "light bag", "category": "sports > GOLF"},
    {"id": "only-sports", "title": "bag straps", "targeting": {"category": ["Sports"]}},
    {"id": "no-golf", "title": "bag pockets", "excluded": {"category": ["golf"]}},
    {"id": "ski", "title": "light bag", "category": "Sports > Skiing"},
]
PAGES = [
    {"id": "golf", "text": TEXT, "category": "Sports > Golf"},
    {"id": "food", "text": TEXT, "category": "food"},
    {"id": "none", "text": TEXT},
]


@pytest.fixture(scope="module")
def site(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS, vectors=False)
        plugin.index("pages", PAGES, vectors=False)
        yield plugin


def match_ad_ids(site, **request):
    return get_ad_ids(site.match(size=9, floor=0, **request))


def test_closer_category_wins_among_equal_ads(site):
    assert [key for key in match_ad_ids(site, page="golf") if "-" not in key] == ["golf", "ski", "cook"]
    assert [site.explain(key, page="golf").agreement for key in ("golf", "ski", "cook")] == pytest.approx(
        [1, 1 / 3, 0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("page", "expected"), [("golf", ["only-sports"]), ("food", ["no-golf"]), ("none", ["no-golf"])]
)
def test_category_targeting_and_exclusion_filter_ads(site, page, expected):
    assert [key for key in match_ad_ids(site, page=page) if "-" in key] == expected


def test_unindexed_page_matches_like_indexed_page(site):
    assert [get_ad_ids(decision) for decision in site.match_all(pages=PAGES, size=9, floor=0)] == [
        match_ad_ids(site, page=page["id"]) for page in PAGES
    ]
