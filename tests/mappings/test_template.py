"""Calls the stored template over plain HTTP, as a client without the Python package does."""

import json
import urllib.request

import pytest

from tests.support.sample import build_ads, get_ad_ids, read_sample_rows


def request_json(plugin, path, body=None):
    url = f"{plugin.store.engine.url}/{plugin.store.prefix}{path}"
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"content-type": "application/json"})
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def search_scores(plugin, params):
    response = request_json(plugin, "-ads/_search/template", {"id": f"{plugin.store.prefix}-match", "params": params})
    assert response["_shards"]["failed"] == 0
    return {hit["_id"]: hit["_score"] for hit in response["hits"]["hits"] if hit["_score"] > 0}


def test_template_with_page_params_ranks_as_plugin_match(sample):
    for page in read_sample_rows("pages"):
        params = request_json(sample, f"-pages/_doc/{page['id']}")["_source"]["match_params"]
        for extra in ({}, {"size": 20, "floor": 0}):
            expected = sample.match(page=page["id"], per_advertiser=20, **extra).ads
            hits = sorted(
                search_scores(sample, params | extra).items(), key=lambda hit: (-hit[1], hit[0])
            )  # Ties go by id.
            assert hits == [(ad.id, ad.score) for ad in expected]


def test_template_with_query_ranks_lexically_and_applies_floor(sample):
    assert next(iter(search_scores(sample, {"query": "burr coffee grinder"}))) == "burr-coffee-grinder"
    irrelevant_query = {"query": "criminal defence solicitor available days"}
    assert search_scores(sample, irrelevant_query | {"floor": 0})
    assert not search_scores(sample, irrelevant_query)


@pytest.mark.parametrize(
    "text",
    ['"', "\\", '"}}, {"match_all": {}}', "{{size}} {{#query}}", "\n\t\x00\u2028", "%s $1 ${x}", "* OR -(", "🔥"],
)
def test_template_escapes_special_characters(sample, text):
    other_params = {"blocked": [text], "context": [{"name": text, "values": [text]}], "about": text}
    assert (
        next(iter(search_scores(sample, {"query": f"burr grinder {text}", "floor": 0} | other_params)))
        == "burr-coffee-grinder"
    )
    assert "burr-coffee-grinder" in search_scores(sample, {"terms": [{"term": f"burr {text}", "weight": 1}], "size": 9})


def test_template_without_params_returns_no_ads(sample):
    assert search_scores(sample, {}) == {}


def test_template_with_long_query_stays_within_clause_limit(sample):
    query = "burr grinder " + " ".join(f"word{index}" for index in range(3000))
    scores = search_scores(sample, {"query": query, "floor": 0, "size": 50})
    assert scores
    assert not {ad["id"] for ad in read_sample_rows("ads") if ad.get("negatives")} & scores.keys()


def test_template_scores_only_ads_in_rescore_window(plugin):
    plugin.index("ads", [{"id": str(index), "title": "red shoes", "bid": 0.01} for index in range(12)], vectors=False)
    scores = search_scores(plugin, {"query": "red shoes", "window": 10, "size": 12})
    assert len(scores) == 10
    assert max(scores.values()) <= 0.01


def test_template_applies_floor_before_bid(plugin):
    high_bid_ad = {
        "id": "high_bid",
        "title": "Car insurance",
        "body": "Cover for red cars, blue cars, vans, bikes",
        "bid": 1e6,
    }
    plugin.index(
        "ads",
        [*build_ads(relevant="Red leather walking shoes", other="Garden hose"), high_bid_ad],
        vectors=False,
        default_bid=1,
    )
    assert list(search_scores(plugin, {"query": "red leather shoes"})) == ["relevant"]
    assert list(search_scores(plugin, {"query": "red leather shoes", "floor": 0})) == ["high_bid", "relevant"]


def test_document_without_derived_fields_is_ignored(plugin, engine):
    plugin.index("ads", build_ads(indexed="Red shoes"))
    document = {"id": "bare", "title": "Red leather shoes"}
    engine.request("PUT", f"/{plugin.store.get_name('ads')}/_doc/bare", document, params={"refresh": "true"})
    assert get_ad_ids(plugin.match(query="red leather shoes", floor=0)) == ["indexed"]
    assert list(search_scores(plugin, {"query": "red leather shoes", "floor": 0})) == ["indexed"]
