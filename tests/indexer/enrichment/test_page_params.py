"""A page's stored candidates, and the ads that are not among them."""

import random

import pytest

from indexer.client.search import get_sources
from indexer.domain.template_params import TemplateParams
from indexer.enrichment import neighbour_search, page_params
from indexer.indexing import pages
from indexer.storage.ad_search import search_ads
from tests.support.sample import build_ads, get_ad_ids, read_sample_rows

PAGE = {
    "id": "lawn",
    "title": "Watering the garden",
    "text": "A garden hose waters the lawn. My hose reaches each bed.",
}
ADJECTIVES = [
    "green",
    "long",
    "light",
    "strong",
    "flat",
    "coiled",
    "braided",
    "rubber",
    "vinyl",
    "steel",
    "soft",
    "wide",
]
HOSES = [
    {"id": f"{first}-{second}", "title": f"{first} {second} garden hose", "attributes": {"style": f"{first}-{second}"}}
    for first in ADJECTIVES
    for second in ADJECTIVES
    if first != second
]
OTHER_ADS = build_ads(chess="Wooden chess board", tax="Tax software")


def get_match_params(plugin, page_id):
    return get_sources(plugin.store.engine, plugin.store.get_name("pages"), [page_id])[page_id]["match_params"]


def search_scores(plugin, params):
    [hits] = search_ads(plugin.store, "match", [TemplateParams.from_json(params)])
    return {hit["_id"]: hit["_score"] for hit in hits}


def test_plain_client_gets_same_ranking_as_plugin(sample):
    for page in read_sample_rows("pages")[:3]:
        scores = search_scores(sample, get_match_params(sample, page["id"]) | {"size": 100})
        ads = sample.match(page=page["id"]).ads
        assert ads[0].id == next(iter(scores))
        assert [ad.score for ad in ads] == pytest.approx([scores[ad.id] for ad in ads], rel=1e-5)


def test_script_computes_profile_score_for_ad_that_is_not_stored(plugin):
    """Without vectors there is no smoothing, so the two scores differ only by rounding."""
    plugin.index("ads", read_sample_rows("ads"), vectors=False)
    plugin.index("pages", read_sample_rows("pages")[:3], vectors=False)
    for page in read_sample_rows("pages")[:3]:
        params = get_match_params(plugin, page["id"]) | {"floor": 0, "size": 3, "ignore_bids": True}
        computed = search_scores(plugin, params | {"candidate_keys": [], "candidate_scores": ""})
        assert computed == pytest.approx(search_scores(plugin, params), rel=0.1)


def test_bid_changes_alter_no_relevance(plugin):
    plugin.index("ads", [*HOSES, *read_sample_rows("ads")], default_bid=1)
    plugin.index("pages", [PAGE])
    expected = {ad.id: ad.relevance for ad in plugin.match(page="lawn", size=10).ads}
    for bid in range(2, 6):
        plugin.index("ads", [ad | {"bid": bid} for ad in HOSES if ad["id"] in expected], update=True)
    for decision in plugin.match(page="lawn", size=10), next(plugin.match_all(pages=[PAGE], size=10)):
        assert {ad.id: ad.relevance for ad in decision.ads} == pytest.approx(expected, rel=1e-5)


def test_unrelated_ad_cannot_buy_slot(plugin):
    loose = {"id": "gnome", "title": "Garden party invitations", "bid": 5_000}
    plugin.index("ads", [HOSES[0], loose, *OTHER_ADS], default_bid=1)
    assert get_ad_ids(next(plugin.match_all(pages=[PAGE]))) == [HOSES[0]["id"]]


def test_highest_bid_wins_among_more_duplicates_than_any_window(plugin):
    duplicates = [{"id": f"a{index}", "title": "Garden hose 30 m", "bid": 0.1} for index in range(400)]
    duplicates[317]["bid"] = 5
    plugin.index("ads", [*duplicates, {"id": "reel", "title": "Hose reel for the garden", "bid": 0.1}])
    plugin.index("pages", [PAGE])
    assert get_ad_ids(plugin.match(page="lawn"))[0] == "a317"
    assert len(get_match_params(plugin, "lawn")["candidate_keys"]) == 2


def test_match_params_are_independent_of_order_of_ads(plugin):
    inventory = [*HOSES, *({"id": f"p{index}", "title": f"Hose pipe style{index}"} for index in range(100))]
    assert len(inventory) > neighbour_search.NEIGHBOUR_COUNT
    results = []
    for seed in range(2):
        plugin.index("ads", random.Random(seed).sample(inventory, len(inventory)))
        plugin.index("pages", [PAGE])
        results.append(get_match_params(plugin, "lawn"))
    assert results[0] == results[1]


def test_request_searches_when_candidates_are_filtered_out_or_exhausted(plugin):
    plugin.index("ads", [*HOSES, *OTHER_ADS])
    plugin.index("pages", [PAGE])
    params = get_match_params(plugin, "lawn")
    stored_ids = set(search_scores(plugin, params | {"size": 100}))
    assert len(stored_ids) == page_params.MAX_CANDIDATE_COUNT < len(HOSES)
    other_id = next(ad["id"] for ad in HOSES if ad["id"] not in stored_ids)
    assert get_ad_ids(plugin.match(page="lawn", filters={"style": other_id})) == [other_id]

    paused = [ad | {"status": "paused"} if ad["id"] in stored_ids else ad for ad in HOSES]
    plugin.index("ads", [*paused, *OTHER_ADS])
    assert get_match_params(plugin, "lawn") == params
    assert not search_scores(plugin, params)
    shown_ids = get_ad_ids(plugin.match(page="lawn"))
    assert len(shown_ids) == 3
    assert set(shown_ids) <= set(search_scores(plugin, params | {"search": True, "size": 100})) - stored_ids


def test_added_ad_is_shown_and_changed_ad_is_rescored_without_reprofiling(plugin, monkeypatch):
    plugin.index("ads", [*HOSES[:2], *OTHER_ADS])
    plugin.index("pages", [PAGE])
    params = get_match_params(plugin, "lawn")
    monkeypatch.setattr(pages.PageCollection, "reprofile_near_ads", lambda *_: None)
    plugin.index("ads", [*build_ads(new="Lawn and garden hose"), HOSES[0] | {"title": "Piano lessons"}], update=True)
    assert get_match_params(plugin, "lawn") == params
    assert set(get_ad_ids(plugin.match(page="lawn"))) == {"new", HOSES[1]["id"]}
